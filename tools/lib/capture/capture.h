/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording with all that it takes to read it, whichever source it came from. */
#ifndef CF_CAPTURE_CAPTURE_H
#define CF_CAPTURE_CAPTURE_H

#include <stdio.h>

#include <cpuflight/capture.h>

#include "base/spill.h"
#include "capture/code.h"
#include "capture/log.h"
#include "capture/ram.h"
#include "capture/symbols.h"

/* What we take from any source, at most */
#define CF_MAX_CPUS		8192
#define CF_MAX_TRACE		(4 * GIB)	/* in one stream */
#define CF_MAX_CHANGES		MIB
#define CF_MAX_AREAS		4096
#define CF_MAX_PINNED		(32 * MIB)
#define CF_MAX_TEXT_STORE	(64 * MIB + CF_MAX_PINNED)
#define CF_MAX_MODULES		16384
#define CF_MAX_INCIDENTS	255
#define CF_MAX_SLEEPERS		256
#define CF_MAX_LOG		(4 * MIB)

/* Compression and pointers let a small file stand for any amount. This much is believed. */
#define CF_ALLOWANCE_BASE	(32 * MIB)
#define CF_ALLOWANCE_RATIO	256

static inline u64 cf_allowance(u64 file_size)
{
	return CF_ALLOWANCE_BASE + CF_ALLOWANCE_RATIO * min_u64(file_size, BIT(54));
}

/* The sizes of the records that have grown since the first version. None may be shorter. */
#define CF_MIN_SYSTEM_SIZE	offsetof(struct cpuflight_system, flags)
#define CF_MIN_TRIGGER_SIZE	offsetof(struct cpuflight_trigger, reason)
#define CF_MIN_CPU_SIZE		(offsetof(struct cpuflight_cpu, settings) + 12 * sizeof(u64))
#define CF_MIN_CHANGE_SIZE	offsetof(struct cpuflight_change, since)

/* Stands in a trace for any number of lost bytes. No decoder reads across it. */
#define CF_HOLE_SIZE		4096
#define CF_FRAME_SIZE		16

/* The cause and the CPU of a trigger whose record is lost */
#define CF_UNKNOWN		UINT32_MAX

struct cf_stream {
	struct cpuflight_stream desc;
	struct cf_bytes trace;
	DECLARE_VEC(holes, u64);	/* their offsets in the trace */
	u64 streamed;			/* bytes that came before these, and have been passed on */
	bool is_tail_only;		/* @trace is only the end, */
	struct cf_bytes oldest;		/* and this is how it began */
	struct cf_onset *onset;		/* or NULL */
};

/* The trace from the start of a stall, as if it were all of a small ring that had stopped */
struct cf_onset {
	struct cpuflight_onset desc;
	struct cf_stream stream;
};

struct cf_cpu {
	struct cpuflight_cpu desc;
	union {
		struct cf_log logs[CPUFLIGHT_NR_LOG_KINDS];
		/* The same, in the order of the kinds */
		struct {
			DECLARE_LOG(switches, struct cpuflight_switch);
			DECLARE_LOG(objects, struct cpuflight_object);
			DECLARE_LOG(counts, struct cpuflight_counts);
		};
	};
};

struct cf_changes {
	DECLARE_VEC(list, struct cpuflight_change);
	u64 lost;			/* older ones, */
	DECLARE_VEC(areas, struct cpuflight_area);	/* and where they were, if that is known */
	DECLARE_VEC(forgotten, struct cpuflight_forgotten);	/* the same, closer, with times */
	bool is_pinned;			/* they are those that one incident needs, and no others */
};

/* How much of a source is wanted */
enum cf_purpose {
	CF_READ_RECORDING,		/* its last moments, and the list of its incidents */
	CF_READ_ALL,			/* and a way to read those later */
	CF_READ_LIST,			/* only the trigger and that list */
	CF_READ_INCIDENT,
};

struct cf_capture;

