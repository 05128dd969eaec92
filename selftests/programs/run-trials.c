// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * run-trials IN OUT: runs single instructions, each from a given state. The return from a signal's
 * handler loads all registers at once, and the next fault saves them.
 */
#include <err.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../values/trial.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

static struct trial batch[256];
static size_t count, next;
static uint8_t *code, *data;
static sigjmp_buf batch_done;

#ifdef __x86_64__
#include <asm/prctl.h>

#define FAULTING_BYTE	0xf4	/* HLT */

static const int slots[] = {
	REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
	REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

static void set_up_thread(void)
{
	if (syscall(SYS_arch_prctl, ARCH_SET_GS, TRIAL_GS_BASE))
		err(1, "cannot set GS");
}

/* POPF can set flags that outlast a signal. */
static void repair_thread(void)
{
	__builtin_ia32_writeeflags_u64(0);
}

static void save(struct trial *trial, const mcontext_t *context)
{
	for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
		trial->registers[i] = context->gregs[slots[i]];
	trial->pc = context->gregs[REG_RIP];
	trial->flags = context->gregs[REG_EFL];
}

static void load(const struct trial *trial, mcontext_t *context)
{
	static greg_t segments;

	segments = segments ?: context->gregs[REG_CSGSFS];
	context->gregs[REG_CSGSFS] = segments;
	for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
		context->gregs[slots[i]] = (greg_t)trial->registers[i];
	context->gregs[REG_RIP] = TRIAL_ADDRESS;
	context->gregs[REG_EFL] = (greg_t)trial->flags;
}
#else
#define FAULTING_BYTE	0	/* UDF */

static void *thread_pointer;

static void set_up_thread(void)
{
	thread_pointer = __builtin_thread_pointer();
}

static void repair_thread(void)
{
	asm volatile("msr tpidr_el0, %0" : : "r" (thread_pointer) : "memory");
}

static void save(struct trial *trial, const mcontext_t *context)
{
	memcpy(trial->registers, context->regs, sizeof(context->regs));
	trial->registers[31] = context->sp;
	trial->pc = context->pc;
	trial->flags = context->pstate;
}

static void load(const struct trial *trial, mcontext_t *context)
{
	uint8_t *prelude = code + TRIAL_ADDRESS % TRIAL_PAGE_SIZE - sizeof(trial->prelude);

	memcpy(prelude, &trial->prelude, sizeof(trial->prelude));
	memcpy(context->regs, trial->registers, sizeof(context->regs));
	context->sp = trial->registers[31];
	context->pc = TRIAL_ADDRESS - (trial->prelude ? sizeof(trial->prelude) : 0);
	context->pstate = trial->flags;
}
#endif

static void begin(const struct trial *trial, mcontext_t *context)
{
	char *insn = (char *)code + TRIAL_ADDRESS % TRIAL_PAGE_SIZE;
	uint8_t bytes[sizeof(trial->code)];

	memset(bytes, FAULTING_BYTE, sizeof(bytes));
	memcpy(bytes, trial->code, trial->length);
	memcpy(insn, bytes, sizeof(bytes));
	memcpy(data + TRIAL_MEMORY % TRIAL_PAGE_SIZE, trial->memory, TRIAL_MEMORY_SIZE);
	load(trial, context);
	__builtin___clear_cache(insn - sizeof(trial->prelude), insn + sizeof(bytes));
}

static void end(struct trial *trial, const siginfo_t *info, const mcontext_t *context)
{
	static const uint8_t zeros[TRIAL_PAGE_SIZE];
	uint8_t *memory = data + TRIAL_MEMORY % TRIAL_PAGE_SIZE;

	save(trial, context);
	trial->signal = info->si_signo;
	trial->signal_code = info->si_code;
	memcpy(trial->memory, memory, TRIAL_MEMORY_SIZE);
	memset(memory, 0, TRIAL_MEMORY_SIZE);
	trial->has_strayed = memcmp(data, zeros, TRIAL_PAGE_SIZE) != 0;
	if (trial->has_strayed)
		memset(data, 0, TRIAL_PAGE_SIZE);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
	mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;

	repair_thread();
	if (next)
		end(&batch[next - 1], info, registers);
	if (next == count)
		siglongjmp(batch_done, 1);
	begin(&batch[next++], registers);
}

static uint8_t *map_page(uintptr_t address, int protection, int fd)
{
	void *page = mmap((void *)address, TRIAL_PAGE_SIZE, PROT_READ | protection,
			  (address ? MAP_FIXED_NOREPLACE : 0) |
			  (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED), fd, 0);

	if (page == MAP_FAILED)
		err(1, "cannot map a page at %#lx", address);
	return page;
}

/* We write the code through another mapping, so that no trial can. */
static void map_pages(void)
{
	int fd = memfd_create("code", 0);

	if (fd < 0 || ftruncate(fd, TRIAL_PAGE_SIZE))
		err(1, "cannot make a page for the code");
	map_page(TRIAL_CODE_PAGE, PROT_EXEC, fd);
	code = map_page(0, PROT_WRITE, fd);
	memset(code, FAULTING_BYTE, TRIAL_PAGE_SIZE);
	data = map_page(TRIAL_DATA_PAGE, PROT_WRITE, -1);
}

static void catch_faults(void)
{
	static const int numbers[] = { SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV };
	struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK };
	static char room[1 << 16];
	stack_t stack = { .ss_sp = room, .ss_size = sizeof(room) };

	if (sigaltstack(&stack, NULL))
		err(1, "sigaltstack");
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaction(numbers[i], &action, NULL);
}

static void run_batch(void)
{
	next = 0;
	if (!sigsetjmp(batch_done, true))
		raise(SIGTRAP);
}

int main(int argc, char **argv)
{
	FILE *in, *out;

	if (argc != 3)
		errx(2, "usage: run-trials IN OUT");
	in = fopen(argv[1], "r");
	out = in ? fopen(argv[2], "w") : NULL;
	if (!out)
		err(1, "%s", argv[in ? 2 : 1]);
	map_pages();
	set_up_thread();
	catch_faults();

	while ((count = fread(batch, sizeof(*batch), ARRAY_SIZE(batch), in))) {
		run_batch();
		if (fwrite(batch, sizeof(*batch), count, out) != count)
			err(1, "%s", argv[2]);
	}
	if (ferror(in) || fclose(out))
		err(1, "%s", argv[ferror(in) ? 1 : 2]);
	return 0;
}
