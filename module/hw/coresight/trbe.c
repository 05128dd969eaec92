// SPDX-License-Identifier: GPL-2.0-only
/*
 * The back end for ETE and the Trace Buffer Extension: each CPU writes its own
 * ring, by virtual address, and goes round it without our help.
 *
 * Some cores write past the limit when they wrap (errata 2253138 and 2224489),
 * and so lose trace unnoticed. They are made to stop there instead, and their
 * interrupt starts them again. In that mode they also scribble on the base
 * (2139208 and 2119858), so the ring lies between two mappings of a guard page.
 */
#include <linux/interrupt.h>
#include <linux/mod_devicetable.h>
#include <linux/platform_device.h>
#include <linux/slab.h>
#include <linux/topology.h>
#include <linux/vmalloc.h>

#include <asm/barrier.h>
#include <asm/cpufeature.h>
#include <asm/cputype.h>
#include <asm/mmu.h>
#include <asm/sysreg.h>

#include "coresight.h"

#define SYS_LIMIT	sys_reg(3, 0, 9, 11, 0)
#define SYS_POINTER	sys_reg(3, 0, 9, 11, 1)
#define SYS_BASE	sys_reg(3, 0, 9, 11, 2)
#define SYS_STATUS	sys_reg(3, 0, 9, 11, 3)
#define SYS_ID		sys_reg(3, 0, 9, 11, 7)

#define LIMIT_ENABLE		BIT(0)
#define LIMIT_CIRCULAR		(3 << 1)	/* 0 is to stop when full */
#define LIMIT_NO_TRIGGER	(3 << 3)
#define STATUS_EXTERNAL_ABORT	BIT(18)
#define STATUS_WRAPPED		BIT(20)
#define STATUS_INTERRUPT	BIT(22)
#define STATUS_FAULT_CLASS	GENMASK(31, 26)
#define ID_ALIGNMENT		GENMASK(3, 0)
#define ID_NOT_OURS		BIT(4)

#define COBALT_100		MIDR_CPU_MODEL(0x6d, 0xd49)

#define IGNORE_PACKET		0x70

/* Any but 0 will do: nothing else writes to the ring. */
#define TRACE_ID		1

struct trbe {
	unsigned int alignment;
	bool stops_when_full;
	bool is_slow_to_switch;		/* errata 2038923 (on) and 2064142 (off) */
	u64 limit, pointer, base, status;	/* as we found them */
};

/* A ring as the hardware sees it, between two mappings of a guard page */
struct mapping {
	struct page *guard;		/* NULL if reserved RAM's margins serve as that */
	void *address;
};

static DEFINE_PER_CPU(struct trbe, buffers);
static int irq;

static void *trbe_ring_start(const struct cf_buffer *buffer)
{
	const struct mapping *mapping = buffer->hw;

	return mapping->address + PAGE_SIZE;
}

static int trbe_init(void)
{
	/* The hardware may write at any time, and the ring is not mapped while user code runs. */
	if (arm64_kernel_unmapped_at_el0()) {
		pr_err("cannot record: TRBE does not work under page-table isolation (boot with kpti=off, if that is safe here)\n");
		return -EOPNOTSUPP;
	}
	return cf_idle_init();
}

/* The kernel knows of TRBE's errata only if it is built with the stock driver. */
static bool midr_is_up_to(u32 model, u32 variant, u32 revision)
{
	u32 midr = read_cpuid_id();

	return (midr & MIDR_CPU_MODEL_MASK) == model &&
	       (midr & (MIDR_VARIANT_MASK | MIDR_REVISION_MASK)) <=
	       MIDR_CPU_VAR_REV(variant, revision);
}

static bool trbe_writes_past_limit(void)
{
	return midr_is_up_to(MIDR_NEOVERSE_N2, 15, 15) || midr_is_up_to(COBALT_100, 15, 15) ||
	       midr_is_up_to(MIDR_CORTEX_A710, 15, 15) || midr_is_up_to(MIDR_CORTEX_X2, 2, 0) ||
	       this_cpu_has_cap(ARM64_WORKAROUND_TRBE_WRITE_OUT_OF_RANGE);
}

