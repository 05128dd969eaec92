// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the module's anchor in a kernel's memory, and reads what it leads to. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <cpuflight/anchor.h>

#include "source/dump.h"

#define MAX_RECORD_SIZE	4096

static int check_page(struct cf_dump *dump, const struct cf_page *page, void *context)
{
	struct cpuflight_anchor *anchor = context;

	return !cf_dump_read_phys(dump, page->phys, anchor, sizeof(*anchor)) &&
	       !memcmp(anchor->magic, CPUFLIGHT_ANCHOR_MAGIC, sizeof(anchor->magic)) &&
	       anchor->self == page->address;
}

/* Returns 1 if it is found, and 0 if cpuflight.ko is not loaded. */
int cf_anchor_find(struct cf_dump *dump, struct cpuflight_anchor *anchor)
{
	int found = cf_paging_walk(dump, dump->modules, CF_WRITABLE, check_page, anchor);

	if (found <= 0)
		return found;
	if (anchor->version != CPUFLIGHT_ANCHOR_VERSION)
		return cf_fail("anchor version %u needs a newer cpuflight", anchor->version);
	return 1;
}

/* A dump filter may leave out pages of zeros, as much of a table can be. */
static int read_record(struct cf_dump *dump, const struct cpuflight_table *table, u64 index,
		       void *record, size_t size)
{
	if (index >= table->count || !table->record_size || table->record_size > MAX_RECORD_SIZE)
		return cf_fail("damaged: a table of the recording makes no sense");
	memset(record, 0, size);
	return cf_dump_read_sparse(dump, table->address + index * table->record_size, record,
				   min_u64(size, table->record_size));
}

#define read_one(dump, table, index, record) \
	read_record(dump, table, index, record, sizeof(*(record)))

static int read_log_records(struct cf_dump *dump, const struct cpuflight_log *log, u64 limit,
			    struct cf_vec *vec, size_t size, u64 *lost)
{
	u64 count = log->slots.count ? min_u64(log->written, log->slots.count - 1) : 0;
	u8 *to;

	if (count > limit)
		return cf_fail("damaged: a log is longer than the limit of %llu records", limit);
	to = cf_vec_grow(vec, size, count);
	if (!to)
		return -1;

	*lost = log->written - count;
	for (u64 n = *lost; n < log->written; n++, to += size) {
		if (read_record(dump, &log->slots, n % log->slots.count, to, size))
			return -1;
	}
	return 0;
}

#define read_log(dump, log, limit, vec, lost) \
	read_log_records(dump, log, limit, (struct cf_vec *)(vec), sizeof(*(vec)->at), lost)

static bool is_zeros(const u8 *bytes, size_t size)
{
	return !size || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
}

/* Reads the ring from its head round to its head, so that the oldest byte comes first. */
static int read_ring(struct cf_dump *dump, const struct cpuflight_ring *ring,
		     struct cf_stream *stream)
{
	u64 size = stream->desc.ring_size, head = ring->head, offset = 0;
	struct cpuflight_segment segment;
	u8 *trace;

	if (stream->desc.state == CPUFLIGHT_STREAM_TURNING)
		return cf_fail("the crash came while its ring was being made ready to go on");
	if (size > CF_MAX_TRACE || head >= size)
		return cf_fail("damaged: the ring's size or position makes no sense");
	trace = vec_grow(&stream->trace, size);
	if (!trace)
		return -1;

	for (u64 i = 0; offset < size; i++, offset += segment.size) {
		u64 before_head;

		if (read_one(dump, &ring->segments, i, &segment))
			return -1;
		if (segment.offset != offset || segment.size < CF_PAGE_SIZE ||
		    segment.size > size - offset)
			return cf_fail("damaged: the ring's pages do not add up");

		before_head = offset < head ? min_u64(segment.size, head - offset) : 0;
		if (before_head && cf_dump_read_sparse_phys(dump, segment.phys,
							    trace + size - head + offset,
							    before_head))
			return -1;
		if (before_head < segment.size &&
		    cf_dump_read_sparse_phys(dump, segment.phys + before_head,
					     trace + offset + before_head - head,
					     segment.size - before_head))
			return -1;
	}

