// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Holds the values that a replay works out against the lab's register log. For each CPU and each
 * window, which is so many instructions before the CPU's ending, it prints a line of counts.
 */
#include <getopt.h>
#include <limits.h>
#include <stdio.h>

#include "code/disassemble.h"
#include "register-log.h"
#include "source/source.h"
#include "values/replay.h"

#define NR_GRADES	(CF_GRADE_RECORDED + 1)
#define NR_COMMONEST	12

static const char usage[] =
	"Usage: score [-a] [-v | -w] [-c CPU] DIRECTORY [WINDOW...]\n"
	"The directory has vmcore and cpuN.registers. The windows are 1000, 10000 and 100000.\n"
	"  -a  judge all general registers at each instruction, not only those that it reads\n"
	"  -c  only this CPU\n"
	"  -v  print every step\n"
	"  -w  print the steps that have a wrong value\n";

static const char * const grade_names[NR_GRADES] = {
	"unknown", "assumed", "convention", "proven", "recorded",
};

static struct {
	bool all_registers, every_step, wrong_steps;
	long cpu;
} options = { .cpu = -1 };

struct mnemonic {
	char name[32];
	size_t count;
};

struct pair {
	size_t step;
	const struct logged *truth;	/* of an instruction */
};

struct window {
	const struct cf_recording *recording;
	const struct cf_history *history;
	struct cf_replay *replay;
	size_t wanted, ending;
	DECLARE_VEC(pairs, struct pair);	/* from the end of the trace, backwards */

	size_t insns, unmodelled, right[NR_GRADES], wrong[NR_GRADES], unknown;
	DECLARE_VEC(mnemonics, struct mnemonic);	/* of those that are not modelled */
};

static bool is_arm64(const struct window *window)
{
	return window->recording->capture->system.arch == CPUFLIGHT_ARCH_ARM64;
}

static bool is_before_ending(const struct window *window, const struct pair *pair)
{
	return pair->step < window->ending;
}

/* The steps from the CPU's last back to the window's first */
static int list_steps(struct window *window)
{
	size_t step = window->ending, insns = 0;

	while (cf_replay_next(window->replay, step) != CF_NO_STEP)
		step = cf_replay_next(window->replay, step);
	for (; step != CF_NO_STEP && insns < window->wanted;
	     step = cf_replay_previous(window->replay, step)) {
		struct pair pair = { step };

		if (vec_append(&window->pairs, &pair, 1))
			return -1;
		insns += is_before_ending(window, &pair) &&
			 cf_replay_step(window->replay, step).kind == CF_STEP_INSN;
	}
	return 0;
}

/* Returns how many steps agree with the records before @end. */
static size_t align_with(struct window *window, const struct register_log *log, size_t end)
{
	vec_for_each(pair, &window->pairs) {
		struct cf_step step = cf_replay_step(window->replay, pair->step);

		if (step.kind != CF_STEP_INSN)
			continue;
		pair->truth = end ? &log->records.data[--end] : NULL;
		if (!pair->truth || pair->truth->values[CPUFLIGHT_REGISTER_PC] != step.address)
			return pair - window->pairs.data;
	}
	return window->pairs.count;
}

/* A trace ends where a period does. Only the addresses can tell which. */
static int align(struct window *window, const struct register_log *log)
{
	size_t most = 0, best = 0;
	const struct pair *pair;

	if (!window->pairs.count)
		return cf_fail("the replay has no steps");
	for (size_t period = log->ends.count; period--;) {
		size_t agreed = align_with(window, log, log->ends.data[period]);

		if (agreed == window->pairs.count)
			return 0;
		if (agreed > most) {
			most = agreed;
			best = log->ends.data[period];
		}
	}
	pair = &window->pairs.data[align_with(window, log, best)];
	return cf_fail("the replay differs from the log, %zu steps before its end: %llx, not %llx",
		       most, cf_replay_step(window->replay, pair->step).address,
		       pair->truth ? pair->truth->values[CPUFLIGHT_REGISTER_PC] : 0);
}

static void disassemble(const struct window *window, const struct cf_step *step,
			char text[CF_INSN_TEXT_SIZE])
{
	cf_disassemble(&window->recording->decoding.versions, step->address, step->earliest, text);
}