/* It takes each stream with its CPUs, once complete. The capture keeps only their records. */
struct cf_stream_sink {
	int (*take)(void *context, struct cf_capture *capture, struct cf_stream *stream);
	void *context;
};

struct cf_capture {
	u64 tail_budget;		/* set before it is read, for tails only: see tail-only.h */
	u64 incident_time;		/* likewise, to get the changes that this incident needs */
	enum cf_purpose purpose;	/* likewise */
	u32 incident;			/* likewise: which, from 1 */
	const struct cf_stream_sink *sink;	/* likewise; may be NULL */

	struct cpuflight_system system;
	struct cpuflight_trigger trigger;
	DECLARE_VEC(incidents, struct cpuflight_trigger);	/* the source's, the oldest first */
	bool is_chosen;			/* the recording is that of the one that was asked for */
	FILE *rest;			/* their chunks, if the source is a capture file, */
	u64 rest_offset;		/* which were here in that */
	DECLARE_VEC(streams, struct cf_stream);
	DECLARE_VEC(cpus, struct cf_cpu);
	struct cf_changes changes;
	struct cf_code code;
	struct cf_code text_store;	/* freed and patched code, by position */
	struct cf_symbols symbols;
	struct cf_symbols variables;	/* only a kernel with KALLSYMS_ALL names them */
	DECLARE_VEC(builds, struct cpuflight_build);
	struct cf_bytes log;
	DECLARE_VEC(sleepers, struct cpuflight_sleeper);
	u32 notes;			/* CPUFLIGHT_NOTE_* */
	bool damaged;			/* so if it has no code, that may be why */
	struct cf_spill spill;		/* of traces and logs */
	struct cf_ram *ram;		/* or NULL */
};

struct cf_cpu_set {
	bool has[CF_MAX_CPUS];
};

/* Whether it is one that freezes all CPUs, fatal or not */
static inline bool cf_is_crash(u32 cause)
{
	return cause == CPUFLIGHT_CAUSE_PANIC || cause == CPUFLIGHT_CAUSE_OOPS ||
	       (cause >= CPUFLIGHT_CAUSE_WARN && cause <= CPUFLIGHT_CAUSE_REQUEST) ||
	       (cause >= CPUFLIGHT_CAUSE_BUG && cause <= CPUFLIGHT_CAUSE_MESSAGE) ||
	       cause == CPUFLIGHT_CAUSE_ERROR;
}

/* The first version has no count, and does not say. Its oopses may have been fatal. */
static inline bool cf_is_incident(const struct cpuflight_trigger *trigger)
{
	if (trigger->count)
		return trigger->flags & CPUFLIGHT_TRIGGER_INCIDENT;
	return cf_is_crash(trigger->cause) && trigger->cause >= CPUFLIGHT_CAUSE_WARN;
}

static inline bool cf_is_framed(const struct cpuflight_cpu *desc)
{
	return desc->protocol != CPUFLIGHT_PROTOCOL_INTEL_PT &&
	       (desc->settings.etm.flags & CPUFLIGHT_ETM_FRAMED);
}

/* Whether only the code of some modules was traced */
static inline bool cf_is_filtered(const struct cf_capture *capture)
{
	return capture->system.flags & CPUFLIGHT_SYSTEM_FILTERED;
}

/*
 * Whether its timestamps say when traced code was entered. Intel PT's need periodic ones for that.
 * Arm writes one for each exception, but none for an entry through an address filter.
 */
static inline bool cf_times_entries(const struct cf_capture *capture, const struct cf_cpu *cpu)
{
	if (cpu->desc.protocol != CPUFLIGHT_PROTOCOL_INTEL_PT)
		return !cf_is_filtered(capture);
	return cpu->desc.timing > CPUFLIGHT_TIMING_COARSE;
}

/* Whether a stall lasted until the end of the recording, as far as the recorder knew */
static inline bool cf_onset_is_current(const struct cf_capture *capture,
				       const struct cpuflight_onset *onset)
{
	u64 end = capture->trigger.time ?: UINT64_MAX;

	return onset->kept && (!onset->ended || onset->ended > end);
}

