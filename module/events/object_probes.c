// SPDX-License-Identifier: GPL-2.0-only
/*
 * The probes that log allocations and frees, of slab objects and of pages. Nothing is read from
 * the memory itself.
 *
 * The bulk calls have no tracepoint, and a hook on their entry cannot see what they will allocate.
 * It logs that there is such a call, so that a reader does not take a live object for a freed one.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "events/events.h"

/* With less room than this, the log is not worth its probes. */
#define MIN_LOG_SIZE	SZ_8K

/* A reader finds each record in the trace by the call of this: see CPUFLIGHT_OBJECT_WRITER. */
static noinline __noclone void cf_log_object(enum cpuflight_object_kind kind, unsigned long caller,
					     const void *address, u32 size)
{
	struct cpuflight_object *record;
	unsigned long flags;
	struct cf_log *log;
	struct cf_cpu *c;
	bool was_busy;
	u64 end;

	flags = cf_irq_save();
	c = this_cpu_ptr(&cf_cpus);
	log = &c->logs[CPUFLIGHT_LOG_OBJECTS];
	was_busy = c->busy;
	WRITE_ONCE(c->busy, true);
	barrier();

	record = likely(cf_cpu_running(c)) ? cf_log_reserve(log, sizeof(*record), &end) : NULL;
	if (likely(record)) {
		record->address = (unsigned long)address;
		record->caller = caller;
		record->size = size;
		record->kind = kind;
		record->time = cf_clock();
		cf_log_commit(log, end);
	} else {
		c->has_missed_object = true;
	}
	smp_store_release(&c->busy, was_busy);	/* after the record */
	cf_irq_restore(flags);
}

static void cf_probe_kmalloc(void *unused, unsigned long caller, const void *object, size_t wanted,
			     size_t size, gfp_t flags, int node)
{
	if (likely(!ZERO_OR_NULL_PTR(object)))
		cf_log_object(CPUFLIGHT_OBJECT_ALLOC, caller, object, size);
}

/* ksize() would tell the size, but it turns off some of the allocator's checks of the object. */
static void cf_probe_kfree(void *unused, unsigned long caller, const void *object)
{
	if (!ZERO_OR_NULL_PTR(object))
		cf_log_object(CPUFLIGHT_OBJECT_FREE, caller, object, 0);
}

static void cf_probe_cache_free(void *unused, unsigned long caller, const void *object,
				const struct kmem_cache *cache)
{
	if (likely(object))
		cf_log_object(CPUFLIGHT_OBJECT_FREE, caller, object,
			      kmem_cache_size((struct kmem_cache *)cache));
}

static __maybe_unused void cf_probe_nodeless(void *unused, unsigned long caller, const void *object,
					     size_t wanted, size_t size, gfp_t flags)
{
	cf_probe_kmalloc(NULL, caller, object, wanted, size, flags, NUMA_NO_NODE);
}

static void hook_cache_free(const struct cf_call *call)
{
	const struct cf_args_kmem_cache_free *args = call->args;

	cf_probe_cache_free(NULL, call->caller, args->object, args->cache);
}

static __maybe_unused void cf_probe_cache_alloc(void *unused, unsigned long caller,
						const void *object, struct kmem_cache *cache,
						gfp_t flags, int node)
{
	if (likely(object))
		cf_log_object(CPUFLIGHT_OBJECT_ALLOC, caller, object, kmem_cache_size(cache));
}

static void cf_probe_page_alloc(void *unused, struct page *page, unsigned int order, gfp_t flags,
				int migratetype)
{
	if (likely(page))
		cf_log_object(CPUFLIGHT_OBJECT_PAGE_ALLOC, 0, page_address(page),
			      PAGE_SIZE << order);
}

static void cf_probe_page_free(void *unused, struct page *page, unsigned int order)
{
	cf_log_object(CPUFLIGHT_OBJECT_PAGE_FREE, 0, page_address(page), PAGE_SIZE << order);
}

