// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a command with an empty eBPF program on a kernel function's entry or exit. */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/bpf.h>
#include <linux/btf.h>

static char btf[32 << 20] __attribute__((aligned(8)));

/* Of what follows the type */
static size_t extra_size(const struct btf_type *type)
{
	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case BTF_KIND_DECL_TAG:
		return sizeof(uint32_t);
	case BTF_KIND_ARRAY:
		return sizeof(struct btf_array);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_DATASEC:
	case BTF_KIND_ENUM64:
		return sizeof(struct btf_member) * BTF_INFO_VLEN(type->info);
	case BTF_KIND_ENUM:
	case BTF_KIND_FUNC_PROTO:
		return sizeof(struct btf_param) * BTF_INFO_VLEN(type->info);
	default:
		return 0;
	}
}

static uint32_t find_function(const char *name)
{
	FILE *file = fopen("/sys/kernel/btf/vmlinux", "re");
	const struct btf_header *header = (void *)btf;
	const char *types, *names;

	if (!file || !fread(btf, 1, sizeof(btf), file))
		err(1, "reading the kernel's BTF");
	fclose(file);
	types = btf + header->hdr_len + header->type_off;
	names = btf + header->hdr_len + header->str_off;

	for (uint32_t at = 0, id = 1; at < header->type_len; id++) {
		const struct btf_type *type = (const void *)(types + at);

		if (BTF_INFO_KIND(type->info) == BTF_KIND_FUNC &&
		    !strcmp(names + type->name_off, name))
			return id;
		at += sizeof(*type) + extra_size(type);
	}
	errx(1, "the kernel has no %s()", name);
}

int main(int argc, char **argv)
{
	const struct bpf_insn code[] = { { BPF_ALU64 | BPF_MOV | BPF_K }, { BPF_JMP | BPF_EXIT } };
	static union bpf_attr load, attach;
	long link;

	if (argc < 4)
		errx(2, "usage: bpf-hook fentry|fexit FUNCTION COMMAND...");
	load.prog_type = BPF_PROG_TYPE_TRACING;
	load.expected_attach_type = strcmp(argv[1], "fexit") ? BPF_TRACE_FENTRY : BPF_TRACE_FEXIT;
	load.attach_btf_id = find_function(argv[2]);
	load.insns = (uintptr_t)code;
	load.insn_cnt = 2;
	load.license = (uintptr_t)"GPL";

	attach.raw_tracepoint.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	link = syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &attach, sizeof(attach));
	if (link < 0 || fcntl((int)link, F_SETFD, 0))
		err(1, "attaching");
	execvp(argv[3], argv + 3);
	err(1, "%s", argv[3]);
}
