// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Drives CPU 1's four general counters of 48 bits through their MSRs, and prints
 * "NAME yes" or "NAME no" for each thing that the Intel SDM says the hardware does.
 * Nothing else may be counting, so turn the NMI watchdog off first.
 */
#include <signal.h>
#include <sys/wait.h>
#include <x86intrin.h>

#include "probe.h"

#define PMC0		0xc1
#define SELECT0		0x186
#define FIXED_CTR0	0x309
#define CAPABILITIES	0x345
#define FIXED_CTRL	0x38d
#define GLOBAL_STATUS	0x38e
#define GLOBAL_CTRL	0x38f
#define OVF_CTRL	0x390
#define A_PMC0		0x4c1

#define INSTRUCTIONS	0xc0
#define USR		0x10000
#define ENABLE		0x400000
#define MAX_COUNT	0xffffffffffff

static void check_faults(void)
{
	say("reserved-select-bit-faults", !write_msr(SELECT0, 1ULL << 32));
	say("reserved-fixed-ctrl-bit-faults", !write_msr(FIXED_CTRL, 1 << 12));
	say("enabling-a-fifth-counter-faults", !write_msr(GLOBAL_CTRL, 1 << 4));
	say("clearing-a-fifth-overflow-faults", !write_msr(OVF_CTRL, 1 << 4));
	say("fifth-counter-faults", !write_msr(PMC0 + 4, 0) && !write_msr(SELECT0 + 4, 0));
	say("49th-bit-faults", !write_msr(A_PMC0, MAX_COUNT + 1) &&
	    !write_msr(FIXED_CTR0, MAX_COUNT + 1));
	say("status-is-read-only", !write_msr(GLOBAL_STATUS, 0));
	say("capabilities-are-read-only", !write_msr(CAPABILITIES, 0));
}

static void check_writes(void)
{
	write_msr(PMC0, 0x1280000000);
	say("plain-write-extends-bit-31", read_msr(PMC0) == 0xffff80000000);
	write_msr(A_PMC0, 0x1280000000);
	say("alias-takes-all-bits", read_msr(PMC0) == 0x1280000000);
}

static bool counts(__u64 select, __u64 global_ctrl, __u64 start)
{
	write_msr(A_PMC0, start);
	write_msr(GLOBAL_CTRL, global_ctrl);
	write_msr(SELECT0, select);
	write_msr(SELECT0, 0);
	return read_msr(PMC0) != start;
}

static void check_counting(void)
{
	say("counts", counts(INSTRUCTIONS | USR | ENABLE, 1, 0));
	say("needs-own-enable", !counts(INSTRUCTIONS | USR, 1, 0));
	say("needs-global-enable", !counts(INSTRUCTIONS | USR | ENABLE, 2, 0));
	say("needs-a-mode", !counts(INSTRUCTIONS | ENABLE, 1, 0));
	say("no-overflow-yet", !read_msr(GLOBAL_STATUS));

	counts(INSTRUCTIONS | USR | ENABLE, 1, MAX_COUNT);
	say("overflow-wraps-and-shows", read_msr(PMC0) < 1000 && read_msr(GLOBAL_STATUS) == 1);
	write_msr(OVF_CTRL, 1);
	say("overflow-is-cleared", !read_msr(GLOBAL_STATUS));
}

/* Linux sets CR4.PCE only for a process that has mapped a counter. */
static void check_rdpmc(void)
{
	int status = 0;

	if (!fork())
		_exit(!__rdpmc(0));
	wait(&status);
	say("rdpmc-needs-pce", WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

int main(void)
{
	__u64 global_ctrl;

	go_to_cpu1();
	global_ctrl = read_msr(GLOBAL_CTRL);
	check_faults();
	check_writes();
	check_counting();
	check_rdpmc();
	write_msr(GLOBAL_CTRL, global_ctrl);
	return 0;
}