static void hook_alloc_bulk(const struct cf_call *call)
{
	const struct cf_args_kmem_cache_alloc_bulk *args = call->args;

	cf_log_object(CPUFLIGHT_OBJECT_BULK_ALLOC, call->caller, NULL,
		      args->cache ? kmem_cache_size(args->cache) : 0);
}

/* Only kfree_bulk(), which has no cache. What the others free was mostly allocated unseen. */
static void hook_free_bulk(const struct cf_call *call)
{
	const struct cf_args_kmem_cache_free_bulk *args = call->args;
	size_t i;

	for (i = 0; !args->cache && i < args->count; i++)
		cf_probe_kfree(NULL, call->caller, args->objects[i]);
}

/* Before Linux 6.3, an object that has a head is given as that head's offset. */
static void hook_free_rcu(const struct cf_call *call)
{
	const struct cf_args_kvfree_call_rcu *args = call->args;
	unsigned long offset = (unsigned long)args->object;

	cf_log_object(CPUFLIGHT_OBJECT_RCU_FREE, call->caller,
		      offset < SZ_4K ? args->head - offset : args->object, 0);
}

static struct cf_hook hooks[] = {
	/* Linux 6.10 has renamed it. */
	CF_HOOK(kmem_cache_alloc_bulk, hook_alloc_bulk),
	CF_HOOK(kmem_cache_alloc_bulk_noprof, hook_alloc_bulk),
	CF_HOOK(kmem_cache_free_bulk, hook_free_bulk),
	CF_HOOK(kvfree_call_rcu, hook_free_rcu),
	CF_HOOK_IF(CF_CACHE_FREE_EVENT_IS_LATE, kmem_cache_free, hook_cache_free),
	{}
};

#define PROBE(name, form)	{ #name, (cf_probe_##name##_t *) { cf_probe_##form } }

static const struct {
	const char *tracepoint;
	void *probe;
} probes[] = CF_SLAB_EVENTS(PROBE, PROBE(kfree, kfree), PROBE(mm_page_alloc, page_alloc),
			    PROBE(mm_page_free, page_free));

static size_t nr_hooked;

static size_t object_log_size(void)
{
	return cf_log_size(CPUFLIGHT_LOG_OBJECTS, cf_params.buffer_size);
}

/**
 * cf_objects_show() - print the status file's line about the object log
 * @m: the status file
 *
 * Context: Process context.
 */
void cf_objects_show(struct seq_file *m)
{
	if (cf_system.flags & CPUFLIGHT_SYSTEM_OBJECTS)
		seq_printf(m, "objects: on, %zu for each CPU\n",
			   object_log_size() / sizeof(struct cpuflight_object));
	else
		seq_printf(m, "objects: off%s\n", !cf_params.objects ? "" :
			   CF_KNOWS_KMEM_EVENTS ? ", because memory is short" :
						  ", because this kernel's tracepoints are of an unknown form");
}

/**
 * cf_object_probes_init() - begin to log allocations and frees, if the logs have room
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_object_probes_init(void)
{
	int err;

	if (object_log_size() < MIN_LOG_SIZE || !CF_KNOWS_KMEM_EVENTS)
		return 0;

	err = cf_hooks_arm_if_possible(hooks);
	while (!err && nr_hooked < ARRAY_SIZE(probes)) {
		err = cf_tracepoint_register(probes[nr_hooked].tracepoint, probes[nr_hooked].probe,
					     NULL);
		nr_hooked += !err;
	}
	if (err) {
		cf_object_probes_exit();
		return err;
	}

	cf_system.flags |= CPUFLIGHT_SYSTEM_OBJECTS;
	if ((hooks[0].armed || hooks[1].armed) && cpumask_subset(cpu_present_mask, &cf_params.cpus))
		cf_system.flags |= CPUFLIGHT_SYSTEM_ALL_OBJECTS;
	return 0;
}

/**
 * cf_object_probes_exit() - undo cf_object_probes_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_object_probes_exit(void)
{
	while (nr_hooked--)
		cf_tracepoint_unregister(probes[nr_hooked].tracepoint, probes[nr_hooked].probe,
					 NULL);
	cf_hooks_disarm(hooks);
}