/* How many hardware events were counted */
static inline int cf_nr_counters(const struct cf_capture *capture)
{
	int count = 0;

	while (count < CPUFLIGHT_MAX_COUNTERS && capture->system.counters[count][0])
		count++;
	return count;
}

static inline bool cf_is_kernel_address(u64 address)
{
	return address >> 63;
}

static inline bool cf_is_imported(const struct cf_capture *capture)
{
	return !capture->system.release[0];
}

static inline bool cf_in_recorder(const struct cf_capture *capture, u64 address)
{
	return address - capture->system.recorder_text < capture->system.recorder_text_size;
}

/**
 * cf_stream_free() - free a stream's trace and its onset, and keep its record
 * @stream: the stream
 */
void cf_stream_free(struct cf_stream *stream);

/**
 * cf_stream_add_onset() - give a stream an onset with no trace yet
 * @stream: the stream
 * @desc: the onset's record
 *
 * Return: 0, or -1 if it has one already or memory is lacking.
 */
int cf_stream_add_onset(struct cf_stream *stream, const struct cpuflight_onset *desc);

/**
 * cf_stream_drop_onset() - free a stream's onset, if it has one
 * @stream: the stream
 */
void cf_stream_drop_onset(struct cf_stream *stream);

/**
 * cf_cpu_free() - free a CPU's logs, and keep its record
 * @cpu: the CPU
 */
void cf_cpu_free(struct cf_cpu *cpu);

/**
 * cf_infer_last_thread() - take the last thread of a CPU that never stopped from its switches
 * @cpu: the CPU
 */
void cf_infer_last_thread(struct cf_cpu *cpu);

/**
 * cf_changes_free() - free a log of changes, and leave it empty
 * @changes: a log of changes to the code
 */
void cf_changes_free(struct cf_changes *changes);

/**
 * cf_capture_free() - free all of a capture, and leave it empty
 * @capture: the capture
 */
void cf_capture_free(struct cf_capture *capture);

/**
 * cf_capture_finish() - sort and check a capture, as each source must at its end
 * @capture: the capture
 *
 * Return: 0, or -1 if it has no CPU, its code overlaps, or memory is lacking.
 */
int cf_capture_finish(struct cf_capture *capture);

/**
 * cf_capture_stream() - find a stream
 * @capture: the capture
 * @id: its ID
 *
 * Return: the stream, or NULL.
 */
struct cf_stream *cf_capture_stream(const struct cf_capture *capture, u32 id);

/**
 * cf_capture_cpu() - find a CPU
 * @capture: the capture
 * @number: the kernel's number for it
 *
 * Return: the CPU, or NULL.
 */
struct cf_cpu *cf_capture_cpu(const struct cf_capture *capture, u32 number);

/**
 * cf_capture_add_stream() - add a stream with no trace yet
 * @capture: the capture
 * @desc: its record
 *
 * Return: 0, or -1 if its ID is taken or too high, or memory is lacking.
 */
int cf_capture_add_stream(struct cf_capture *capture, const struct cpuflight_stream *desc);

/**
 * cf_capture_add_cpu() - add a CPU with no logs yet
 * @capture: the capture
 * @desc: its record
 *
 * Return: 0, or -1 if its number or its trace is taken, it has no stream, or memory is lacking.
 */
int cf_capture_add_cpu(struct cf_capture *capture, const struct cpuflight_cpu *desc);

/**
 * cf_spill_trace() - let a stream's trace leave the heap, once all of it has been read
 * @capture: the capture
 * @stream: the stream
 */
void cf_spill_trace(struct cf_capture *capture, struct cf_stream *stream);

/**
 * cf_spill_logs() - let a CPU's logs leave the heap, once all of them have been read
 * @capture: the capture
 * @cpu: the CPU
 */
void cf_spill_logs(struct cf_capture *capture, struct cf_cpu *cpu);

/**
 * cf_pass_stream() - give a stream that is complete to the capture's sink, and free its bulk
 * @capture: one that has a sink
 * @stream: the stream
 *
 * Return: as the sink does.
 */