static int trbe_describe_local(struct cf_cpu *c)
{
	struct trbe *trbe = this_cpu_ptr(&buffers);
	u64 features = read_sysreg(id_aa64dfr0_el1), id;

	if (!(features & DFR0_TRACE_BUFFER) || !(features & DFR0_TRACE_UNIT))
		return cf_cpu_set_error(c, -ENODEV,
					"it has no ETE and TRBE (leave it out of cpus=)");

	id = read_sysreg_s(SYS_ID);
	if (id & ID_NOT_OURS)
		return cf_cpu_set_error(c, -EACCES,
					"firmware or a hypervisor owns its TRBE (look for a setting that gives it to the kernel)");
	if (midr_is_up_to(MIDR_CORTEX_A510, 0, 1))
		return cf_cpu_set_error(c, -EOPNOTSUPP,
					"its TRBE corrupts trace, by erratum 1902691 (leave it out of cpus=)");

	trbe->alignment = BIT(id & ID_ALIGNMENT);
	trbe->stops_when_full = trbe_writes_past_limit();
	trbe->is_slow_to_switch = midr_is_up_to(MIDR_CORTEX_A510, 0, 2);
	cf_etm_attach(c, NULL, TRACE_ID, false);
	return cf_etm_describe(c);
}

static int trbe_describe(struct cf_cpu *c)
{
	return cf_cpu_call(c, trbe_describe_local);
}

static void *trbe_map_for_hardware(const struct cf_ring *ring, struct page *guard)
{
	size_t i, count = ring->size / PAGE_SIZE;
	struct page **pages = kvmalloc_array(count + 2, sizeof(*pages), CF_GFP);
	void *mapping;

	if (!pages)
		return NULL;

	pages[0] = guard;
	for (i = 0; i < count; i++)
		pages[1 + i] = vmalloc_to_page(ring->data + i * PAGE_SIZE);
	pages[1 + count] = guard;
	mapping = vmap(pages, count + 2, VM_MAP, PAGE_KERNEL);
	kvfree(pages);
	return mapping;
}

static int trbe_allocate(struct cf_cpu *c, struct cf_buffer *buffer)
{
	struct mapping *mapping = kzalloc(sizeof(*mapping), CF_GFP);

	buffer->hw = mapping;
	if (!mapping || cf_ring_alloc(&buffer->ring, cpu_to_mem(c->cpu)))
		return cf_cpu_no_memory(c);
	if (buffer->ring.is_reserved) {
		mapping->address = buffer->ring.data - PAGE_SIZE;
		return 0;
	}

	mapping->guard = alloc_pages_node(cpu_to_mem(c->cpu), CF_GFP, 0);
	if (mapping->guard)
		mapping->address = trbe_map_for_hardware(&buffer->ring, mapping->guard);
	return mapping->address ? 0 : cf_cpu_no_memory(c);
}

static void trbe_free(struct cf_stream *stream, struct cf_buffer *buffer)
{
	struct mapping *mapping = buffer->hw;

	if (mapping && mapping->guard) {
		vunmap(mapping->address);
		__free_page(mapping->guard);
	}
	kfree(mapping);
	buffer->hw = NULL;
	cf_ring_free(&buffer->ring);
}

static int trbe_check_is_off(struct cf_cpu *c)
{
	if (read_sysreg_s(SYS_LIMIT) & LIMIT_ENABLE)
		return cf_cpu_set_error(c, -EBUSY,
					"its TRBE is already on (firmware or another module)");
	return 0;
}

static int trbe_position(const struct cf_buffer *buffer, u64 *offset)
{
	*offset = read_sysreg_s(SYS_POINTER) - (unsigned long)trbe_ring_start(buffer);
	return *offset < buffer->ring.size ? 0 : -ERANGE;
}

static int trbe_prepare(struct cf_cpu *c)
{
	const struct cf_buffer *buffer = c->stream->live;
	u64 *head = &c->stream->ring_desc->head;
	u64 aligned = ALIGN(*head, this_cpu_ptr(&buffers)->alignment);
	int err = trbe_check_is_off(c);

	if (err)
		return err;
	memset(trbe_ring_start(buffer) + *head, IGNORE_PACKET, aligned - *head);
	*head = aligned % buffer->ring.size;
	return cf_etm_prepare(c);
}

