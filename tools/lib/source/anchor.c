// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the module's anchor in a kernel's memory, and reads what it leads to. */
#include <string.h>

#include "source/dump.h"

#define MAX_WARNINGS	10
#define MAX_BLANK	(4ULL * CPUFLIGHT_CHUNK_MAX)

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
	int found;

	cf_dump_begin_part(dump);
	found = cf_paging_walk(dump, dump->modules, CF_WRITABLE, check_page, anchor);
	if (!found && dump->truncated && !dump->paging.orphan.phys) {
		found = cf_find_orphan(dump);
		return found > 0 ? cf_anchor_find(dump, anchor) : found;
	}
	if (found <= 0)
		return found;
	if (!anchor->version || anchor->version > CPUFLIGHT_ANCHOR_VERSION)
		return cf_fail("anchor version %u needs a newer cpuflight", anchor->version);
	return 1;
}

/* Of the event that has taken the rings, or else of the live recording */
struct cf_sets cf_anchor_sets(const struct cpuflight_anchor *anchor, bool taken)
{
	if (taken)
		return (struct cf_sets) { anchor->taken, anchor->live, CPUFLIGHT_STATE_FROZEN };
	return (struct cf_sets) { anchor->live, anchor->live, anchor->state };
}

/* One that cannot be read is not blank: to pass over it would mix two recordings. */
static const struct cpuflight_set *set_with_stream(struct cf_dump *dump, const struct cf_sets *sets,
						   u32 id)
{
	struct cpuflight_stream desc;

	return cf_table_read_one(dump, &sets->first.streams, id, &desc) ||
	       desc.state != CPUFLIGHT_STREAM_UNUSED ? &sets->first : &sets->second;
}

const struct cpuflight_table *cf_anchor_rings(struct cf_dump *dump, const struct cf_sets *sets,
					      u32 stream)
{
	return &set_with_stream(dump, sets, stream)->rings;
}

static int read_stream(struct cf_dump *dump, const struct cf_sets *sets, u32 index,
		       struct cf_capture *capture)
{
	struct cpuflight_stream desc;

	if (cf_table_read_one(dump, &set_with_stream(dump, sets, index)->streams, index, &desc))
		return -1;
	if (desc.state == CPUFLIGHT_STREAM_UNUSED)
		return 0;
	if (desc.id != index)
		return cf_fail("damaged: it calls itself stream %u", desc.id);
	return cf_capture_add_stream(capture, &desc);
}

int cf_anchor_read_trace(struct cf_dump *dump, const struct cf_sets *sets,
			 struct cf_stream *stream)
{
	if (!cf_ring_read(dump, cf_anchor_rings(dump, sets, stream->desc.id), stream))
		return 0;
	if (stream->drained + stream->trace.count > CF_HOLE_SIZE) {
		cf_warn("part of the trace of stream %u is lost: %s", stream->desc.id, cf_error());
		return 0;
	}
	cf_warn("the trace of stream %u is lost: %s", stream->desc.id, cf_error());
	return cf_lose_trace(stream);
}

static int read_cpu(struct cf_dump *dump, const struct cf_sets *sets, u32 index,
		    struct cf_capture *capture)
{
	struct cpuflight_cpu desc;

	if (cf_table_read(dump, &sets->first.cpus, index, &desc, sizeof(desc), CF_MIN_CPU_SIZE) ||
	    (desc.protocol == CPUFLIGHT_PROTOCOL_NONE &&
	     cf_table_read(dump, &sets->second.cpus, index, &desc, sizeof(desc), CF_MIN_CPU_SIZE)))
		return -1;
	if (desc.protocol == CPUFLIGHT_PROTOCOL_NONE)
		return 0;
	if (desc.cpu != index || (desc.stream != index && !cf_is_framed(&desc)))
		return cf_fail("damaged: it claims to be CPU %u, with stream %u", desc.cpu,
			       desc.stream);
	return cf_capture_stream(capture, desc.stream) ? cf_capture_add_cpu(capture, &desc) : 0;
}

void cf_anchor_read_switches(struct cf_dump *dump, const struct cf_sets *sets, struct cf_cpu *cpu,
			     u64 newest)
{
	struct cpuflight_log log;

	/* They have been given up with the description of the system. */
	if (cpu->lost_switches)
		return;
	if (cf_table_read_one(dump, &sets->first.switches, cpu->desc.cpu, &log) ||
	    (!log.slots.count &&
	     cf_table_read_one(dump, &sets->second.switches, cpu->desc.cpu, &log)) ||
	    cf_table_read_vec(dump, &log, CF_MAX_SWITCHES, newest, &cpu->switches,
			      CF_MIN_SWITCH_SIZE, &cpu->lost_switches)) {
		cf_warn("going on without some context switches of CPU %u: %s", cpu->desc.cpu,
			cf_error());
		if (!cpu->switches.count)
			cf_lose_switches(cpu);
	}
}

