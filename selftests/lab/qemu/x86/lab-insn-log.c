// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The instruction log: the address of each kernel-mode instruction that a CPU
 * completes while TraceEn is set. Decoders are judged against it, so it shares
 * no code or state with the packet encoder, and knows nothing of branches.
 *
 * $LAB_INSN_LOG/cpuN.insns is a sequence of 32-bit words in host order:
 *
 *	0		tracing stopped here
 *	1, low, high	an address
 *	other		an address in the top 2 GiB, by its low half
 */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "cpu.h"
#include "exec/helper-proto.h"
#include "lab-insn-log.h"

#define MAX_CPUS	288
#define WORD_STOP	0
#define WORD_WIDE	1

/*
 * An instruction counts once its CPU has moved on. That drops one that faults,
 * and counts once a REP that iterates or an instruction that QEMU restarts.
 */
static struct insn_log {
	FILE *file;
	uint64_t begun;
	bool has_begun;
} QEMU_ALIGNED(64) logs[MAX_CPUS];

static struct insn_log *log_of(CPUX86State *env)
{
	return &logs[env_cpu(env)->cpu_index];
}

static void put_word(struct insn_log *log, uint32_t word)
{
	if (fwrite_unlocked(&word, sizeof(word), 1, log->file) != 1) {
		error_report("cannot write the instruction log: %s", strerror(errno));
		exit(1);
	}
}

static void retire(struct insn_log *log)
{
	if (!log->has_begun)
		return;

	if (log->begun >= 0xffffffff80000000ULL) {
		put_word(log, log->begun);
	} else {
		put_word(log, WORD_WIDE);
		put_word(log, log->begun);
		put_word(log, log->begun >> 32);
	}
}

void helper_lab_log_insn(CPUX86State *env, target_ulong ip)
{
	struct insn_log *log = log_of(env);

	if (ip != log->begun)
		retire(log);
	log->begun = ip;
	log->has_begun = true;
}

void lab_log_interrupt(CPUX86State *env)
{
	struct insn_log *log = log_of(env);

	if (env->eip != log->begun)
		retire(log);
	log->has_begun = false;
}

/* Neither the WRMSR that starts tracing nor the one that stops it is logged. */
void lab_log_wrmsr(CPUX86State *env, uint64_t val)
{
	const char *dir = getenv("LAB_INSN_LOG");
	struct insn_log *log = log_of(env);

	if (!dir || (uint32_t)env->regs[R_ECX] != MSR_IA32_RTIT_CTL)
		return;

	if (!log->file) {
		g_autofree char *path = g_strdup_printf("%s/cpu%d.insns", dir,
							env_cpu(env)->cpu_index);

		log->file = fopen(path, "w");
		if (!log->file) {
			error_report("cannot create %s: %s", path, strerror(errno));
			exit(1);
		}
	}

	if (val & 1) {
		env->hflags |= HF_LAB_LOG_MASK;
	} else if (env->hflags & HF_LAB_LOG_MASK) {
		env->hflags &= ~HF_LAB_LOG_MASK;
		log->has_begun = false;
		put_word(log, WORD_STOP);
	}
}
