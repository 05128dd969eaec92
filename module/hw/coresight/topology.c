// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds each CPU's path to an ETR among the CoreSight framework's devices, and
 * switches it on. The framework exports no way to do either.
 *
 * We do not link against it, so that a machine with TRBE can do without. Where
 * TMCs and CATUs have no driver, as in Debian's 6.1, we become theirs.
 */
#include <linux/acpi.h>
#include <linux/amba/bus.h>
#include <linux/dma-mapping.h>
#include <linux/platform_device.h>
#include <linux/pm_runtime.h>
#include <linux/property.h>
#include <linux/rculist.h>
#include <linux/slab.h>

#include "topology.h"

#define CATU_AMBA_ID	0xbb9ee

static LIST_HEAD(parts);
static typeof_member(struct device, bus) coresight_bus;
static struct coresight_platform_data *(*read_connections)(struct device *dev);

static struct cf_part *topology_add_part(struct cf_part part)
{
	struct cf_part *added = kmemdup(&part, sizeof(part), GFP_KERNEL);

	if (added)
		list_add_tail_rcu(&added->list, &parts);
	return added;
}

/* The bus has powered it, and we leave it so. */
static int topology_probe(struct amba_device *device, const struct amba_id *id)
{
	struct cf_part part = { .dev = &device->dev };
	unsigned int bits;
	int i, err;

	part.base = devm_ioremap_resource(part.dev, &device->res);
	if (IS_ERR(part.base))
		return PTR_ERR(part.base);
	part.kind = id->id == CATU_AMBA_ID ? CF_PART_CATU : cf_tmc_kind(part.base);
	if (part.kind == CF_PART_ETR || part.kind == CF_PART_CATU) {
		bits = part.kind == CF_PART_ETR ? cf_etr_address_bits(part.base) :
						  cf_catu_address_bits(part.base);
		err = dma_set_mask_and_coherent(part.dev, DMA_BIT_MASK(bits));
		if (err)
			return err;
	}

	part.pdata = read_connections(part.dev);
	if (IS_ERR(part.pdata))
		return -ENODEV;
	/* We only compare these, and their devices hold them. */
	for (i = 0; i < cf_cs_nr_outputs(part.pdata); i++)
		fwnode_handle_put(cf_cs_destination(cf_cs_output(part.pdata, i)));
	return topology_add_part(part) ? 0 : -ENOMEM;
}

static struct amba_driver stand_in = {
	.probe = topology_probe,
	.id_table = (const struct amba_id[]) {
		{ 0xbb961, 0xfffff },		/* SoC-400 */
		{ 0xbb9e8, 0xfffff },		/* SoC-600 ETR */
		{ 0xbb9ea, 0xfffff },		/* SoC-600 ETF */
		{ CATU_AMBA_ID, 0xfffff },
		{}
	},
	.drv = {
		.name = KBUILD_MODNAME,
		.owner = THIS_MODULE,
		.probe_type = PROBE_FORCE_SYNCHRONOUS,
		.suppress_bind_attrs = true,
	},
};

static int topology_note_bus(struct device *dev, void *unused)
{
	if (dev->bus && !strcmp(dev->bus->name, "coresight"))
		coresight_bus = dev->bus;
	return !!coresight_bus;
}

static int topology_search_children(struct device *dev, void *unused)
{
	return device_for_each_child(dev, NULL, topology_note_bus);
}

/* Any device on it leads there. It goes with the framework, which the caller holds. */
static bool topology_find_bus(void)
{
	coresight_bus = NULL;
	return bus_for_each_dev(&amba_bustype, NULL, NULL, topology_search_children) ||
	       bus_for_each_dev(&platform_bus_type, NULL, NULL, topology_search_children);
}

static struct device *topology_find_source_device(unsigned int cpu)
{
	struct device *dev;
	char name[16];

