// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reaches the other CPUs by NMI, which gets to one that spins with interrupts off.
 *
 * An NMI does not say who sent it, and one that no handler claims can panic the machine. Somebody
 * else's may find our request first. The handler therefore stays until ours must have arrived, so
 * that it follows at once. The kernel forgives an NMI that follows one which was claimed twice.
 */
#include <linux/delay.h>
#include <linux/nmi.h>

#include <asm/apic.h>
#include <asm/nmi.h>

#include "recorder/recorder.h"

/* Long enough for a virtual CPU to be scheduled */
#define WAIT_US		100000

/* From the sender's write to its APIC until the NMI is pending, on any socket */
#define FLIGHT_US	10

struct requests {
	atomic_t made, sent;
	int answered;
};

static DEFINE_PER_CPU(struct requests, requests);

static void nmi_wait_for_arrival(struct requests *own)
{
	unsigned int waited = 0;

	while (atomic_read(&own->sent) - own->answered < 0 && waited++ < WAIT_US)
		udelay(1);
	udelay(FLIGHT_US);
}

static int cf_nmi_handler(unsigned int type, struct pt_regs *regs)
{
	struct requests *own = this_cpu_ptr(&requests);
	int count = atomic_read_acquire(&own->made) - own->answered;

	this_cpu_write(cf_last_nmi_ip, regs->ip);
	if (!count)
		return NMI_DONE;

	WRITE_ONCE(own->answered, own->answered + count);
	this_cpu_write(cf_nmi_regs, regs);
	cf_cpu_update();
	this_cpu_write(cf_nmi_regs, NULL);
	if (cf_state() != CPUFLIGHT_STATE_DYING)
		nmi_wait_for_arrival(own);
	/* Of two requests, the second NMI may be the one to follow. */
	return min(count, 2);
}

static void nmi_send(unsigned int cpu)
{
	struct requests *theirs = per_cpu_ptr(&requests, cpu);

	/* Ordered after what is asked for, and before the NMI */
	atomic_inc_return(&theirs->made);
	apic->send_IPI(cpu, NMI_VECTOR);
	atomic_inc_return(&theirs->sent);
}

static void nmi_restore_destination(u32 destination)
{
	unsigned int waited = 0;

	while ((native_apic_mem_read(APIC_ICR) & APIC_ICR_BUSY) && waited++ < WAIT_US)
		udelay(1);
	native_apic_mem_write(APIC_ICR2, destination);
}

/**
 * cf_ipi_send() - make other online CPUs call cf_cpu_update(), in the surest way there is
 * @is_wanted: picks the CPUs
 *
 * An NMI may have interrupted this CPU in sending an IPI. So we send to one CPU at a time, which
 * uses no mask of the APIC driver's, and put back the destination that an xAPIC keeps separately.
 *
 * Context: Any, with interrupts off. It does not wait.
 */
void cf_ipi_send(bool (*is_wanted)(const struct cf_cpu *c))
{
	bool may_interfere = in_nmi() && !x2apic_enabled();
	u32 destination = may_interfere ? native_apic_mem_read(APIC_ICR2) : 0;
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		if (cpu != smp_processor_id() && is_wanted(cf_cpu(cpu)))
			nmi_send(cpu);
	}
	if (may_interfere)
		nmi_restore_destination(destination);
}

/**
 * cf_ipi_init() - prepare for cf_ipi_send()
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_ipi_init(void)
{
	int err = register_nmi_handler(NMI_LOCAL, cf_nmi_handler, NMI_FLAG_FIRST,
				       KBUILD_MODNAME);

	if (err)
		pr_err("cannot register an NMI handler: %pe\n", ERR_PTR(err));
	return err;
}

/**
 * cf_ipi_exit() - undo cf_ipi_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_ipi_exit(void)
{
	/* A CPU takes an NMI that is pending before it takes this. */
	kick_all_cpus_sync();
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
