// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Drives CPU 1's Intel PT through its MSRs, and prints "NAME yes" or "NAME no"
 * for each thing that the Intel SDM says the hardware does. It needs 64K of
 * memory kept from the kernel: memmap=64K$0x8000000.
 *
 * pt-probe hold COMMAND... instead runs the command while tracing is on, and
 * pt-probe single-topa asks about a processor whose ToPA has a single entry.
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <x86intrin.h>

#include "probe.h"

#define OUTPUT_BASE	0x560
#define MASK_PTRS	0x561
#define CTL		0x570
#define STATUS		0x571

#define TRACE_EN	0x1
#define OS		0x4
#define USER		0x8
#define TOPA		0x100
#define MTC_EN		0x200
#define BRANCH_EN	0x2000
#define MTC_FREQ(n)	((n) << 14)
#define ERROR		0x10
#define STOPPED		0x20

#define ENTRY_END	0x1
#define ENTRY_STOP	0x10
#define ENTRY_8K	0x40
#define ENTRY_32K	0xc0

#define TABLE		0x8000000
#define OUTPUT		(TABLE + 0x8000)
#define OUTPUT_SIZE	0x8000

static __u64 *table;
static __u8 *output;

static void start(__u64 entry, __u64 mask_ptrs, __u64 ctl)
{
	write_msr(CTL, 0);
	memset(output, 0, OUTPUT_SIZE);
	table[0] = entry;
	table[1] = TABLE | ENTRY_END;
	if (!write_msr(STATUS, 0) || !write_msr(OUTPUT_BASE, TABLE) ||
	    !write_msr(MASK_PTRS, mask_ptrs) || !write_msr(CTL, TRACE_EN | TOPA | ctl))
		err(1, "starting");
}

static void check_faults(void)
{
	say("reserved-ctl-bit-faults", !write_msr(CTL, 1ULL << 18));
	say("unoffered-mtc-period-faults", !write_msr(CTL, MTC_FREQ(1)));
	say("unaligned-base-faults", !write_msr(OUTPUT_BASE, TABLE + 8));
	say("reserved-status-bit-faults", !write_msr(STATUS, 8));

	start(OUTPUT, 0, 0);
	say("same-ctl-is-allowed", write_msr(CTL, read_msr(CTL)));
	say("changing-ctl-while-on-faults", !write_msr(CTL, read_msr(CTL) | OS));
	say("base-while-on-faults", !write_msr(OUTPUT_BASE, TABLE));
	say("pointers-while-on-faults", !write_msr(MASK_PTRS, 0));
	say("status-while-on-faults", !write_msr(STATUS, 0));
}

static bool is_error(__u64 entry, __u64 mask_ptrs)
{
	start(entry, mask_ptrs, 0);
	return read_msr(STATUS) & ERROR;
}

static void check_errors(void)
{
	say("good-table-is-no-error", !is_error(OUTPUT, 0));
	say("unaligned-region-is-error", is_error((OUTPUT + 0x1000) | ENTRY_8K, 0));
	say("reserved-entry-bit-is-error", is_error(OUTPUT | 2, 0));
	say("end-in-first-entry-is-error", is_error(TABLE | ENTRY_END, 0));
	say("offset-past-region-is-error", is_error(OUTPUT, 0x1000ULL << 32));

	start(OUTPUT | ENTRY_STOP, 0, OS | USER | BRANCH_EN);
	for (int i = 0; i < 1000; i++)
		getppid();
	say("stop-entry-stops", read_msr(STATUS) & STOPPED);
}

static void check_output(void)
{
	unsigned int mtcs = 0;

	start(OUTPUT, 0, 0);
	say("bytes-are-held-back", !output[0]);
	write_msr(CTL, 0);
	say("stopping-flushes-a-psb", output[0] == 0x02 && output[15] == 0x82);

	/* Nothing is traced in user mode, where we spin for a thousand periods of 51200 ticks. */
	start(OUTPUT | ENTRY_32K, 0, OS | MTC_EN | MTC_FREQ(9));
	for (__u64 begin = __rdtsc(); __rdtsc() - begin < 1000 * 51200ULL;)
		;
	write_msr(CTL, 0);
	for (int i = 0; i < OUTPUT_SIZE; i++)
		mtcs += output[i] == 0x59;
	say("mtc-goes-on-in-user-mode", mtcs >= 1000);
}

/* Fills the first entry's 4K, so that the hardware comes to the second. */
static bool is_second_error(__u64 entry)
{
	start(OUTPUT, 0, OS | BRANCH_EN);
	table[1] = entry;
	for (int i = 0; i < 1000; i++)
		getppid();
	return read_msr(STATUS) & ERROR;
}

static void check_single_topa(void)
{
	say("mtc-faults", !write_msr(CTL, MTC_EN));
	say("no-branches-faults", !write_msr(CTL, TRACE_EN | TOPA));
	say("end-to-own-table-is-no-error", !is_second_error(TABLE | ENTRY_END));
	say("second-output-is-error", is_second_error(OUTPUT + 0x1000));
	table[512] = OUTPUT;
	table[513] = (TABLE + 0x1000) | ENTRY_END;
	say("end-to-other-table-is-error", is_second_error(table[513]));
	write_msr(CTL, 0);
}

static int hold(char **command)
{
	int status = 0;

	start(OUTPUT, 0, 0);
	if (!fork()) {
		execvp(command[0], command);
		err(1, "%s", command[0]);
	}
	wait(&status);
	say("left-alone", read_msr(CTL) == (TRACE_EN | TOPA) && read_msr(OUTPUT_BASE) == TABLE);
	write_msr(CTL, 0);
	return WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
	go_to_cpu1();
	table = mmap(NULL, 0x10000, PROT_READ | PROT_WRITE, MAP_SHARED, open("/dev/mem", O_RDWR),
		     TABLE);
	if (table == MAP_FAILED)
		err(1, "/dev/mem");
	output = (__u8 *)table + (OUTPUT - TABLE);

	if (argc > 2)
		return hold(argv + 2);
	if (argc > 1) {
		check_single_topa();
		return 0;
	}
	check_faults();
	check_errors();
	check_output();
	return 0;
}