	snprintf(name, sizeof(name), "etm%u", cpu);
	dev = bus_find_device_by_name(coresight_bus, NULL, name);
	snprintf(name, sizeof(name), "ete%u", cpu);
	return dev ?: bus_find_device_by_name(coresight_bus, NULL, name);
}

/**
 * cf_source_is_enabled() - check whether the stock driver has a session on a trace unit
 * @cpu: the number of the unit's CPU
 *
 * TRBE needs this too, and nothing else of this file.
 *
 * Context: Under cf_recorder_lock().
 * Return: False also if CoreSight's drivers are not loaded.
 */
bool cf_source_is_enabled(unsigned int cpu)
{
	struct device *dev = NULL;
	bool is_enabled;

	if (!symbol_get(coresight_get_platform_data))
		return false;
	if (read_connections || topology_find_bus())
		dev = topology_find_source_device(cpu);
	is_enabled = dev && cf_cs_is_enabled(to_coresight_device(dev));
	put_device(dev);
	symbol_put(coresight_get_platform_data);
	return is_enabled;
}

static int topology_open(void)
{
	int err;

	coresight_bus = NULL;
	read_connections = CF_HAS_ETR ? symbol_get(coresight_get_platform_data) : NULL;
	if (!read_connections)
		return -ENODEV;
	err = topology_find_bus() ? amba_driver_register(&stand_in) : -ENODEV;
	if (err) {
		symbol_put(coresight_get_platform_data);
		read_connections = NULL;
	}
	return err;
}

/**
 * cf_topology_init() - find CoreSight's bus, and become the driver of TMCs and CATUs that have none
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_topology_init(void)
{
	const char *why = cf_params.sink == CF_SINK_ETR ? "sink=etr is given" : "there is no TRBE";
	int err = topology_open();

	if (!err)
		return 0;

	if (coresight_bus)
		pr_err("cannot register as the TMC's driver: %pe\n", ERR_PTR(err));
	else if (!IS_ENABLED(CONFIG_CORESIGHT))
		pr_err("cannot record: %s, and this kernel is built without CONFIG_CORESIGHT\n",
		       why);
	else if (!CF_HAS_ETR)
		pr_err("cannot record: %s, and an ETR needs Linux 5.13 or later\n", why);
	else
		pr_err("cannot record: %s, and no CoreSight device has a driver (is coresight_etm4x loaded? Virtual machines have neither)\n",
		       why);
	return err;
}

/**
 * cf_topology_exit() - undo cf_topology_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_topology_exit(void)
{
	struct cf_part *part, *next;

	amba_driver_unregister(&stand_in);
	list_for_each_entry_safe(part, next, &parts, list) {
		if (part->csdev) {
			module_put(part->dev->driver->owner);
			put_device(&part->csdev->dev);
		}
		kfree(part);
	}
	INIT_LIST_HEAD(&parts);
	symbol_put(coresight_get_platform_data);
	read_connections = NULL;
}

static enum cf_part_kind topology_kind_of(const struct coresight_device *csdev)
{
	if (str_has_prefix(dev_name(&csdev->dev), "tmc_etr"))
		return CF_PART_ETR;
	if (str_has_prefix(dev_name(&csdev->dev), "tmc_etf"))
		return CF_PART_ETF;
	if (str_has_prefix(dev_name(&csdev->dev), "catu"))
		return CF_PART_CATU;
	if (csdev->type == CORESIGHT_DEV_TYPE_SOURCE)
		return CF_PART_SOURCE;
	return csdev->type == CORESIGHT_DEV_TYPE_LINK ? CF_PART_LINK : CF_PART_OTHER;
}

/* NULL if it has no driver */
static struct cf_part *topology_find_part(const struct fwnode_handle *node)
{
	struct coresight_device *csdev;
	struct cf_part *part;
	struct device *dev;

	list_for_each_entry(part, &parts, list) {
		if (dev_fwnode(part->dev) == node)
			return part;
	}

	dev = bus_find_device_by_fwnode(coresight_bus, node);
	if (!dev)
		return NULL;
	csdev = to_coresight_device(dev);

