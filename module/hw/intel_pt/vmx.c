// SPDX-License-Identifier: GPL-2.0-only
/*
 * On older processors VMXON clears TraceEn, and it cannot be set until VMXOFF.
 * KVM tells perf's driver before the one and after the other, and we listen in.
 */
#include <asm/cpufeature.h>
#include <asm/special_insns.h>

#include "pt.h"

#define VMX_MISC_TRACES		BIT_ULL(14)

static bool vmx_ends_tracing;

/* From a little before CR4 says so */
static DEFINE_PER_CPU(bool, vmx_is_on);

static void hook_handle_vmx(const struct cf_call *call)
{
	const struct cf_args_intel_pt_handle_vmx *args = call->args;
	bool on = args->on;
	unsigned long flags;

	raw_local_irq_save(flags);
	__this_cpu_write(vmx_is_on, on);
	if (on)
		cf_cpu_stop(CPUFLIGHT_CAUSE_VMX);
	/* It either starts the CPU again, or says why not. */
	cf_recorder_retry();
	raw_local_irq_restore(flags);
}

static struct cf_hook vmx_hooks[] = {
	CF_HOOK(intel_pt_handle_vmx, hook_handle_vmx),
	{}
};

/**
 * cf_vmx_forbids_tracing() - check whether VMX keeps the calling CPU from tracing
 *
 * Context: Any, with interrupts off.
 * Return: True from just before VMXON until VMXOFF, on processors that cannot have both.
 */
bool cf_vmx_forbids_tracing(void)
{
	return vmx_ends_tracing &&
	       (__this_cpu_read(vmx_is_on) || (__read_cr4() & X86_CR4_VMXE));
}

/**
 * cf_vmx_init() - listen to KVM, if VMXON ends tracing on this processor
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_vmx_init(void)
{
	u64 misc;

	vmx_ends_tracing = !boot_cpu_has(X86_FEATURE_VMX) ||
			   rdmsrq_safe(MSR_IA32_VMX_MISC, &misc) || !(misc & VMX_MISC_TRACES);
	return vmx_ends_tracing ? cf_hooks_arm_if_possible(vmx_hooks) : 0;
}

/**
 * cf_vmx_exit() - undo cf_vmx_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_vmx_exit(void)
{
	cf_hooks_disarm(vmx_hooks);
}
