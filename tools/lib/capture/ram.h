/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's memory, for a capture that was read from a dump. No capture file has it. */
#ifndef CF_CAPTURE_RAM_H
#define CF_CAPTURE_RAM_H

#include "base/base.h"

struct cf_capture;

/**
 * struct cf_ram - a dump that stays open
 * @read: reads virtual memory as it is in the dump, and returns whether the dump has all of it
 * @is_constant: whether an address is in the kernel's own read-only data
 * @read_sequel: reads what the CPUs recorded between this recording and the dump, if anything.
 *	The capture gets no code. Returns 0, or -1 for want of memory.
 * @close: frees all of this
 * @is_recent: the recording is of the crash that the dump was taken for
 * @signature_mask: the bits of a kernel pointer that arm64's pointer authentication changes
 * @vmcoreinfo: the dump's
 */
struct cf_ram {
	bool (*read)(struct cf_ram *ram, u64 address, void *to, size_t size);
	bool (*is_constant)(struct cf_ram *ram, u64 address);
	int (*read_sequel)(struct cf_ram *ram, struct cf_capture *sequel);
	void (*close)(struct cf_ram *ram);
	bool is_recent;
	u64 signature_mask;
	const char *vmcoreinfo;
};

#endif