static int count_if_unmodelled(struct window *window, const struct cf_step *step)
{
	struct mnemonic found = { .count = 1 };
	char text[CF_INSN_TEXT_SIZE];
	const char *name = text;

	if (step->insn && step->insn->is_modelled)
		return 0;
	window->unmodelled++;
	disassemble(window, step, text);
	if (cf_starts_with(text, "lock ") || cf_starts_with(text, "rep"))
		name += strcspn(text, " ") + 1;
	snprintf(found.name, sizeof(found.name), "%.*s", (int)strcspn(name, " \t"), name);
	vec_for_each(mnemonic, &window->mnemonics) {
		if (!strcmp(mnemonic->name, found.name)) {
			mnemonic->count++;
			return 0;
		}
	}
	return vec_append(&window->mnemonics, &found, 1);
}

/* How many bytes of a register are judged before a step */
static unsigned int judged_size(const struct window *window, const struct cf_step *step,
				unsigned int reg)
{
	if (options.all_registers)
		return reg < 16 || is_arm64(window) ? 8 : 0;
	return step->insn && reg != (is_arm64(window) ? 31 : 4) ? step->insn->reads[reg] : 0;
}

static void print_register(const struct window *window, unsigned int reg)
{
	static const char * const x86[] = { "ax", "cx", "dx", "bx", "sp", "bp", "si", "di" };

	if (is_arm64(window))
		printf("x%u", reg);
	else if (reg < ARRAY_SIZE(x86))
		printf("r%s", x86[reg]);
	else
		printf("r%u", reg);
}

static void print_step(const struct window *window, const struct pair *pair)
{
	static const char * const kinds[] = {
		[CF_STEP_INTERRUPT] = "-- interrupt",
		[CF_STEP_ENTER] = "-- enter",
		[CF_STEP_END] = "-- end",
	};
	struct cf_step step = cf_replay_step(window->replay, pair->step);
	const struct cf_function *function = cf_function_at(&window->recording->decoding.functions,
							    step.address, step.earliest);
	char text[CF_INSN_TEXT_SIZE], site[CF_MAX_NAME];

	snprintf(site, sizeof(site), "%s+%#llx", function ? function->name : "",
		 step.address - (function ? function->address : 0));
	disassemble(window, &step, text);
	printf("%c%7zu %-40s %-36s", is_before_ending(window, pair) ? ' ' : '+', pair->step, site,
	       pair->truth ? text : kinds[step.kind]);

	for (unsigned int reg = 0; pair->truth && reg < CPUFLIGHT_REGISTER_PC; reg++) {
		unsigned int size = judged_size(window, &step, reg);
		u64 truth = pair->truth->values[reg] & cf_size_mask(size);
		struct cf_value value;

		if (!size)
			continue;
		value = cf_replay_register(window->replay, pair->step, reg, size);
		fputs("  ", stdout);
		print_register(window, reg);
		printf("/%u=%llx %s", size, truth, grade_names[value.grade]);
		if (value.grade && value.bits != truth)
			printf(" WRONG %llx", value.bits);
	}
	puts(pair->truth && step.insn && !step.insn->is_modelled ? "  UNMODELLED" : "");
}

/* Returns whether any value is wrong. */
static bool judge_registers(struct window *window, const struct pair *pair,
			    const struct cf_step *step)
{
	bool is_wrong = false;

	for (unsigned int reg = 0; reg < CPUFLIGHT_REGISTER_PC; reg++) {
		unsigned int size = judged_size(window, step, reg);
		struct cf_value value;

		if (!size)
			continue;
		value = cf_replay_register(window->replay, pair->step, reg, size);
		if (!value.grade) {
			window->unknown++;
		} else if (value.bits == (pair->truth->values[reg] & cf_size_mask(size))) {
			window->right[value.grade]++;
		} else {
			window->wrong[value.grade]++;
			is_wrong = true;
		}
	}
	return is_wrong;
}

static int judge(struct window *window)
{
	for (size_t i = window->pairs.count; i--;) {
		const struct pair *pair = &window->pairs.data[i];
		struct cf_step step = cf_replay_step(window->replay, pair->step);
		bool is_wrong = false;

		if (pair->truth && is_before_ending(window, pair)) {
			window->insns++;
			is_wrong = judge_registers(window, pair, &step);
			if (count_if_unmodelled(window, &step))
				return -1;
		}
		if (options.every_step || (options.wrong_steps && is_wrong))
			print_step(window, pair);
	}
	return 0;
}