	if (is_zeros(trace, size - head)) {
		memmove(trace, trace + size - head, head);
		stream->trace.count = head;
	}
	return 0;
}

static int read_stream(struct cf_dump *dump, const struct cpuflight_set *set, u32 index,
		       struct cf_capture *capture)
{
	struct cpuflight_stream desc;
	struct cpuflight_ring ring;

	if (read_one(dump, &set->streams, index, &desc))
		return -1;
	if (desc.state == CPUFLIGHT_STREAM_UNUSED)
		return 0;
	if (cf_capture_add_stream(capture, &desc))
		return -1;

	/* A damaged ring must not cost the others. */
	if (read_one(dump, &set->rings, index, &ring) ||
	    read_ring(dump, &ring, vec_last(&capture->streams))) {
		cf_warn("the trace of stream %u is lost: %s", desc.id, cf_error());
		vec_last(&capture->streams)->trace.count = 0;
	}
	return 0;
}

static int read_cpu(struct cf_dump *dump, const struct cpuflight_set *set, u32 index,
		    struct cf_capture *capture)
{
	struct cpuflight_cpu desc;
	struct cpuflight_log log;
	struct cf_cpu *cpu;

	if (read_one(dump, &set->cpus, index, &desc))
		return -1;
	if (desc.protocol == CPUFLIGHT_PROTOCOL_NONE || !cf_capture_stream(capture, desc.stream))
		return 0;
	if (cf_capture_add_cpu(capture, &desc))
		return -1;

	cpu = vec_last(&capture->cpus);
	return read_one(dump, &set->switches, index, &log) ?:
	       read_log(dump, &log, CF_MAX_SWITCHES, &cpu->switches, &cpu->lost_switches);
}

/* What goes with the kernel's code: which kernel it is, and how the code has changed. */
int cf_anchor_read_context(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			   struct cf_capture *capture)
{
	struct cf_changes *changes = &capture->changes;

	return read_one(dump, &anchor->system, 0, &capture->system) ?:
	       read_log(dump, &anchor->changes, CF_MAX_CHANGES, &changes->list, &changes->lost);
}

int cf_anchor_read_recording(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			     struct cf_capture *capture)
{
	const struct cpuflight_set *set = &anchor->live;

	if (set->streams.count > CF_MAX_CPUS || set->cpus.count > CF_MAX_CPUS)
		return cf_fail("the recording is past the limit of %d CPUs", CF_MAX_CPUS);
	if (anchor->state >= CPUFLIGHT_STATE_FROZEN &&
	    read_one(dump, &set->trigger, 0, &capture->trigger))
		return -1;

	for (u32 i = 0; i < set->streams.count; i++) {
		if (read_stream(dump, set, i, capture))
			return -1;
	}
	for (u32 i = 0; i < set->cpus.count; i++) {
		if (read_cpu(dump, set, i, capture))
			return -1;
	}
	return 0;
}

struct incident_file {
	struct cf_dump *dump;
	u64 address, left;
};

static ssize_t read_incident_bytes(void *context, char *to, size_t size)
{
	struct incident_file *file = context;

	size = min_u64(size, file->left);
	if (cf_dump_read_sparse(file->dump, file->address, to, size)) {
		errno = EFAULT;
		return -1;
	}
	file->address += size;
	file->left -= size;
	return (ssize_t)size;
}

/* The module keeps it as a snapshot. */
int cf_anchor_read_incident(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			    struct cf_capture *capture)
{
	const struct cpuflight_table *table = &anchor->incident;
	struct incident_file bytes = {
		dump, table->address, (u64)table->count * table->record_size,
	};
	struct cpuflight_capture_header header;
	FILE *file;
	int err;

	if (!table->count)
		return cf_fail("no incident had been kept when this kernel crashed");
	file = fopencookie(&bytes, "r", (cookie_io_functions_t) { .read = read_incident_bytes });
	if (!file)
		return cf_fail("out of memory");

	err = fread(&header, sizeof(header), 1, file) ? cf_capture_read(capture, &header, file) :
	      cf_fail("damaged: its memory cannot be read");
	fclose(file);
	return err ? cf_fail_in("the incident") : 0;
}
