/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the object logs have to say about a crash, and about any address. */
#ifndef CF_OBJECTS_VERDICT_H
#define CF_OBJECTS_VERDICT_H

#include "objects/pointer.h"
#include "objects/stacks.h"
#include "stats/leads.h"

/* How the address came to be of interest */
enum cf_object_role {
	CF_OBJECT_ASKED,	/* the user gave it */
	CF_OBJECT_ACCESSED,	/* by the faulting instruction */
	CF_OBJECT_LOADED_FROM,	/* the bad pointer was */
	CF_OBJECT_FREED_AGAIN,	/* by the culprit's last call of the allocator */
};

struct cf_object_verdict {
	enum cf_object_role role;
	enum cf_object_state state;	/* CF_OBJECT_UNKNOWN if there is nothing to say */
	bool has_changed_hands;		/* the pointer may be left over from an earlier owner */
	struct cf_access access;
	u64 start, size;		/* of the object; 0 if not known */
	struct cf_object_history history;
};

/**
 * cf_judge_crash() - look in the object logs for the memory that a crash has to do with
 * @recording: the recording
 * @culprit: the CPU that crashed
 * @accesses: of its fault, if any
 * @suspects: the code at fault
 * @verdict: all zeros. The caller frees its history, after a failure too.
 *
 * Return: 0, or -1 if decoding fails, memory is lacking or too little of a trace has been read.
 */
int cf_judge_crash(const struct cf_recording *recording, const struct cf_history *culprit,
		   const struct cf_fault_accesses *accesses, const struct cf_suspects *suspects,
		   struct cf_object_verdict *verdict);

/**
 * cf_judge_address() - find all that the object logs have of an address
 * @recording: the recording
 * @address: a virtual address
 * @newest: so many events are shown
 * @verdict: as for cf_judge_crash()
 *
 * Return: as cf_judge_crash().
 */
int cf_judge_address(const struct cf_recording *recording, u64 address, u64 newest,
		     struct cf_object_verdict *verdict);

#endif
