/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every function and tracepoint of the kernel's that we hook, and the prototype that we assume.
 * None of them is an interface that the kernel promises to keep, so the tests check this table
 * against each kernel's BTF. A hook that is not listed here does not compile.
 *
 * A function lists its arguments up to the last that we read; void * stands for any pointer.
 * Both architectures pass a va_list by its address.
 * If it is CF_OPTIONAL, we load without it. One that is needed CF_BY_ANY_MEANS gets a kprobe if it
 * is built without ftrace, as perf's core is before Linux 5.16.
 * A tracepoint lists all of its arguments.
 * KVM's tracepoints are not here: they may be in a module, and we read no argument of theirs.
 */

/* Crashes */
CF_FUNCTION(oops_enter, CF_REQUIRED);
CF_FUNCTION(panic, CF_REQUIRED, CF_ARG(const char *, format); CF_VA_ARG(const char *, message));
CF_FUNCTION(vpanic, CF_OPTIONAL, CF_ARG(const char *, format));
CF_FUNCTION(machine_crash_shutdown, CF_OPTIONAL);
CF_FUNCTION(crash_save_cpu, CF_OPTIONAL);
CF_FUNCTION(console_flush_on_panic, CF_OPTIONAL);

/* Events that the kernel survives */
CF_FUNCTION(__warn, CF_OPTIONAL,
	    CF_ARG(const char *, file); CF_ARG(int, line); CF_ARG(void *, caller));
CF_FUNCTION(__warn_printk, CF_OPTIONAL);
CF_FUNCTION(slab_bug, CF_OPTIONAL);
CF_FUNCTION(__slab_bug, CF_OPTIONAL);
CF_FUNCTION(kfence_report_error, CF_OPTIONAL);
CF_FUNCTION(vprintk_store, CF_REQUIRED,
	    CF_ARG(int, facility); CF_ARG(int, level); CF_ARG(void *, dev_info);
	    CF_ARG(const char *, format); CF_ARG(va_list *, values));
CF_FUNCTION(vprintk_emit, CF_REQUIRED,
	    CF_ARG(int, facility); CF_ARG(int, level); CF_ARG(void *, dev_info);
	    CF_ARG(const char *, format); CF_ARG(va_list *, values));
CF_FUNCTION(vprintk, CF_REQUIRED, CF_ARG(const char *, format); CF_ARG(va_list *, values));
CF_FUNCTION(vprintk_func, CF_OPTIONAL, CF_ARG(const char *, format); CF_ARG(va_list *, values));
CF_TRACEPOINT(rcu_stall_warning, const char *, const char *);
CF_TRACEPOINT(sched_process_hang, struct task_struct *);
CF_TRACEPOINT(console, const char *, size_t);

/* Threads, the tick, sleep and shutdown */
#ifdef HAVE_SWITCH_PREV_STATE
CF_TRACEPOINT(sched_switch, bool, struct task_struct *, struct task_struct *, unsigned int);
#else
CF_TRACEPOINT(sched_switch, bool, struct task_struct *, struct task_struct *);
#endif
CF_TRACEPOINT(user_enter, int);
CF_TRACEPOINT(user_exit, int);
CF_TRACEPOINT(suspend_resume, const char *, int, bool);
CF_FUNCTION(update_process_times, CF_OPTIONAL, CF_ARG(int, user_tick));
CF_FUNCTION(syscore_shutdown, CF_OPTIONAL);
CF_FUNCTION(machine_shutdown, CF_OPTIONAL);

/* Allocations and frees */
#ifdef HAVE_KMEM_NODE_EVENTS
CF_TRACEPOINT(kmalloc, unsigned long, const void *, size_t, size_t, gfp_t);
CF_TRACEPOINT(kmalloc_node, unsigned long, const void *, size_t, size_t, gfp_t, int);
CF_TRACEPOINT(kmem_cache_alloc, unsigned long, const void *, size_t, size_t, gfp_t);
CF_TRACEPOINT(kmem_cache_alloc_node, unsigned long, const void *, size_t, size_t, gfp_t, int);
#else
CF_TRACEPOINT(kmalloc, unsigned long, const void *, size_t, size_t, gfp_t, int);
CF_TRACEPOINT(kmem_cache_alloc, unsigned long, const void *, struct kmem_cache *, gfp_t, int);
CF_TRACEPOINT(kmem_cache_free, unsigned long, const void *, const struct kmem_cache *);
#endif
CF_TRACEPOINT(kfree, unsigned long, const void *);
CF_TRACEPOINT(mm_page_alloc, struct page *, unsigned int, gfp_t, int);
CF_TRACEPOINT(mm_page_free, struct page *, unsigned int);
CF_FUNCTION(kmem_cache_free, CF_REQUIRED,
	    CF_ARG(struct kmem_cache *, cache); CF_ARG(void *, object));
