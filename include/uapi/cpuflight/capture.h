/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The capture file: a header, then chunks, the last of them of type END.
 *
 * A chunk is a struct cpuflight_chunk, its payload, zeros up to a multiple of
 * eight bytes, and a __u64 that holds the length of all four, by which a reader
 * can walk backwards. Readers skip the types that they do not know.
 */
#ifndef _UAPI_CPUFLIGHT_CAPTURE_H
#define _UAPI_CPUFLIGHT_CAPTURE_H

#include <cpuflight/records.h>

/* The line end shows up a transfer in text mode. */
#define CPUFLIGHT_CAPTURE_MAGIC		"cpuflight\r\n\x1a"
#define CPUFLIGHT_CAPTURE_VERSION	1

struct cpuflight_capture_header {
	char magic[12];
	__u32 version;
};

/* A payload is an array of records. Longer arrays take several chunks, in order. */
enum cpuflight_chunk_type {
	CPUFLIGHT_CHUNK_END		= 1,	/* empty */
	CPUFLIGHT_CHUNK_SYSTEM		= 2,	/* one cpuflight_system */
	CPUFLIGHT_CHUNK_TRIGGER		= 3,	/* one cpuflight_trigger */
	CPUFLIGHT_CHUNK_STREAM		= 4,	/* one cpuflight_stream */
	CPUFLIGHT_CHUNK_TRACE		= 5,	/* bytes of stream @id, oldest first */
	CPUFLIGHT_CHUNK_CPU		= 6,	/* one cpuflight_cpu */
	CPUFLIGHT_CHUNK_SWITCHES	= 7,	/* cpuflight_switch of CPU @id */
	CPUFLIGHT_CHUNK_CHANGES		= 8,	/* cpuflight_change */
	CPUFLIGHT_CHUNK_CODE		= 9,	/* bytes at the address @first */
	CPUFLIGHT_CHUNK_SYMBOLS		= 10,	/* cpuflight_symbol */
	CPUFLIGHT_CHUNK_NAMES		= 11,	/* NUL-terminated strings */
	CPUFLIGHT_CHUNK_LOG		= 12,	/* the end of the kernel log, as text */
	CPUFLIGHT_CHUNK_NOTES		= 13,	/* one __u32 of CPUFLIGHT_NOTE_* */
	CPUFLIGHT_CHUNK_ATTIC		= 14,	/* bytes at the position @first */
	CPUFLIGHT_CHUNK_BUILDS		= 15,	/* cpuflight_build */
	CPUFLIGHT_CHUNK_AREAS		= 16,	/* cpuflight_area, all in one chunk */
	CPUFLIGHT_CHUNK_FORGOTTEN	= 17,	/* cpuflight_forgotten, all in one chunk */
	CPUFLIGHT_CHUNK_INCIDENTS	= 18,	/* cpuflight_trigger of each, the oldest first */
	CPUFLIGHT_CHUNK_ONSET		= 19,	/* one cpuflight_onset, after its stream's CPUs */
	CPUFLIGHT_CHUNK_ONSET_TRACE	= 20,	/* the bytes of the onset of stream @id */
	CPUFLIGHT_CHUNK_SLEEPERS	= 21,	/* cpuflight_sleeper */
	CPUFLIGHT_CHUNK_OBJECTS		= 22,	/* cpuflight_object of CPU @id */
	CPUFLIGHT_CHUNK_VARIABLES	= 23,	/* as SYMBOLS and NAMES, but of data */
	CPUFLIGHT_CHUNK_VARIABLE_NAMES	= 24,
	CPUFLIGHT_CHUNK_COUNTS		= 25,	/* cpuflight_counts of CPU @id */
};

/*
 * The chunks of those incidents come last before END. Each has its incident's number, from 1, in
 * the upper byte of its type. They share the code, the symbols and the builds that precede them.
 */
#define CPUFLIGHT_CHUNK_INCIDENT_SHIFT	8

#define CPUFLIGHT_CHUNK_ZSTD		(1U << 0)

/* The most that a payload holds, before and after compression. */
#define CPUFLIGHT_CHUNK_MAX		(1U << 20)

struct cpuflight_chunk {
	__u16 type;
	__u16 flags;
	__u32 id;
	__u64 first;		/* the first record's number; a log may have lost older ones */
	__u32 count;
	__u32 record_size;
	__u32 stored_size;
	__u32 crc;		/* zlib's CRC-32 of the fields above and the stored payload */
};

#define CPUFLIGHT_CHUNK_LENGTH(stored_size) \
	(sizeof(struct cpuflight_chunk) + (((stored_size) + 7UL) & ~7UL) + sizeof(__u64))

struct cpuflight_symbol {
	__u64 address;
	__u64 size;
	__u32 name;		/* offsets in NAMES */
	__u32 module;		/* of an empty string for the kernel itself */
};

/* The code was copied when nothing was keeping track of changes to it. */
#define CPUFLIGHT_NOTE_UNTRACKED_CODE	(1U << 0)
/* It has no trace, and is kept for the sake of recordings that have no code. */
#define CPUFLIGHT_NOTE_CODE_ONLY	(1U << 1)
/* Its CHANGES are pieced together from two logs, and no longer have the module's numbers. */
#define CPUFLIGHT_NOTE_RENUMBERED	(1U << 2)

#endif