static __always_inline void trbe_drain(void)
{
	tsb_csync();
	dsb(nsh);
}

static void trbe_disable_buffer(const struct trbe *trbe)
{
	trbe_drain();
	write_sysreg_s(read_sysreg_s(SYS_LIMIT) & ~LIMIT_ENABLE, SYS_LIMIT);
	if (trbe->is_slow_to_switch)
		trbe_drain();
	isb();
}

/* The buffer before its source: the other way round has hung machines. */
static int trbe_start(struct cf_cpu *c)
{
	const struct trbe *trbe = this_cpu_ptr(&buffers);
	unsigned long start = (unsigned long)trbe_ring_start(c->stream->live);
	u64 limit = (start + c->stream->live->ring.size) | LIMIT_NO_TRIGGER | LIMIT_ENABLE;
	int err;

	write_sysreg_s(0, SYS_STATUS);
	write_sysreg_s(trbe->stops_when_full ? start - PAGE_SIZE : start, SYS_BASE);
	write_sysreg_s(start + c->stream->ring_desc->head, SYS_POINTER);
	isb();
	write_sysreg_s(trbe->stops_when_full ? limit : limit | LIMIT_CIRCULAR, SYS_LIMIT);
	isb();
	if (trbe->is_slow_to_switch)
		isb();

	err = cf_etm_start(c);
	if (err)
		trbe_disable_buffer(trbe);
	return err;
}

static int trbe_stop(struct cf_cpu *c, u64 *head)
{
	const struct trbe *trbe = this_cpu_ptr(&buffers);
	const struct cf_buffer *buffer = c->stream->live;
	u64 offset, status;

	cf_etm_stop(c);
	trbe_disable_buffer(trbe);
	status = read_sysreg_s(SYS_STATUS);
	offset = read_sysreg_s(SYS_POINTER) - (unsigned long)trbe_ring_start(buffer);
	write_sysreg_s(0, SYS_STATUS);
	isb();

	/* It has filled the ring. With those errata, its pointer may then be anywhere. */
	if (trbe->stops_when_full && (status & STATUS_WRAPPED))
		offset = 0;
	if (offset >= buffer->ring.size)
		return cf_cpu_set_error(c, -EIO, "its TRBE lost our settings (reload cpuflight)");
	*head = offset;
	return 0;
}

static irqreturn_t trbe_interrupt(int number, void *unused)
{
	struct cf_cpu *c = this_cpu_ptr(&cf_cpus);
	u64 status;

	if (!(read_sysreg_s(SYS_STATUS) & STATUS_INTERRUPT))
		return IRQ_NONE;

	/* If there is another reason to stop, the trace must end with that. */
	cf_cpu_update();
	status = read_sysreg_s(SYS_STATUS);
	if (!cf_cpu_running(c)) {
		write_sysreg_s(0, SYS_STATUS);
		isb();
	} else if (status & (STATUS_FAULT_CLASS | STATUS_EXTERNAL_ABORT)) {
		cf_cpu_stop(CPUFLIGHT_CAUSE_NONE);
		cf_cpu_set_error(c, -EIO, "its TRBE faulted, with the status %#llx", status);
	} else if (status & STATUS_INTERRUPT) {
		cf_cpu_sample_head(CPUFLIGHT_CAUSE_NONE, NULL);
	}
	return IRQ_HANDLED;
}

static int trbe_claim(struct cf_cpu *c)
{
	if (per_cpu(buffers, c->cpu).stops_when_full && !irq)
		return cf_cpu_set_error(c, -EOPNOTSUPP,
					"an erratum of its TRBE needs an interrupt that this kernel does not know of (with ACPI, Linux 6.1 does not and 6.12 does)");
	cf_etm_check_stock_driver(c);
	return 0;
}