CF_FUNCTION(kmem_cache_alloc_bulk, CF_OPTIONAL, CF_ARG(struct kmem_cache *, cache));
CF_FUNCTION(kmem_cache_alloc_bulk_noprof, CF_OPTIONAL, CF_ARG(struct kmem_cache *, cache));
CF_FUNCTION(kmem_cache_free_bulk, CF_OPTIONAL,
	    CF_ARG(struct kmem_cache *, cache); CF_ARG(size_t, count); CF_ARG(void **, objects));
CF_FUNCTION(kvfree_call_rcu, CF_OPTIONAL, CF_ARG(void *, head); CF_ARG(void *, object));

/* Code that comes and goes */
CF_FUNCTION(perf_event_ksymbol, CF_BY_ANY_MEANS,
	    CF_ARG(u16, type); CF_ARG(u64, address); CF_ARG(u32, size); CF_ARG(bool, unregister);
	    CF_ARG(const char *, name));
CF_FUNCTION(bpf_jit_free, CF_OPTIONAL, CF_ARG(struct bpf_prog *, program));

/* Whether kprobes work, if they stand in for ftrace */
CF_FUNCTION(si_mem_available, CF_REQUIRED);
#ifdef CONFIG_DEBUG_FS
CF_FUNCTION(write_enabled_file_bool, CF_REQUIRED);
#else
CF_FUNCTION(write_enabled_file_bool, CF_OPTIONAL);
#endif

#ifdef CONFIG_X86_64
CF_FUNCTION(handle_stack_overflow, CF_OPTIONAL);
CF_FUNCTION(mce_gen_pool_prepare_records, CF_OPTIONAL);
CF_FUNCTION(intel_pt_handle_vmx, CF_OPTIONAL, CF_ARG(int, on));
CF_FUNCTION(perf_guest_get_msrs, CF_OPTIONAL);

CF_FUNCTION(do_sync_core, CF_OPTIONAL);
CF_FUNCTION(perf_event_text_poke, CF_BY_ANY_MEANS,
	    CF_ARG(const void *, site); CF_ARG(const void *, old); CF_ARG(size_t, old_size);
	    CF_ARG(const void *, new); CF_ARG(size_t, new_size));
#ifdef HAVE_TEXT_POKE_SET
CF_FUNCTION(__text_poke, CF_OPTIONAL,
	    CF_ARG(void *, function); CF_ARG(void *, site); CF_ARG(const void *, bytes);
	    CF_ARG(size_t, size));
#else
CF_FUNCTION(__text_poke, CF_OPTIONAL,
	    CF_ARG(void *, site); CF_ARG(const void *, bytes); CF_ARG(size_t, size));
#endif
CF_FUNCTION(text_poke_copy, CF_REQUIRED_IF(TEXT_POKE_COPY),
	    CF_ARG(void *, code); CF_ARG(const void *, bytes); CF_ARG(size_t, size));
CF_FUNCTION(text_poke_set, CF_REQUIRED_IF(TEXT_POKE_SET),
	    CF_ARG(void *, code); CF_ARG(int, byte); CF_ARG(size_t, size));
#endif

#ifdef CONFIG_ARM64
CF_FUNCTION(die_kernel_fault, CF_OPTIONAL);
CF_FUNCTION(panic_bad_stack, CF_OPTIONAL);
CF_FUNCTION(arm64_serror_panic, CF_OPTIONAL);
CF_FUNCTION(update_wall_time, CF_OPTIONAL);
CF_FUNCTION(kvm_vgic_flush_hwstate, CF_OPTIONAL);
CF_FUNCTION(kvm_vgic_sync_hwstate, CF_OPTIONAL);
CF_FUNCTION(amba_shutdown, CF_REQUIRED_IF(DMA_NONCONTIGUOUS), CF_ARG(struct device *, dev));
CF_FUNCTION(platform_shutdown, CF_REQUIRED_IF(DMA_NONCONTIGUOUS), CF_ARG(struct device *, dev));

CF_FUNCTION(vmalloc_to_page, CF_REQUIRED, CF_ARG(const void *, address));
CF_FUNCTION(__set_fixmap, CF_REQUIRED,
	    CF_ARG(enum fixed_addresses, index); CF_ARG(phys_addr_t, phys);
	    CF_ARG(pgprot_t, protection));
#endif