/* A table whose count is damaged gives the same error thousands of times. */
static void read_each(struct cf_dump *dump, const struct cf_sets *sets, u32 count,
		      const char *what, struct cf_capture *capture, typeof(read_cpu) read)
{
	u32 failures = 0;

	cf_dump_begin_part(dump);
	for (u32 i = 0; i < min_u64(count, CF_MAX_CPUS); i++) {
		if (read(dump, sets, i, capture) && ++failures <= MAX_WARNINGS)
			cf_warn("going on without %s %u: %s", what, i, cf_error());
	}
	if (failures > MAX_WARNINGS)
		cf_warn("going on without %u more %ss", failures - MAX_WARNINGS, what);
	if (count > CF_MAX_CPUS)
		cf_warn("going on without the %ss past the limit of %d", what, CF_MAX_CPUS);
	capture->damaged |= failures > 0;
}

static int read_single(struct cf_dump *dump, const struct cpuflight_table *table, void *record,
		       size_t size, size_t least)
{
	if (cf_table_read(dump, table, 0, record, size, least))
		return -1;
	return cf_is_zeros(record, size) ? cf_fail("damaged: it is blank") : 0;
}

/* The trigger, and which streams and CPUs there are */
void cf_anchor_read_outline(struct cf_dump *dump, const struct cf_sets *sets,
			    struct cf_capture *capture)
{
	cf_dump_begin_part(dump);
	if (sets->state >= CPUFLIGHT_STATE_FROZEN &&
	    read_single(dump, &sets->first.trigger, &capture->trigger, sizeof(capture->trigger),
			CF_MIN_TRIGGER_SIZE)) {
		cf_warn("going on without what stopped the recording: %s", cf_error());
		cf_lose_trigger(capture);
	}
	/* A crash then may have gone unnoticed. */
	if (sets->state == CPUFLIGHT_STATE_STARTING || sets->state == CPUFLIGHT_STATE_STOPPING)
		capture->trigger = (struct cpuflight_trigger) {
			.cause = CPUFLIGHT_CAUSE_SHUTDOWN, .cpu = CF_UNKNOWN,
		};

	read_each(dump, sets, sets->first.streams.count, "stream", capture, read_stream);
	read_each(dump, sets, sets->first.cpus.count, "CPU", capture, read_cpu);
}

/* What goes with the kernel's code: which kernel it is, and how the code has changed. */
int cf_anchor_read_context(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			   struct cf_capture *capture)
{
	cf_dump_begin_part(dump);
	if (read_single(dump, &anchor->system, &capture->system, sizeof(capture->system),
			CF_MIN_SYSTEM_SIZE)) {
		cf_warn("going on without the description of the system: %s", cf_error());
		cf_lose_system(capture);
	}
	return cf_history_read(dump, anchor, capture);
}

struct inner_file {
	struct cf_dump *dump;
	u64 address, left;
	u64 blank;		/* bytes in a row that were zeros, or unreadable */
};

/* Zeros stand for a page that cannot be read. They will fail their chunk's checksum. */
static ssize_t read_inner_bytes(void *context, char *to, size_t size)
{
	struct inner_file *file = context;

	size = min_u64(min_u64(size, file->left), CF_PAGE_SIZE - file->address % CF_PAGE_SIZE);
	if (cf_dump_read(file->dump, file->address, to, size))
		memset(to, 0, size);

	/* Even among zeros a capture has a chunk's header every so often. */
	file->blank = cf_is_zeros(to, size) ? file->blank + size : 0;
	if (file->blank > MAX_BLANK)
		return 0;
	file->address += size;
	file->left -= size;
	return (ssize_t)size;
}

/* One that the module has made: the incident, or the copy of reserved RAM */
int cf_anchor_read_capture(struct cf_dump *dump, const struct cpuflight_table *table,
			   struct cf_capture *capture)
{
	struct inner_file bytes = {
		dump, table->address, (u64)table->count * table->record_size,
	};
	struct cpuflight_capture_header header;
	FILE *file;
	int err;

	file = fopencookie(&bytes, "r", (cookie_io_functions_t) { .read = read_inner_bytes });
	if (!file)
		return cf_no_memory();

	cf_dump_begin_part(dump);
	if (fread(&header, sizeof(header), 1, file) &&
	    !memcmp(header.magic, CPUFLIGHT_CAPTURE_MAGIC, sizeof(header.magic)))
		err = cf_capture_read(capture, &header, file, dump->allowance);
	else
		err = cf_fail("damaged: its beginning cannot be read");
	fclose(file);
	return err;
}