	if (try_module_get(dev->parent->driver->owner)) {
		part = topology_add_part((struct cf_part) {
			.kind = topology_kind_of(csdev),
			.dev = dev->parent,
			.csdev = csdev,
			.pdata = csdev->pdata,
			.base = cf_cs_base(csdev),
		});
		if (part)
			return part;
		module_put(dev->parent->driver->owner);
	}
	put_device(dev);
	return NULL;
}

static struct cf_part *topology_find_source(unsigned int cpu)
{
	struct device *dev = topology_find_source_device(cpu);
	struct cf_part *part = dev ? topology_find_part(dev_fwnode(dev->parent)) : NULL;

	put_device(dev);
	return part;
}

/**
 * cf_is_part() - check whether a device is on some CPU's way to an ETR
 * @dev: any device
 *
 * Context: Any. Parts are only ever added while we are loaded.
 * Return: True if it is.
 */
bool cf_is_part(const struct device *dev)
{
	const struct cf_part *part;

	list_for_each_entry_lockless(part, &parts, list) {
		if (part->dev == dev)
			return true;
	}
	return false;
}

/**
 * cf_any_part_has_iommu() - check whether any part is behind an SMMU
 *
 * Context: Any.
 * Return: True if one is.
 */
bool cf_any_part_has_iommu(void)
{
	const struct cf_part *part;

	list_for_each_entry_lockless(part, &parts, list) {
		if (device_iommu_mapped(part->dev))
			return true;
	}
	return false;
}

/* An ETR's other helpers, such as Qualcomm's CTCU, do not stand between it and memory. */
static bool topology_is_catu(struct fwnode_handle *node)
{
	if (is_acpi_device_node(node))
		return acpi_dev_hid_uid_match(to_acpi_device_node(node), "ARMHC9CA", NULL);
	return fwnode_property_match_string(node, "compatible", "arm,coresight-catu") >= 0;
}

/* A cross trigger is connected by no port. */
static bool topology_carries_trace(const struct coresight_connection *connection)
{
	return cf_cs_destination(connection) && cf_cs_source_port(connection) >= 0;
}

static int path_find_catu(struct cf_cpu *c, struct cf_part *etr)
{
	struct fwnode_handle *node;
	int i;

	for (i = 0; i < cf_cs_nr_outputs(etr->pdata); i++) {
		node = cf_cs_destination(cf_cs_output(etr->pdata, i));
		if (!node || !topology_is_catu(node))
			continue;
		etr->catu = topology_find_part(node);
		if (!etr->catu)
			return cf_cpu_set_error(c, -ENODEV,
						"%s writes through %pfwP, which has no driver (is coresight_catu loaded?)",
						cf_part_name(etr), node);
	}
	return 0;
}

/* Depth first. Of several dead ends, the CPU's error tells of the last. */
static int path_extend(struct cf_cpu *c, struct cf_path *path, struct cf_part *part)
{
	int i, err = cf_cpu_set_error(c, -ENODEV, "its trace ends at %s, and reaches no TMC-ETR",
				      cf_part_name(part));
	unsigned int place = path->length;

	if (place == CF_MAX_PATH || part->kind == CF_PART_OTHER || part->kind == CF_PART_CATU)
		return err;
	path->parts[path->length++] = part;
	if (part->kind == CF_PART_ETR)
		err = path_find_catu(c, part);

	for (i = 0; part->kind != CF_PART_ETR && i < cf_cs_nr_outputs(part->pdata); i++) {
		struct coresight_connection *connection = cf_cs_output(part->pdata, i);
		struct cf_part *next;

		if (!topology_carries_trace(connection))
			continue;

		path->connections[place] = connection;
		next = topology_find_part(cf_cs_destination(connection));
		err = next ? path_extend(c, path, next) :
			     cf_cpu_set_error(c, -ENODEV,
					      "its trace goes to %pfwP, which has no driver (are coresight_funnel, coresight_replicator and coresight_tmc loaded?)",
					      cf_cs_destination(connection));
		if (!err)
			break;
	}
	if (err)
		path->length = place;
	return err;
}

