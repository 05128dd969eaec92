// SPDX-License-Identifier: GPL-2.0-or-later
#include "annotation/pieces.h"
#include "annotation/usage.h"

#define WORD		8
#define MAX_CALL_SIZE	8

/* However many CPUs share the memory, each may replay so many instructions at once. */
#define LEAST_SHARE	4096

_Static_assert(CF_MAX_PARAMETERS <= CF_NR_GENERAL_REGS, "struct cf_data holds either");

struct cf_annotator {
	const struct cf_recording *recording;
	bool is_certain;
	struct cf_usage usage;		/* its replay is that of the line at hand */
	struct cf_annotation annotation;
	struct cf_pieces pieces[];	/* for each of the recording's CPUs */
};

struct cf_annotator *cf_annotator_new(const struct cf_recording *recording, struct cf_types *types,
				      bool is_certain, bool is_merged)
{
	size_t count = recording->cpus.count;
	struct cf_annotator *annotator;

	annotator = cf_alloc(1, sizeof(*annotator) + count * sizeof(*annotator->pieces));
	if (!annotator)
		return NULL;
	annotator->recording = recording;
	annotator->is_certain = is_certain;
	annotator->usage = (struct cf_usage) {
		NULL, &recording->decoding.functions, types,
		cf_convention_of(recording->capture->system.arch),
	};
	for (size_t i = 0; i < count; i++)
		annotator->pieces[i] = (struct cf_pieces) {
			recording, &recording->cpus.data[i],
			max_u64(CF_MAX_REPLAY / (is_merged ? count : 1), LEAST_SHARE),
		};
	return annotator;
}

void cf_annotator_free(struct cf_annotator *annotator)
{
	for (size_t i = 0; annotator && i < annotator->recording->cpus.count; i++)
		cf_pieces_release(&annotator->pieces[i]);
	free(annotator);
}

static struct cf_pieces *pieces_of(struct cf_annotator *annotator, const struct cf_history *history)
{
	return &annotator->pieces[history - annotator->recording->cpus.data];
}

void cf_annotator_focus(struct cf_annotator *annotator, const struct cf_history *history, u64 place)
{
	pieces_of(annotator, history)->focus = place;
}

void cf_annotator_release(struct cf_annotator *annotator, const struct cf_history *history)
{
	cf_pieces_release(pieces_of(annotator, history));
}

static struct cf_value sift(const struct cf_annotator *annotator, struct cf_value value)
{
	return annotator->is_certain && !cf_is_certain(value) ? (struct cf_value) {} : value;
}

static struct cf_datum read_register(const struct cf_annotator *annotator, size_t step,
				     unsigned int reg, unsigned int size)
{
	struct cf_value value = cf_replay_register(annotator->usage.replay, step, reg, size);

	value.bits &= cf_size_mask(size);
	return (struct cf_datum) { NULL, reg, size, sift(annotator, value) };
}

static struct cf_datum read_parameter(const struct cf_annotator *annotator, size_t step,
				      const struct cf_parameter *parameter)
{
	struct cf_datum datum = {}, top;

	if (parameter->passing == CF_PASSED_IN_REGISTER) {
		datum = read_register(annotator, step, parameter->where, parameter->type.size);
	} else if (parameter->passing == CF_PASSED_ON_STACK) {
		top = read_register(annotator, step, annotator->usage.convention->stack_pointer,
				    WORD);
		datum.size = parameter->type.size;
		if (top.value.grade)
			datum.value = cf_replay_memory(annotator->usage.replay, step,
						       top.value.bits + parameter->where,
						       datum.size);
		datum.value.grade = min_u64(datum.value.grade, top.value.grade);
		datum.value = sift(annotator, datum.value);
	}
	datum.parameter = parameter;
	return datum;
}

/* The step before which the registers are as they were when the CPU came to a flow */
static size_t find_arrival(const struct cf_replay *replay, const struct cf_history *history,
			   u64 place)
{
	size_t step = cf_replay_find(replay, history, place, 0);

	if (step != CF_NO_STEP)
		return cf_replay_step(replay, step).kind == CF_STEP_ENTER ?
		       cf_replay_next(replay, step) : step;

	/* It has left an address filter there, and has no step. */
	step = cf_replay_find(replay, history, place - 1, 0);
	while (step != CF_NO_STEP && cf_replay_step(replay, step).kind == CF_STEP_INSN &&
	       cf_replay_step(replay, step).place < place)
		step = cf_replay_next(replay, step);
	return step;
}

/* Returns NULL if the function's own code shows that the @prototype is another's. */
static const struct cf_prototype *add_arguments(struct cf_annotator *annotator, size_t step,
						const struct cf_prototype *prototype)
{
	struct cf_annotation *annotation = &annotator->annotation;
	struct cf_data *arguments = &annotation->arguments;
	struct cf_usage *usage = &annotator->usage;

	if (prototype && prototype->is_by_name &&
	    cf_reads_on_entry(usage, step, prototype->unused_registers))
		prototype = NULL;
	if (prototype && !prototype->is_clone) {
		vec_for_each(parameter, &prototype->parameters)
			arguments->data[arguments->count++] = read_parameter(annotator, step,
									     parameter);
		annotation->has_arguments = true;
		annotation->is_variadic = prototype->is_variadic;
		return prototype;
	}

	cf_find_arguments_read(usage, step);
	for (size_t i = 0; i < usage->convention->nr_arguments; i++) {
		u8 reg = usage->convention->arguments[i];

		if (usage->sizes[reg])
			arguments->data[arguments->count++] = read_register(annotator, step, reg,
									    usage->sizes[reg]);
	}
	annotation->has_arguments = arguments->count;
	return prototype;
}

