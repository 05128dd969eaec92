// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes trials of single instructions, and holds the semantics against a guest's results. */
#include <signal.h>
#include <stdio.h>

#include "trials.h"

#define MAX_ATTEMPTS	5000
#define MAX_PROBLEM	128
#define SHOWN_PER_FORM	2
/* arm64 ignores the top byte of a target. */
#define UNTAGGED	(BIT(56) - 1)

static const char usage[] =
	"Usage: trials make x86|arm64 TRIALS SEED ROUNDS\n"
	"       trials judge x86|arm64 TRIALS RESULTS\n";

static const struct trial_arch *arch;
static struct trial_forms forms;

static bool make_trial(const struct trial_form *form, struct trial *trial)
{
	for (unsigned int i = 0; form->patterns.count && i < MAX_ATTEMPTS; i++) {
		*trial = (struct trial) { .form = form - forms.data };
		if (arch->encode(form, trial) && choose_operands(arch, trial))
			return true;
	}
	return false;
}

static int make_trials(const char *path, u64 seed, u64 rounds)
{
	FILE *file = fopen(path, "w");
	struct trial trial;

	if (!file)
		return cf_fail("%s: %m", path);
	seed_chance(seed);
	vec_for_each(form, &forms) {
		for (u64 i = 0; i < rounds * form->weight && make_trial(form, &trial); i++)
			fwrite(&trial, sizeof(trial), 1, file);
	}
	return ferror(file) | fclose(file) ? cf_fail("%s: %m", path) : 0;
}

static bool has_completed(const struct trial *result)
{
	return result->pc != TRIAL_ADDRESS && result->pc != TRIAL_ADDRESS - sizeof(result->prelude);
}

/* Only the first problem is kept. */
static void expect(char *problem, const char *what, size_t number, struct partial ours, u64 truth)
{
	if (!*problem && ((ours.bits ^ truth) & ours.known))
		snprintf(problem, MAX_PROBLEM, "%s %zu is %#llx, not %#llx", what, number, truth,
			 ours.bits);
}

static struct partial within(struct partial value, u64 mask)
{
	return (struct partial) { value.bits & mask, value.known & mask };
}

static void compare(const struct prediction *ours, const struct trial *trial,
		    const struct trial *result, char *problem)
{
	const struct cf_insn *insn = &ours->buffer.insn;
	bool is_arm64 = arch->id == CPUFLIGHT_ARCH_ARM64;

	for (size_t i = 0; i < arch->nr_registers; i++) {
		struct partial kept = { trial->registers[i], insn->writes & BIT(i) ? 0 : ~0ULL };

		expect(problem, "unwritten register", i, kept, result->registers[i]);
		expect(problem, "register", i, ours->registers[i], result->registers[i]);
	}
	for (size_t i = 0; i < TRIAL_MEMORY_SIZE && !ours->stores_anywhere; i++)
		expect(problem, "byte", i, within(ours->memory[i], 0xff), result->memory[i]);
	expect(problem, "stray store", 0, (struct partial) { 0, !ours->stores_anywhere },
	       result->has_strayed);
	for (size_t i = 0; BIT(i) <= FLAG_PARITY; i++)
		expect(problem, "flag", i, within(ours->flags, BIT(i)),
		       flags_of(arch->id, result) & BIT(i));
	expect(problem, "direction", 0, ours->registers[CF_REG_DIRECTION], direction_of(result));
	expect(problem, "target", 0, within(ours->target, is_arm64 ? UNTAGGED : ~0ULL), result->pc);
}

/* Leaves @problem empty if there is none. */
static void judge_trial(const struct trial *trial, const struct trial *result, char *problem)
{
	struct prediction ours;

	for (int coin = 0; coin < 2 && (!coin || *problem); coin++) {
		*problem = 0;
		if (!predict(&ours, arch->id, trial, coin) ||
		    ours.buffer.insn.length != trial->length)
			snprintf(problem, MAX_PROBLEM, "it is not translated whole");
		else if (has_completed(result))
			compare(&ours, trial, result, problem);
		else if (ours.buffer.insn.is_modelled && ours.nr_accesses &&
			 !ours.loads_anywhere && !ours.stores_anywhere && result->signal == SIGSEGV)
			snprintf(problem, MAX_PROBLEM, "it has not accessed %#llx, but faulted",
				 ours.first_address);
	}
}

static void print_problem(const struct trial *trial, size_t number, const char *problem)
{
	struct prediction ours;

	printf("wrong: %s: trial %zu, bytes ", forms.data[trial->form].name, number);
	for (size_t i = 0; i < trial->length; i++)
		printf("%02x", trial->code[i]);
	printf(": %s; flags %#llx", problem, (u64)trial->flags);
	predict(&ours, arch->id, trial, false);
	for (size_t i = 0; i < arch->nr_registers; i++) {
		if (ours.buffer.insn.reads[i])
			printf(", register %zu %#llx", i, (u64)trial->registers[i]);
	}
	putchar('\n');
}

static int judge_files(FILE *trials, FILE *results)
{
	struct { size_t completed, wrong; } *counts = cf_alloc(forms.count, sizeof(*counts));
	size_t number = 0, completed = 0, wrong = 0, forms_run[2] = {};
	struct trial trial, result;

	if (!counts)
		return -1;
	for (; fread(&trial, sizeof(trial), 1, trials); number++) {
		char problem[MAX_PROBLEM];

		if (!fread(&result, sizeof(result), 1, results) || trial.form >= forms.count ||
		    result.form != trial.form || !result.signal) {
			free(counts);
			return cf_fail("trial %zu has no result", number);
		}
		judge_trial(&trial, &result, problem);
		counts[trial.form].completed += has_completed(&result);
		if (*problem && counts[trial.form].wrong++ < SHOWN_PER_FORM)
			print_problem(&trial, number, problem);
	}

	for (size_t i = 0; i < forms.count; i++) {
		completed += counts[i].completed;
		wrong += counts[i].wrong;
		forms_run[forms.data[i].is_modelled] += !!counts[i].completed;
		if (forms.data[i].is_modelled && !counts[i].completed)
			printf("never ran: %s\n", forms.data[i].name);
	}
	printf("%zu trials, %zu completed, %zu wrong; %zu forms in the tables, %zu others\n",
	       number, completed, wrong, forms_run[true], forms_run[false]);
	free(counts);
	return 0;
}

static int judge_trials(const char *trials_path, const char *results_path)
{
	FILE *trials = fopen(trials_path, "r"), *results = trials ? fopen(results_path, "r") : NULL;
	int err = results ? judge_files(trials, results) :
			    cf_fail("%s: %m", trials ? results_path : trials_path);

	if (trials)
		fclose(trials);
	if (results)
		fclose(results);
	return err;
}

int main(int argc, char **argv)
{
	bool makes = argc == 6 && !strcmp(argv[1], "make");
	int err;

	if (makes || (argc == 5 && !strcmp(argv[1], "judge")))
		arch = !strcmp(argv[2], "x86") ? &x86_trials :
		       !strcmp(argv[2], "arm64") ? &a64_trials : NULL;
	if (!arch) {
		fputs(usage, stderr);
		return 2;
	}

	err = arch->list_forms(&forms);
	if (!err && makes)
		err = make_trials(argv[3], strtoull(argv[4], NULL, 0), strtoull(argv[5], NULL, 0));
	else if (!err)
		err = judge_trials(argv[3], argv[4]);
	if (err)
		fprintf(stderr, "trials: %s\n", cf_error());
	vec_for_each(form, &forms)
		vec_free(&form->patterns);
	vec_free(&forms);
	return !!err;
}