int cf_pass_stream(struct cf_capture *capture, struct cf_stream *stream);

enum cf_loss { CF_LOSS_UNRECORDED, CF_LOSS_DROPPED };

/**
 * cf_add_hole() - append what stands for lost bytes
 * @trace: the bytes so far
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_add_hole(struct cf_bytes *trace);

/**
 * cf_mark_trace_lost() - say that bytes are lost after those that a stream has so far
 * @stream: the stream
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_mark_trace_lost(struct cf_stream *stream);

/**
 * cf_mark_changes_lost() - empty a log of changes, so that no code is trusted
 * @changes: a log of changes to the code
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_mark_changes_lost(struct cf_changes *changes);

/**
 * cf_changes_are_lost() - test for cf_mark_changes_lost()
 * @changes: a log of changes to the code
 *
 * Return: whether the whole log is lost.
 */
bool cf_changes_are_lost(const struct cf_changes *changes);

/**
 * cf_knows_forgotten() - ask whether a log says where all of its dropped changes were
 * @changes: a log of changes to the code
 *
 * Return: whether its forgotten ranges account for them.
 */
bool cf_knows_forgotten(const struct cf_changes *changes);

/**
 * cf_mark_range_lost() - say that nothing is known of some code, at any time
 * @changes: a log of changes to the code
 * @address: where it begins
 * @end: where it ends
 * @why: which gap it becomes
 *
 * Return: 0, or -1 if there are too many changes or memory is lacking.
 */
int cf_mark_range_lost(struct cf_changes *changes, u64 address, u64 end, enum cf_loss why);

/**
 * cf_mark_forgotten_lost() - do the same for the changes that a later log has dropped
 * @changes: a log of changes to the code
 * @later: that log
 * @seen: so many of its changes are known already
 *
 * Return: as cf_mark_range_lost().
 */
int cf_mark_forgotten_lost(struct cf_changes *changes, const struct cf_changes *later, u64 seen);

/**
 * cf_is_untracked() - ask whether code may have been patched with no record
 * @capture: the capture
 *
 * Return: whether none of the code can be trusted for that reason.
 */
bool cf_is_untracked(const struct cf_capture *capture);

/**
 * cf_mark_trigger_lost() - say that the cause of the freeze is not known
 * @capture: the capture
 */
void cf_mark_trigger_lost(struct cf_capture *capture);

/**
 * cf_mark_system_lost() - say that the kernel's description is not known
 * @capture: the capture, with its CPUs. Their switches are lost too.
 */
void cf_mark_system_lost(struct cf_capture *capture);

/**
 * cf_find_hole() - find lost bytes, such as a page that the dump left out
 * @segment: some trace
 *
 * Return: how many bytes precede the first hole, or all of them.
 */
size_t cf_find_hole(struct cf_span segment);

/**
 * cf_capture_read() - read a capture file, with a warning of any damage
 * @capture: the capture
 * @header: which the caller has read, to see what kind of file it is
 * @file: the rest
 * @limit: payloads may add up to this, or to the file's allowance if that is less
 *
 * Return: 0, or -1 if it is too new, cannot be read or has no CPU left, or memory is lacking.
 */
int cf_capture_read(struct cf_capture *capture, const struct cpuflight_capture_header *header,
		    FILE *file, u64 limit);

/**
 * cf_capture_read_incident() - read one of the incidents in a capture file
 * @incident: gets it, without code or symbols. Its number is set.
 * @capture: the file's own recording, which was read for CF_READ_ALL or CF_READ_INCIDENT
 *
 * Return: as cf_capture_read().
 */
int cf_capture_read_incident(struct cf_capture *incident, const struct cf_capture *capture);

/**
 * cf_capture_write() - write a capture file, without seeking
 * @capture: the capture
 * @cpus: those to include
 * @file: an open file
 *
 * Return: 0, or -1 if writing fails or memory is lacking.
 */
int cf_capture_write(const struct cf_capture *capture, const struct cf_cpu_set *cpus, FILE *file);

#endif