/* Under an address filter, a function may return to its caller through an untraced thunk. */
static size_t find_caller(const struct cf_replay *replay, size_t at, const struct cf_line *line)
{
	struct cf_step step = cf_replay_step(replay, at);
	size_t next = cf_replay_next(replay, at);

	if (step.kind != CF_STEP_ENTER || !line->has_from || next == CF_NO_STEP)
		return at;
	return cf_replay_step(replay, next).address - line->from <= MAX_CALL_SIZE ? next : at;
}

static void add_result(struct cf_annotator *annotator, size_t step, const struct cf_line *line,
		       const struct cf_prototype *prototype)
{
	struct cf_annotation *annotation = &annotator->annotation;
	struct cf_usage *usage = &annotator->usage;
	unsigned int size = 0;

	if (!prototype || prototype->is_clone) {
		size = cf_result_size(usage, find_caller(usage->replay, step, line), line->place);
		if (!size)
			return;
	}
	annotation->has_result = true;
	annotation->result = prototype ? read_parameter(annotator, step, &prototype->result) :
			     read_register(annotator, step, usage->convention->result, size);
}

static int annotate_call(struct cf_annotator *annotator, struct cf_pieces *pieces,
			 const struct cf_line *line)
{
	const struct cf_replay **replay = &annotator->usage.replay;
	const struct cf_prototype *prototype;
	size_t step;

	/* A function jumps to its cold part with whatever is in the registers. */
	if ((!line->place && !line->return_place) ||
	    (line->function && strstr(line->function->name, ".cold")))
		return 0;
	prototype = cf_prototype_of(annotator->usage.types, line->function);

	if (line->place) {
		*replay = cf_piece_at(pieces, line->place, false);
		if (!*replay)
			return -1;
		step = find_arrival(*replay, pieces->history, line->place);
		if (step != CF_NO_STEP)
			prototype = add_arguments(annotator, step, prototype);
	}

	if (!line->return_place || (prototype && prototype->result.type.kind == CF_TYPE_VOID))
		return 0;
	*replay = cf_piece_at(pieces, line->return_place, true);
	if (!*replay)
		return -1;
	step = find_arrival(*replay, pieces->history, line->return_place);
	if (step != CF_NO_STEP)
		add_result(annotator, step, line, prototype);
	return 0;
}

static void add_if_known(struct cf_data *data, struct cf_datum datum)
{
	if (datum.value.grade)
		data->data[data->count++] = datum;
}

/* An instruction may write only a register's low bytes, and the rest may be unknown. */
static struct cf_datum read_widest(const struct cf_annotator *annotator, size_t step,
				   unsigned int reg)
{
	struct cf_datum datum = {};

	for (unsigned int size = WORD; size && !datum.value.grade; size /= 2)
		datum = read_register(annotator, step, reg, size);
	return datum;
}

static void add_accesses(struct cf_annotator *annotator, size_t step)
{
	struct cf_annotation *annotation = &annotator->annotation;
	struct cf_data_access accesses[CF_MAX_ACCESSES];
	size_t count = cf_replay_accesses(annotator->usage.replay, step, accesses);

	for (size_t i = 0; i < count; i++)
		annotation->accesses[i] = (struct cf_data_access) {
			accesses[i].is_store, sift(annotator, accesses[i].address),
			sift(annotator, accesses[i].size), sift(annotator, accesses[i].value),
		};
	annotation->nr_accesses = count;
}

static int annotate_insn(struct cf_annotator *annotator, struct cf_pieces *pieces, u64 place,
			 u64 address)
{
	const struct cf_replay *replay = cf_piece_at(pieces, place, false);
	struct cf_annotation *annotation = &annotator->annotation;
	struct cf_step step;
	size_t at, next;

	if (!replay)
		return -1;
	annotator->usage.replay = replay;
	at = cf_replay_find(replay, pieces->history, place, address);
	if (at == CF_NO_STEP)
		return 0;
	step = cf_replay_step(replay, at);
	if (!step.insn)
		return 0;

	next = step.kind == CF_STEP_INSN ? cf_replay_next(replay, at) : CF_NO_STEP;
	for (unsigned int reg = 0; reg < CF_NR_GENERAL_REGS; reg++) {
		if (step.insn->reads[reg])
			add_if_known(&annotation->reads,
				     read_register(annotator, at, reg, step.insn->reads[reg]));
		if (next != CF_NO_STEP && (step.insn->writes & BIT(reg)))
			add_if_known(&annotation->writes, read_widest(annotator, next, reg));
	}
	if (step.kind == CF_STEP_INSN)
		add_accesses(annotator, at);
	return 0;
}

const struct cf_annotation *cf_annotate(struct cf_annotator *annotator,
					const struct cf_history *history,
					const struct cf_line *line)
{
	struct cf_annotation *annotation = &annotator->annotation;
	struct cf_pieces *pieces = pieces_of(annotator, history);
	int err = 0;

	annotation->has_arguments = false;
	annotation->is_variadic = false;
	annotation->has_result = false;
	annotation->arguments.count = 0;
	annotation->reads.count = 0;
	annotation->writes.count = 0;
	annotation->nr_accesses = 0;

	if (line->kind == CF_LINE_CALL || line->kind == CF_LINE_OUTER)
		err = annotate_call(annotator, pieces, line);
	else if (line->place)
		err = annotate_insn(annotator, pieces, line->place,
				    line->kind == CF_LINE_BRANCH ? line->from :
				    line->kind == CF_LINE_INSN ? line->address : 0);
	return err || cf_check_memory() ? NULL : annotation;
}