static int trbe_claim_local(struct cf_cpu *c)
{
	struct trbe *trbe = this_cpu_ptr(&buffers);
	int err = trbe_check_is_off(c) ?: cf_etm_claim(c);

	if (err)
		return err;
	trbe->limit = read_sysreg_s(SYS_LIMIT);
	trbe->pointer = read_sysreg_s(SYS_POINTER);
	trbe->base = read_sysreg_s(SYS_BASE);
	/* What a reset leaves there may look like an interrupt. */
	trbe->status = read_sysreg_s(SYS_STATUS);
	write_sysreg_s(0, SYS_STATUS);
	isb();
	if (irq)
		enable_percpu_irq(irq, IRQ_TYPE_NONE);
	return 0;
}

static int trbe_release_local(struct cf_cpu *c)
{
	const struct trbe *trbe = this_cpu_ptr(&buffers);

	if (irq)
		disable_percpu_irq(irq);
	if (!trbe_check_is_off(c)) {
		write_sysreg_s(trbe->limit, SYS_LIMIT);
		write_sysreg_s(trbe->pointer, SYS_POINTER);
		write_sysreg_s(trbe->base, SYS_BASE);
		write_sysreg_s(trbe->status, SYS_STATUS);
	}
	return cf_etm_release(c);
}

/*
 * TRBE has no claim tag. The stock driver wipes its registers whenever it likes,
 * and would oops on our interrupts, so we keep it off by taking its place.
 */
static int trbe_probe(struct platform_device *device)
{
	return 0;
}

static struct platform_driver placeholder = {
	.probe = trbe_probe,
	.id_table = (const struct platform_device_id[]) { { "arm,trbe" }, {} },
	.driver = {
		.name = KBUILD_MODNAME,
		.of_match_table = (const struct of_device_id[]) {
			{ .compatible = "arm,trace-buffer-extension" }, {}
		},
		.probe_type = PROBE_FORCE_SYNCHRONOUS,
		.suppress_bind_attrs = true,
	},
};

static int trbe_request_irq(struct device *dev)
{
	int err, number;

	/* Registering a driver succeeds even if binding it does not. */
	if (!dev->driver) {
		pr_err("cannot record: the kernel would not bind us to TRBE's device\n");
		return -ENXIO;
	}
	if (dev->driver != &placeholder.driver) {
		pr_err("cannot record: the stock driver has TRBE (run rmmod coresight_trbe, and blacklist it)\n");
		return -EBUSY;
	}

	number = platform_get_irq_optional(to_platform_device(dev), 0);
	if (number <= 0)
		return 0;
	err = request_percpu_irq(number, trbe_interrupt, KBUILD_MODNAME, &buffers);
	if (err)
		pr_err("cannot record: TRBE's interrupt is not to be had: %pe\n", ERR_PTR(err));
	else
		irq = number;
	return err;
}

/* With ACPI, older kernels make no device. Then neither can the stock driver come. */
static int trbe_acquire(void)
{
	int err = platform_driver_register(&placeholder);
	struct device *dev;

	if (err) {
		pr_err("cannot register as TRBE's driver: %pe\n", ERR_PTR(err));
		return err;
	}

	dev = platform_find_device_by_driver(NULL, &placeholder.driver);
	err = dev ? trbe_request_irq(dev) : 0;
	put_device(dev);
	if (err)
		platform_driver_unregister(&placeholder);
	return err;
}

static void trbe_relinquish(void)
{
	if (irq)
		free_percpu_irq(irq, &buffers);
	irq = 0;
	platform_driver_unregister(&placeholder);
}

const struct cf_backend cf_trbe_backend = {
	.name		= "Arm ETE and TRBE",
	.pmu		= "cs_etm",
	.follows_guests	= true,
	.init		= trbe_init,
	.exit		= cf_idle_exit,
	.acquire	= trbe_acquire,
	.relinquish	= trbe_relinquish,
	.describe	= trbe_describe,
	.allocate	= trbe_allocate,
	.free		= trbe_free,
	.claim		= trbe_claim,
	.claim_local	= trbe_claim_local,
	.release_local	= trbe_release_local,
	.position	= trbe_position,
	.prepare	= trbe_prepare,
	.start		= trbe_start,
	.stop		= trbe_stop,
	.timestamp	= cf_etm_timestamp,
};
