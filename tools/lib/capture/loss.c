// SPDX-License-Identifier: GPL-2.0-or-later
/* What stands in for the parts of a recording that a damaged source has lost. */
#include <string.h>

#include "capture/capture.h"

/* More zeros than any hardware pads with */
#define MIN_HOLE_SIZE	2048

/* More than any log can have seen */
#define ALL_CHANGES	BIT(62)

/* Zeros, but for the last byte: else they could pass for padding, or begin an A-sync. */
int cf_add_hole(struct cf_bytes *trace)
{
	if (!vec_grow(trace, CF_HOLE_SIZE))
		return -1;
	*vec_last(trace) = 0xff;
	return 0;
}

/* Bytes are lost after those that the stream has so far. What follows will begin a frame. */
int cf_mark_trace_lost(struct cf_stream *stream)
{
	u64 offset = stream->trace.count - stream->trace.count % CF_FRAME_SIZE;

	if (stream->holes.count && *vec_last(&stream->holes) + CF_HOLE_SIZE == offset) {
		stream->trace.count = offset;
		return 0;
	}
	stream->trace.count = offset;
	return cf_add_hole(&stream->trace) ?: vec_append(&stream->holes, &offset, 1);
}

/* No code is trusted from before the oldest change that is kept, and this one is yet to come. */
int cf_mark_changes_lost(struct cf_changes *changes)
{
	const struct cpuflight_change change = { .time = CPUFLIGHT_CHANGE_UNDATED };

	changes->lost = ALL_CHANGES;
	changes->list.count = 0;
	return vec_append(&changes->list, &change, 1);
}

bool cf_changes_are_lost(const struct cf_changes *changes)
{
	return changes->lost >= ALL_CHANGES;
}

/* Whether its forgotten ranges account for all that it has lost. Damage may have taken more. */
bool cf_knows_forgotten(const struct cf_changes *changes)
{
	vec_for_each(range, &changes->forgotten) {
		if (range->changes >= changes->lost)
			return true;
	}
	return false;
}

int cf_mark_range_lost(struct cf_changes *changes, u64 address, u64 end, enum cf_loss why)
{
	struct cpuflight_change change = {
		.time = CPUFLIGHT_CHANGE_UNDATED,
		.kind = CPUFLIGHT_CHANGE_PATCHED,
		.since = why == CF_LOSS_DROPPED,
	};

	for (change.address = address; change.address < end; change.address += change.size) {
		change.size = min_u64(end - change.address, UINT32_MAX);
		if (changes->list.count >= 2 * CF_MAX_CHANGES)
			return cf_fail("damaged: too much code is said to have changed");
		if (vec_append(&changes->list, &change, 1))
			return -1;
	}
	return 0;
}

int cf_mark_forgotten_lost(struct cf_changes *changes, const struct cf_changes *later, u64 seen)
{
	vec_for_each(range, &later->forgotten) {
		if (range->changes > seen &&
		    cf_mark_range_lost(changes, range->address, range->end, CF_LOSS_DROPPED))
			return -1;
	}
	return 0;
}

bool cf_is_untracked(const struct cf_capture *capture)
{
	return (capture->notes & CPUFLIGHT_NOTE_UNTRACKED_CODE) ||
	       (capture->system.flags & CPUFLIGHT_SYSTEM_NO_FTRACE);
}

void cf_mark_trigger_lost(struct cf_capture *capture)
{
	capture->trigger = (struct cpuflight_trigger) { .cause = CF_UNKNOWN, .cpu = CF_UNKNOWN };
}

/* After the CPUs are added. Their switches cannot be placed without the probe's address. */
void cf_mark_system_lost(struct cf_capture *capture)
{
	/* Only an imported trace has no release and no recorder. */
	capture->system = (struct cpuflight_system) {
		.release = "(unknown)",
		.arch = CPUFLIGHT_ARCH_ARM64,
		.recorder_text = UINT64_MAX,
		.recorder_text_size = 1,
	};
	vec_for_each(cpu, &capture->cpus) {
		if (cpu->desc.protocol == CPUFLIGHT_PROTOCOL_INTEL_PT)
			capture->system.arch = CPUFLIGHT_ARCH_X86_64;
		cf_log_mark_lost(&cpu->logs[CPUFLIGHT_LOG_SWITCHES]);
	}
}

size_t cf_find_hole(struct cf_span segment)
{
	static const u8 zeros[MIN_HOLE_SIZE];
	const size_t stride = MIN_HOLE_SIZE / 2, probe = 16;
	const u8 *hole = NULL;

	/* The search is slow to set up, and a hole cannot miss all of these places. */
	for (size_t at = 0; at + probe <= segment.size; at += stride) {
		if (!memcmp(segment.data + at, zeros, probe)) {
			hole = memmem(segment.data, segment.size, zeros, sizeof(zeros));
			break;
		}
	}
	return hole ? (size_t)(hole - segment.data) : segment.size;
}