/**
 * cf_path_find() - find the way from a CPU's trace unit to an ETR
 * @c: the CPU
 * @path: is empty, and gets the parts
 *
 * Context: Process context.
 * Return: 0 or a negative errno, with the CPU's error set.
 */
int cf_path_find(struct cf_cpu *c, struct cf_path *path)
{
	struct cf_part *source = topology_find_source(c->cpu);

	if (!source)
		return cf_cpu_set_error(c, -ENODEV,
					"it has no trace unit with a driver (is coresight_etm4x loaded?)");
	return path_extend(c, path, source);
}

/**
 * cf_all_cpus_reach_an_etr() - check, without a word, whether an ETR is there to record by
 *
 * Context: Module loading, before cf_topology_init().
 * Return: True if each online CPU that is to be recorded has a path to one.
 */
bool cf_all_cpus_reach_an_etr(void)
{
	struct cf_cpu trial = {};
	struct cf_path path;
	unsigned int cpu;
	int err = 0;

	if (topology_open())
		return false;
	for_each_recorded_cpu(cpu) {
		trial.cpu = cpu;
		path.length = 0;
		err = err ?: cf_path_find(&trial, &path);
	}
	cf_topology_exit();
	return !err;
}

static int path_enable_part(struct cf_cpu *c, struct cf_path *path, unsigned int i)
{
	struct cf_part *part = path->parts[i];
	int err = 0;

	if (part->kind == CF_PART_SOURCE)
		return 0;
	if (part->kind != CF_PART_LINK) {
		if (!part->users)
			err = cf_tmc_claim(c, part);
		part->users += !err;
		return err;
	}

	err = part->csdev->ops->link_ops->enable(part->csdev,
						 cf_cs_link_input(path->connections[i - 1]),
						 cf_cs_link_output(path->connections[i]));
	if (err)
		cf_cpu_set_error(c, err, "%s does not let its trace through: %pe",
				 cf_part_name(part), ERR_PTR(err));
	return err;
}

/*
 * With PREEMPT_RT the locks of a link's driver and of runtime PM sleep, and shutdown comes to us in
 * a hook. The links then stay on, as after a crash, with nothing at either end.
 */
static void path_disable_from(struct cf_path *path, unsigned int i)
{
	bool may_lock = !IS_ENABLED(CONFIG_PREEMPT_RT) || preemptible();

	for (; i < path->length; i++) {
		struct cf_part *part = path->parts[i];

		if (part->kind != CF_PART_LINK && part->kind != CF_PART_SOURCE && !--part->users)
			cf_tmc_release(part);
		if (!may_lock)
			continue;
		if (part->kind == CF_PART_LINK)
			part->csdev->ops->link_ops->disable(part->csdev,
					cf_cs_link_input(path->connections[i - 1]),
					cf_cs_link_output(path->connections[i]));
		pm_runtime_put(part->dev);
	}
}

/**
 * cf_path_enable() - power and switch on each part of a path, from the sink back
 * @c: the CPU
 * @path: the CPU's path
 *
 * Context: Under cf_recorder_lock().
 * Return: 0 or a negative errno, with the CPU's error set.
 */
int cf_path_enable(struct cf_cpu *c, struct cf_path *path)
{
	unsigned int i;
	int err;

	for (i = path->length; i--;) {
		pm_runtime_get_sync(path->parts[i]->dev);
		err = path_enable_part(c, path, i);
		if (err) {
			pm_runtime_put(path->parts[i]->dev);
			path_disable_from(path, i + 1);
			return err;
		}
	}
	return 0;
}

/**
 * cf_path_disable() - undo cf_path_enable()
 * @path: the CPU's path
 *
 * Context: Any but an NMI. It does not sleep.
 */
void cf_path_disable(struct cf_path *path)
{
	path_disable_from(path, 0);
}
