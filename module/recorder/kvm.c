// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps KVM's guests out of the rings, by pausing from each entry to its exit.
 * A guest's kernel is its owner's secret, and would push out the host's history.
 */
#include <linux/module.h>
#include <linux/tracepoint.h>

#include "recorder/recorder.h"

static void guest_probe_entry(void *unused)
{
	cf_cpu_pause_local(CPUFLIGHT_CAUSE_GUEST);
}

static void guest_probe_exit(void *unused)
{
	cf_cpu_resume_local(CPUFLIGHT_CAUSE_GUEST);
}

static struct guest_probe {
	const char *name;
	void (*probe)(void *unused);
	struct tracepoint *attached;
} probes[] = {
	{ "kvm_exit", guest_probe_exit },
	{ "kvm_entry", guest_probe_entry },
};

static bool has_kvm;

/* We leave out KVM's arguments, which are private to it. Control-flow integrity would object. */
static bool guest_can_probe(void)
{
	return !CF_HAS_CFI;
}

static void guest_attach_probe(struct tracepoint *tracepoint, void *unused)
{
	struct guest_probe *p;

	for (p = probes; p < probes + ARRAY_SIZE(probes); p++) {
		if (p->attached || strcmp(tracepoint->name, p->name))
			continue;
		WRITE_ONCE(has_kvm, true);
		if (guest_can_probe() && !tracepoint_probe_register(tracepoint, p->probe, NULL))
			WRITE_ONCE(p->attached, tracepoint);
		else
			pr_warn("cannot hook the %s tracepoint: guests may be traced\n", p->name);
	}
}

static void guest_detach_probe(struct tracepoint *tracepoint, void *unused)
{
	struct guest_probe *p;

	for (p = probes; p < probes + ARRAY_SIZE(probes); p++) {
		if (p->attached != tracepoint)
			continue;
		tracepoint_probe_unregister(tracepoint, p->probe, NULL);
		WRITE_ONCE(p->attached, NULL);
		WRITE_ONCE(has_kvm, false);
	}
}

/* It is also told of the modules that are there when it comes, and when it goes. */
static int guest_module_notify(struct notifier_block *nb, unsigned long state, void *data)
{
	const struct module *mod = ((struct tp_module *)data)->mod;
	unsigned int i;

	for (i = 0; i < mod->num_tracepoints; i++) {
		struct tracepoint *tracepoint = tracepoint_ptr_deref(&mod->tracepoints_ptrs[i]);

		if (state == MODULE_STATE_COMING)
			guest_attach_probe(tracepoint, NULL);
		else
			guest_detach_probe(tracepoint, NULL);
	}
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = guest_module_notify };

static void hook_guest_entry(const struct cf_call *call)
{
	guest_probe_entry(NULL);
}

#ifdef CONFIG_ARM64
static void hook_guest_exit(const struct cf_call *call)
{
	guest_probe_exit(NULL);
}

/* KVM calls these on either side of running a guest, with interrupts off from one to the other. */
static struct cf_hook hooks[] = {
	CF_HOOK(kvm_vgic_sync_hwstate, hook_guest_exit),
	CF_HOOK(kvm_vgic_flush_hwstate, hook_guest_entry),
	{}
};

static struct cf_hook reentry_hooks[1];
#else
/* KVM's tracepoints lie closest to the guest. */
static struct cf_hook hooks[2];

/* Linux 5.10 may go back into a VMX guest without its tracepoint, but not without this call. */
static struct cf_hook reentry_hooks[] = {
	CF_HOOK_IF(CF_HAS(OLD_GUEST_MSRS), perf_guest_get_msrs, hook_guest_entry),
	{}
};
#endif

static bool guest_has_hooks(void)
{
	return hooks[0].armed && hooks[1].armed;
}

/**
 * cf_kvm_state() - say how guests are kept out of the rings
 *
 * Context: Any.
 * Return: The text for the status file.
 */
const char *cf_kvm_state(void)
{
	if (!cf_would_trace_guests())
		return "excluded by the hardware";
	if (guest_has_hooks() || (READ_ONCE(probes[0].attached) && READ_ONCE(probes[1].attached)))
		return "paused around";
	return READ_ONCE(has_kvm) ? "not kept out" : "none";
}

/**
 * cf_kvm_init() - hook KVM's entries and exits, if the hardware would trace its guests
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_kvm_init(void)
{
	int err;

	if (!cf_would_trace_guests())
		return 0;

	err = cf_hooks_arm_if_possible(hooks);
	if (err || guest_has_hooks())
		return err;
	cf_hooks_disarm(hooks);
	err = guest_can_probe() ? cf_hooks_arm_if_possible(reentry_hooks) : 0;
	if (err)
		return err;
	for_each_kernel_tracepoint(guest_attach_probe, NULL);
	register_tracepoint_module_notifier(&module_notifier);

	if (!cf_backend->follows_guests || !has_kvm || (probes[0].attached && probes[1].attached))
		return 0;
	pr_err("cannot record: KVM cannot be hooked, and the hardware would write into its guests (set kernel.ftrace_enabled=1)\n");
	cf_kvm_exit();
	return -EOPNOTSUPP;
}

/**
 * cf_kvm_exit() - undo cf_kvm_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_kvm_exit(void)
{
	if (guest_has_hooks()) {
		cf_hooks_disarm(hooks);
	} else if (cf_would_trace_guests()) {
		cf_hooks_disarm(reentry_hooks);
		unregister_tracepoint_module_notifier(&module_notifier);
		for_each_kernel_tracepoint(guest_detach_probe, NULL);
		tracepoint_synchronize_unregister();
	}
}
