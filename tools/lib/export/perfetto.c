// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A timeline in Perfetto's own format, which is a series of packets in Protocol Buffers. Each CPU
 * is a process, and has a sequence of packets with its own clock and its own interned names.
 * Packets are deflated in batches, and each batch becomes one packet of the file.
 *
 * A thread's track is not described as a thread, since that could belong to only one process.
 */
#include <zlib.h>

#include "export/intern.h"
#include "export/protobuf.h"
#include "export/timeline.h"

/* The numbers of fields and values, from protos/perfetto/trace in Perfetto's source */
enum { TRACE_PACKET = 1 };
enum {
	PACKET_CLOCK_SNAPSHOT	= 6,
	PACKET_TIMESTAMP	= 8,
	PACKET_SEQUENCE_ID	= 10,
	PACKET_TRACK_EVENT	= 11,
	PACKET_INTERNED_DATA	= 12,
	PACKET_SEQUENCE_FLAGS	= 13,
	PACKET_COMPRESSED	= 50,
	PACKET_CLOCK_ID		= 58,
	PACKET_DEFAULTS		= 59,
	PACKET_TRACK_DESCRIPTOR	= 60,
};

enum { SEQ_STATE_CLEARED = 1, SEQ_NEEDS_STATE = 2 };
enum { DEFAULTS_CLOCK_ID = 58 };
enum { SNAPSHOT_CLOCK = 1, SNAPSHOT_PRIMARY_CLOCK = 2 };
enum { CLOCK_ID = 1, CLOCK_TIMESTAMP = 2, CLOCK_IS_INCREMENTAL = 3 };
enum { BOOT_CLOCK = 6, SEQUENCE_CLOCK = 64 };
enum { INTERNED_EVENT_NAME = 2 };
enum { NAME_IID = 1, NAME_TEXT = 2 };
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_PARENT = 5, TRACK_COUNTER = 8 };
enum { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum { EVENT_TYPE = 9, EVENT_NAME_IID = 10, EVENT_TRACK = 11, EVENT_COUNTER_VALUE = 30 };
enum event_type { SLICE_BEGIN = 1, SLICE_END, INSTANT, COUNTER };

/* Perfetto wants a compressed packet to be below 512 KB. */
#define BATCH_SIZE	(256 << 10)
/* No packet has more fields, counting those within others. */
#define PACKET_FIELDS	16UL

/* A thread's track has its own number in its UUID. These bits set the other tracks apart. */
#define COUNTER_TRACK	BIT(32)
#define MARKS_TRACK	BIT(33)
#define UUID_CPU_SHIFT	34

struct sequence {
	struct cf_bytes batch, compressed;
	size_t packet;			/* where the open one starts */
	u64 ns;				/* by the sequence's clock */
	bool has_marks;
	struct cf_intern_table names, counters;
};

static u64 uuid_of(const struct cf_timeline_writer *writer, u64 track)
{
	return (writer->cpu + 1ULL) << UUID_CPU_SHIFT | track;
}

static int write_batch(struct cf_timeline_writer *writer)
{
	struct sequence *sequence = writer->state;
	struct cf_bytes *to = &sequence->compressed;
	uLongf size = compressBound(sequence->batch.count);
	size_t packet, bytes;

	to->count = 0;
	if (vec_reserve(to, size + PACKET_FIELDS * CF_PB_FIELD_SIZE))
		return -1;

	packet = cf_pb_open(to, TRACE_PACKET);
	bytes = cf_pb_open(to, PACKET_COMPRESSED);
	if (compress2(to->data + bytes, &size, sequence->batch.data, sequence->batch.count,
		      Z_BEST_SPEED) != Z_OK)
		return cf_no_memory();
	to->count += size;
	cf_pb_close(to, bytes);
	cf_pb_close(to, packet);

	sequence->batch.count = 0;
	return fwrite(to->data, to->count, 1, writer->out) == 1 ? 0 : cf_fail("%m");
}

/* Gives the batch, with room for the packet's fields and for @name. */
static struct cf_bytes *open_packet(struct cf_timeline_writer *writer, const char *name)
{
	struct sequence *sequence = writer->state;
	struct cf_bytes *to = &sequence->batch;

