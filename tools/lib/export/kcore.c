// SPDX-License-Identifier: GPL-2.0-or-later
#include <elf.h>
#include <sys/stat.h>

#include "export/parts.h"

/* OpenCSD reads ahead, and perf lets it run past a segment's end: near ones keep their distance. */
static const u8 padding[4096];

static size_t padding_after(const struct cf_code *code, const struct cf_code_range *range)
{
	u64 next = range == vec_last(&code->ranges) ? UINT64_MAX : range[1].address;

	return min_u64(next - cf_code_range_end(range), sizeof(padding));
}

static int write_kcore(const struct cf_capture *capture, FILE *file)
{
	const Elf64_Ehdr header = {
		.e_ident = {
			ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT,
		},
		.e_type = ET_CORE,
		.e_machine = capture->system.arch == CPUFLIGHT_ARCH_ARM64 ? EM_AARCH64 : EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = capture->code.ranges.count,
	};
	u64 offset = sizeof(header) + header.e_phnum * sizeof(Elf64_Phdr);

	if (capture->code.ranges.count >= PN_XNUM)
		return cf_fail("the code is in more pieces than perf's limit of %d", PN_XNUM - 1);

	fwrite(&header, sizeof(header), 1, file);
	vec_for_each(range, &capture->code.ranges) {
		const Elf64_Phdr segment = {
			.p_type = PT_LOAD,
			.p_flags = PF_R | PF_W | PF_X,
			.p_offset = offset,
			.p_vaddr = range->address,
			.p_filesz = range->bytes.count,
			.p_memsz = range->bytes.count,
		};

		fwrite(&segment, sizeof(segment), 1, file);
		offset += range->bytes.count + padding_after(&capture->code, range);
	}
	vec_for_each(range, &capture->code.ranges) {
		fwrite(range->bytes.data, 1, range->bytes.count, file);
		fwrite(padding, 1, padding_after(&capture->code, range), file);
	}
	return 0;
}

/*
 * On arm64, perf takes what is below _stext for a user's code, and modules may well be.
 * It stretches the symbol before each module over a page, so it is told of no modules.
 */
static int write_kallsyms(const struct cf_capture *capture, FILE *file)
{
	fprintf(file, "%016llx W _stext\n", capture->code.ranges.data[0].address);
	cf_export_symbols(capture, false, file);
	return 0;
}

/* perf wants the file, but only to check the modules that the data names, which are none. */
static int write_modules(const struct cf_capture *capture, FILE *file)
{
	return 0;
}

int cf_export_kcore_dir(const struct cf_capture *capture, int directory)
{
	static const struct {
		const char *name;
		int (*write)(const struct cf_capture *capture, FILE *file);
	} files[] = {
		{ "kcore_dir/kcore", write_kcore },
		{ "kcore_dir/kallsyms", write_kallsyms },
		{ "kcore_dir/modules", write_modules },
	};

	if (mkdirat(directory, "kcore_dir", 0700))
		return cf_fail("kcore_dir: %m");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		FILE *file = cf_export_create(directory, files[i].name);

		if (!file || cf_export_close(file, files[i].name, files[i].write(capture, file)))
			return -1;
	}
	return 0;
}
