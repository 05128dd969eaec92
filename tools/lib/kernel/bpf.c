// SPDX-License-Identifier: GPL-2.0-or-later
/* The names of the BPF programs that are loaded. */
#include "kernel/kernel.h"

#define MAX_PROGRAMS	65536

static int add_program(struct cf_dump *dump, struct cf_capture *capture, u64 ksym)
{
	const struct cpuflight_bpf *layout = &capture->system.bpf;
	char name[CF_MAX_NAME];
	u64 start, end;

	if (cf_dump_read(dump, ksym + layout->start, &start, sizeof(start)) ||
	    cf_dump_read(dump, ksym + layout->end, &end, sizeof(end)) ||
	    cf_dump_read_string(dump, ksym + layout->name, name, sizeof(name)))
		return -1;

	/* The others are trampolines, which are known by what they do. */
	if (!cf_starts_with(name, "bpf_prog_") || !cf_code_find(&capture->code, start))
		return 0;
	if (end <= start || end - start > CF_MAX_CODE)
		return cf_fail("that at 0x%llx ends at 0x%llx", start, end);
	return cf_symbols_add(&capture->symbols, start, end - start, name, "bpf");
}

/* Reads those before any damage. @head is bpf_kallsyms, or 0. */
int cf_bpf_read(struct cf_dump *dump, struct cf_capture *capture, u64 head)
{
	u64 node = head;

	if (!head || !capture->system.bpf.list)
		return 0;

	for (int count = 0; count <= MAX_PROGRAMS; count++) {
		if (cf_dump_read(dump, node, &node, sizeof(node)))
			return -1;
		if (node == head)
			return 0;
		if (add_program(dump, capture, node - capture->system.bpf.list))
			return -1;
	}
	return cf_fail("their list is broken, or past the limit of %d", MAX_PROGRAMS);
}