	if ((to->count >= BATCH_SIZE && write_batch(writer)) ||
	    vec_reserve(to, PACKET_FIELDS * CF_PB_FIELD_SIZE + strlen(name)))
		return NULL;
	sequence->packet = cf_pb_open(to, TRACE_PACKET);
	cf_pb_number(to, PACKET_SEQUENCE_ID, writer->cpu + 1ULL);
	return to;
}

/* And its last field, which starts at @field */
static int close_packet(struct sequence *sequence, size_t field)
{
	cf_pb_close(&sequence->batch, field);
	cf_pb_close(&sequence->batch, sequence->packet);
	return 0;
}

static void put_clock(struct cf_bytes *to, u32 id, u64 ns)
{
	size_t clock = cf_pb_open(to, SNAPSHOT_CLOCK);

	cf_pb_number(to, CLOCK_ID, id);
	cf_pb_number(to, CLOCK_TIMESTAMP, ns);
	if (id == SEQUENCE_CLOCK)
		cf_pb_number(to, CLOCK_IS_INCREMENTAL, true);
	cf_pb_close(to, clock);
}

/* The kernel log's clock stands for Perfetto's clock since boot. */
static int perfetto_begin_cpu(struct cf_timeline_writer *writer)
{
	struct cf_bytes *to;
	size_t field;

	writer->state = cf_alloc(1, sizeof(struct sequence));
	to = writer->state ? open_packet(writer, "") : NULL;
	if (!to)
		return -1;

	cf_pb_number(to, PACKET_SEQUENCE_FLAGS, SEQ_STATE_CLEARED);
	field = cf_pb_open(to, PACKET_DEFAULTS);
	cf_pb_number(to, DEFAULTS_CLOCK_ID, SEQUENCE_CLOCK);
	cf_pb_close(to, field);

	field = cf_pb_open(to, PACKET_CLOCK_SNAPSHOT);
	put_clock(to, BOOT_CLOCK, writer->log_ns);
	put_clock(to, SEQUENCE_CLOCK, 0);
	cf_pb_number(to, SNAPSHOT_PRIMARY_CLOCK, BOOT_CLOCK);
	return close_packet(writer->state, field);
}

static int perfetto_end_cpu(struct cf_timeline_writer *writer, int err)
{
	struct sequence *sequence = writer->state;

	if (!sequence)
		return err;

	err = err ?: write_batch(writer);
	vec_free(&sequence->batch);
	vec_free(&sequence->compressed);
	cf_intern_table_free(&sequence->names);
	cf_intern_table_free(&sequence->counters);
	free(sequence);
	return err;
}

/* @parent is a UUID, or 0. */
static int describe_track(struct cf_timeline_writer *writer, u64 track, u64 parent,
			  const char *name)
{
	struct cf_bytes *to = open_packet(writer, name);
	size_t descriptor, process;

	if (!to)
		return -1;

	descriptor = cf_pb_open(to, PACKET_TRACK_DESCRIPTOR);
	cf_pb_number(to, TRACK_UUID, uuid_of(writer, track));
	if (track == CF_CPU_TRACK) {
		process = cf_pb_open(to, TRACK_PROCESS);
		cf_pb_number(to, PROCESS_PID, writer->cpu + 1ULL);
		cf_pb_string(to, PROCESS_NAME, name);
		cf_pb_close(to, process);
	} else {
		cf_pb_string(to, TRACK_NAME, name);
	}
	if (parent)
		cf_pb_number(to, TRACK_PARENT, parent);
	if (track & COUNTER_TRACK)
		cf_pb_close(to, cf_pb_open(to, TRACK_COUNTER));
	return close_packet(writer->state, descriptor);
}

static int perfetto_name_track(struct cf_timeline_writer *writer, u32 track, const char *name)
{
	return describe_track(writer, track,
			      track == CF_CPU_TRACK ? 0 : uuid_of(writer, CF_CPU_TRACK), name);
}

/* The sequence's clock goes only forwards, and follows the edges. */
static void put_time(struct cf_timeline_writer *writer, u64 ns, bool is_edge)
{
	struct sequence *sequence = writer->state;

	if (is_edge) {
		cf_pb_number(&sequence->batch, PACKET_TIMESTAMP, ns - sequence->ns);
		sequence->ns = ns;
	} else {
		cf_pb_number(&sequence->batch, PACKET_TIMESTAMP, writer->log_ns + ns);
		cf_pb_number(&sequence->batch, PACKET_CLOCK_ID, BOOT_CLOCK);
	}
}

/* Gives the name's number, or 0 for want of memory. */
static u32 intern_name(struct sequence *sequence, const char *name)
{
	struct cf_bytes *to = &sequence->batch;
	size_t data, entry;
	bool is_new;
	u32 iid = cf_intern(&sequence->names, 0, name, &is_new);

	if (!is_new)
		return iid;

	data = cf_pb_open(to, PACKET_INTERNED_DATA);
	entry = cf_pb_open(to, INTERNED_EVENT_NAME);
	cf_pb_number(to, NAME_IID, iid);
	cf_pb_string(to, NAME_TEXT, name);
	cf_pb_close(to, entry);
	cf_pb_close(to, data);
	return iid;
}

/* The end of a slice has no @name, and a counter's sample has a @value instead. */
static int write_event(struct cf_timeline_writer *writer, enum event_type type, u64 track, u64 ns,
		       const char *name, u64 value)
{
	struct cf_bytes *to = open_packet(writer, name ?: "");
	u32 iid = to && name ? intern_name(writer->state, name) : 0;
	size_t event;

	if (!to || (name && !iid))
		return -1;

	cf_pb_number(to, PACKET_SEQUENCE_FLAGS, SEQ_NEEDS_STATE);
	put_time(writer, ns, type == SLICE_BEGIN || type == SLICE_END);
	event = cf_pb_open(to, PACKET_TRACK_EVENT);
	cf_pb_number(to, EVENT_TRACK, uuid_of(writer, track));
	cf_pb_number(to, EVENT_TYPE, type);
	if (name)
		cf_pb_number(to, EVENT_NAME_IID, iid);
	if (type == COUNTER)
		cf_pb_number(to, EVENT_COUNTER_VALUE, min_u64(value, INT64_MAX));
	return close_packet(writer->state, event);
}

static int perfetto_edge(struct cf_timeline_writer *writer, u32 track, u64 ns, const char *name,
			 bool begins)
{
	return write_event(writer, begins ? SLICE_BEGIN : SLICE_END, track, ns,
			   begins ? name : NULL, 0);
}

/* On a track that is outside all CPUs */
static int perfetto_mark(struct cf_timeline_writer *writer, u32 track, u64 ns, const char *name)
{
	struct sequence *sequence = writer->state;

	if (!sequence->has_marks && describe_track(writer, MARKS_TRACK, 0, "cpuflight"))
		return -1;
	sequence->has_marks = true;
	return write_event(writer, INSTANT, MARKS_TRACK, ns, name, 0);
}

static int perfetto_sample(struct cf_timeline_writer *writer, u32 track, u64 ns, const char *name,
			   u64 value)
{
	struct sequence *sequence = writer->state;
	bool is_new;
	u32 counter = cf_intern(&sequence->counters, track, name, &is_new);

	if (!counter)
		return -1;
	if (is_new && describe_track(writer, COUNTER_TRACK | counter, uuid_of(writer, track), name))
		return -1;
	return write_event(writer, COUNTER, COUNTER_TRACK | counter, ns, NULL, value);
}

const struct cf_timeline_format cf_timeline_perfetto = {
	.begin_cpu	= perfetto_begin_cpu,
	.end_cpu	= perfetto_end_cpu,
	.name_track	= perfetto_name_track,
	.edge		= perfetto_edge,
	.mark		= perfetto_mark,
	.sample		= perfetto_sample,
};
