// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The instruction log: the address of each kernel-mode instruction that a CPU
 * completes while tracing is on. Decoders are judged against it, so it shares
 * no code or state with a packet encoder, and knows nothing of branches.
 *
 * $LAB_INSN_LOG/cpuN.insns is a sequence of 64-bit addresses in host order,
 * with a 0 wherever tracing stopped. With $LAB_COUNT_PAUSES, cpuN.pauses has a
 * line for each start after that, with how many such instructions were untraced.
 * The same instructions go to the register log. Either log may be wanted alone.
 */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "hw/core/cpu.h"
#include "sysemu/reset.h"
#include "lab-insn-log.h"
#include "lab-register-log.h"

#define MAX_CPUS	512

/*
 * An instruction counts once its CPU has moved on. That drops one that faults,
 * and counts once a REP that iterates or an instruction that QEMU restarts.
 */
static struct insn_log {
	FILE *file, *pauses;
	struct register_log *registers;
	uint64_t untraced;
	bool on;
	uint64_t begun;		/* or 0 */
} QEMU_ALIGNED(64) logs[MAX_CPUS];

static void put_word(struct insn_log *log, uint64_t word)
{
	if (log->file && fwrite_unlocked(&word, sizeof(word), 1, log->file) != 1) {
		error_report("cannot write the instruction log: %s", strerror(errno));
		exit(1);
	}
}

static void move_on(struct insn_log *log, uint64_t ip)
{
	if (log->begun && log->begun != ip && log->on) {
		put_word(log, log->begun);
		if (log->registers)
			register_log_complete(log->registers);
	} else if (log->begun && log->begun != ip) {
		log->untraced++;
	}
	log->begun = 0;
}

bool lab_log_wanted(void)
{
	return getenv("LAB_INSN_LOG") || getenv("LAB_REGISTER_LOG");
}

bool lab_log_counts_pauses(void)
{
	static int counts = -1;

	if (counts < 0)
		counts = !!getenv("LAB_COUNT_PAUSES");
	return counts;
}

static FILE *new_file(const char *directory, CPUState *cpu, const char *suffix)
{
	g_autofree char *path = g_strdup_printf("%s/cpu%d.%s", directory, cpu->cpu_index, suffix);
	FILE *file = fopen(path, "w");

	if (!file) {
		error_report("cannot create %s: %s", path, strerror(errno));
		exit(1);
	}
	return file;
}

void lab_log_start(CPUState *cpu)
{
	const char *insns = getenv("LAB_INSN_LOG"), *registers = getenv("LAB_REGISTER_LOG");
	struct insn_log *log = &logs[cpu->cpu_index];

	if (log->on || !lab_log_wanted())
		return;

	move_on(log, 0);
	if (log->pauses)
		fprintf(log->pauses, "%" PRIu64 "\n", log->untraced);
	if (insns && !log->file) {
		log->file = new_file(insns, cpu, "insns");
		log->pauses = lab_log_counts_pauses() ? new_file(insns, cpu, "pauses") : NULL;
	}
	if (registers && !log->registers)
		log->registers = register_log_new(new_file(registers, cpu, "registers"));
	if (log->registers)
		register_log_start_period(log->registers);
	log->untraced = 0;
	log->on = true;
}

void lab_log_stop(CPUState *cpu, bool completed)
{
	struct insn_log *log = &logs[cpu->cpu_index];

	if (!log->on)
		return;
	move_on(log, completed ? 0 : log->begun);
	put_word(log, 0);
	log->on = false;
}

void lab_log_insn(CPUState *cpu, uint64_t ip, const uint64_t *registers, size_t count)
{
	struct insn_log *log = &logs[cpu->cpu_index];

	if ((!log->on && !log->pauses) || log->begun == ip)
		return;
	move_on(log, ip);
	log->begun = ip;
	if (log->on && log->registers)
		register_log_begin(log->registers, ip, registers, count);
}

void lab_log_interrupt(CPUState *cpu, uint64_t ip)
{
	move_on(&logs[cpu->cpu_index], ip);
}

static void on_reset(void *unused)
{
	CPUState *cpu;

	CPU_FOREACH(cpu)
		lab_log_stop(cpu, false);
}

static void __attribute__((constructor)) watch_resets(void)
{
	qemu_register_reset(on_reset, NULL);
}