static int commonest_first(const void *a, const void *b)
{
	const struct mnemonic *one = a, *other = b;

	return compare_u64(other->count, one->count) ?: strcmp(one->name, other->name);
}

static const char *role(const struct window *window)
{
	if (cf_is_culprit(window->recording->capture, window->history->trace.cpu))
		return "crashed";
	return cf_replay_step(window->replay, window->ending).kind == CF_STEP_ENTER ? "user" :
										      "other";
}

static void print_counts(struct window *window, u64 ns)
{
	printf("cpu=%u role=%s window=%zu insns=%zu ms=%llu unknown=%zu",
	       window->history->trace.cpu->desc.cpu, role(window), window->wanted, window->insns,
	       ns / 1000000, window->unknown);
	for (unsigned int grade = CF_GRADE_ASSUMED; grade < NR_GRADES; grade++)
		printf(" %s=%zu/%zu", grade_names[grade], window->right[grade],
		       window->wrong[grade]);
	printf(" unmodelled=%zu commonest=", window->unmodelled);
	vec_sort(&window->mnemonics, commonest_first);
	for (size_t i = 0; i < min_u64(window->mnemonics.count, NR_COMMONEST); i++)
		printf("%s%s:%zu", i ? "," : "", window->mnemonics.data[i].name,
		       window->mnemonics.data[i].count);
	putchar('\n');
}

static int score_window(const struct cf_recording *recording, const struct cf_history *history,
			const struct register_log *log, size_t wanted)
{
	struct window window = { recording, history, .wanted = wanted };
	u64 start = cf_now_ns(), ns;
	int err;

	window.replay = cf_replay_new(recording, history, history->ending.place, wanted);
	if (!window.replay)
		return -1;
	ns = cf_now_ns() - start;
	window.ending = cf_replay_ending(window.replay, history);
	if (window.ending == CF_NO_STEP)
		err = cf_fail("the replay does not reach the ending");
	else
		err = list_steps(&window) ?: align(&window, log) ?: judge(&window);
	if (!err && window.insns < wanted && !cf_replay_is_whole(window.replay))
		err = cf_fail("the replay has only %zu of %zu instructions", window.insns, wanted);
	if (!err)
		print_counts(&window, ns);
	vec_free(&window.pairs);
	vec_free(&window.mnemonics);
	cf_replay_free(window.replay);
	return err;
}

static int score_cpu(const struct cf_recording *recording, const struct cf_history *history,
		     const char *directory, char * const *windows)
{
	unsigned int cpu = history->trace.cpu->desc.cpu;
	struct register_log log = {};
	int err = register_log_read(&log, directory, cpu);

	for (; !err && *windows; windows++)
		err = score_window(recording, history, &log, strtoul(*windows, NULL, 10));
	register_log_free(&log);
	return err ? cf_fail_in("CPU %u", cpu) : 0;
}

static int score_dump(const char *directory, char * const *windows)
{
	struct cf_recording recording = {};
	struct cf_capture capture = {};
	struct cf_cpu_set cpus;
	char path[PATH_MAX];
	int err;

	memset(cpus.has, true, sizeof(cpus.has));
	snprintf(path, sizeof(path), "%s/vmcore", directory);
	err = cf_source_open(&capture, path, NULL, 0) ?: cf_disassembly_prepare(&capture) ?:
	      cf_recording_open(&recording, &capture, &cpus, CF_DECODER_FAST);
	vec_for_each(history, &recording.cpus) {
		if (!err && (options.cpu < 0 || options.cpu == history->trace.cpu->desc.cpu))
			err = score_cpu(&recording, history, directory, windows);
	}
	cf_recording_close(&recording);
	cf_capture_free(&capture);
	return err;
}

int main(int argc, char **argv)
{
	static char * const usual[] = { "1000", "10000", "100000", NULL };
	int option;

	while ((option = getopt(argc, argv, "ac:vw")) != -1 && option != '?') {
		options.all_registers |= option == 'a';
		options.every_step |= option == 'v';
		options.wrong_steps |= option == 'w';
		if (option == 'c')
			options.cpu = strtol(optarg, NULL, 10);
	}
	if (option == '?' || optind == argc) {
		fputs(usage, stderr);
		return 2;
	}
	if (score_dump(argv[optind], optind + 1 < argc ? argv + optind + 1 : usual)) {
		fprintf(stderr, "score: %s: %s\n", argv[optind], cf_error());
		return 1;
	}
	return 0;
}
