// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Cuts a dump or a capture to every length, the file itself. What is then read
 * must be part of what the whole gave, with the rest marked as missing.
 */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"
#include "source/source.h"

static bool same_bytes(const void *a, const void *b, size_t size)
{
	return !size || !memcmp(a, b, size);
}

/* The pieces between holes come in order. The last is the whole one's end, or empty. */
static void check_trace(const struct cf_stream *part, const struct cf_bytes *whole)
{
	const u8 *at = whole->data, *end = at + whole->count;
	size_t from = 0, size;

	vec_for_each(hole, &part->holes) {
		size = *hole - from;
		at = memmem(at, end - at, part->trace.data + from, size);
		require(at);
		at += size;
		from = *hole + CF_HOLE_SIZE;
	}
	size = part->trace.count - from;
	require(part->holes.count ? size <= (size_t)(end - at) : size == whole->count);
	require(same_bytes(part->trace.data + from, end - size, size));
}

/* A log ends as the whole one does, and knows how much it has lost. */
#define is_end_of(part, lost, whole, whole_lost) \
	((part)->count <= (whole)->count && \
	 (lost) + (part)->count == (whole_lost) + (whole)->count && \
	 (!(part)->count || same_bytes((part)->data, vec_end(whole) - (part)->count, \
				       (part)->count * sizeof(*(part)->data))))

static void check_cpu(const struct cf_cpu *part, const struct cf_cpu *whole)
{
	require(whole && same_bytes(&part->desc, &whole->desc, sizeof(part->desc)));
	require((!part->switches.count && part->switches.lost) ||
		is_end_of(&part->switches, part->switches.lost, &whole->switches,
			  whole->switches.lost));
}

static void check_text(const struct cf_capture *part, const struct cf_capture *whole)
{
	vec_for_each(range, &part->code.ranges) {
		const struct cf_code_range *all = cf_code_find(&whole->code, range->address);

		require(all && cf_code_range_end(range) <= cf_code_range_end(all));
		require(same_bytes(range->bytes.data,
				   all->bytes.data + (range->address - all->address),
				   range->bytes.count));
	}
	vec_for_each(symbol, &part->symbols.list) {
		const struct cpuflight_symbol *known;

		if (cf_symbol_is_alias(&part->symbols, symbol))
			continue;
		known = cf_symbols_find(&whole->symbols, symbol->address);
		require(known && !strcmp(cf_symbols_text(&part->symbols, symbol->name),
					 cf_symbols_text(&whole->symbols, known->name)));
	}
	require(cf_changes_are_lost(&part->changes) ||
		is_end_of(&part->changes.list, part->changes.lost, &whole->changes.list,
			  whole->changes.lost));
}

static void check(const struct cf_capture *part, const struct cf_capture *whole)
{
	require(part->damaged);
	vec_for_each(stream, &part->streams) {
		const struct cf_stream *all = cf_capture_stream(whole, stream->desc.id);

		require(all);
		check_trace(stream, &all->trace);
	}
	vec_for_each(cpu, &part->cpus)
		check_cpu(cpu, cf_capture_cpu(whole, cpu->desc.cpu));
	check_text(part, whole);
}

int main(int argc, char **argv)
{
	struct cf_capture whole = {}, part = {};
	unsigned long readable = 0;
	struct stat status;

	require(argc == 2 && !stat(argv[1], &status));
	require(!cf_source_open(&whole, argv[1], NULL, false) && !whole.damaged);

	for (off_t length = status.st_size; length--;) {
		require(!truncate(argv[1], length));
		if (!cf_source_open(&part, argv[1], NULL, false)) {
			check(&part, &whole);
			readable++;
		}
		cf_capture_free(&part);
	}
	cf_capture_free(&whole);
	printf("%lu\n", readable);
	return 0;
}
