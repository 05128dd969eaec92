// SPDX-License-Identifier: GPL-2.0-or-later
#include <elf.h>

#include "gdb/frames.h"
#include "gdb/symbol-file.h"
#include "view/strings.h"

/* Between the symbols of one stretch */
#define MAX_SPACING	(4 * KIB)

/* The sections that have contents come first. One follows for each stretch of code or data. */
enum { SYMTAB = 1, STRTAB, DEBUG_FRAME, FIRST_STRETCH };

/* One string table has the names of both sections and symbols. It begins with these. */
static const char section_names[] = "\0.symtab\0.strtab\0.debug_frame\0.text\0.data";

struct file {
	const char *module;
	DECLARE_VEC(sections, Elf64_Shdr);
	DECLARE_VEC(symbols, Elf64_Sym);
	struct cf_bytes strings, frames;
	u64 code_end;
};

static u32 name_of(const char *section)
{
	return (const char *)memmem(section_names, sizeof(section_names), section,
				    strlen(section)) - section_names;
}

static int add_section(struct file *file, u64 address, bool is_code)
{
	const Elf64_Shdr section = {
		.sh_name = name_of(is_code ? ".text" : ".data"),
		.sh_type = SHT_NOBITS,
		.sh_flags = SHF_ALLOC | (is_code ? SHF_EXECINSTR : SHF_WRITE),
		.sh_addr = address,
		.sh_addralign = 1,
	};

	return vec_append(&file->sections, &section, 1);
}

static int add_symbol(struct file *file, const char *name, u64 address, u64 size, bool is_code)
{
	Elf64_Shdr *section = vec_last(&file->sections);
	const Elf64_Sym symbol = {
		.st_name = file->strings.count,
		.st_info = ELF64_ST_INFO(STB_GLOBAL, is_code ? STT_FUNC : STT_OBJECT),
		.st_shndx = file->sections.count - 1,
		.st_value = address,
		.st_size = size,
	};
	char text[CF_TEXT_SIZE];

	section->sh_size = address + size - section->sh_addr;
	if (is_code)
		file->code_end = address + size;
	cf_escape(text, name, SIZE_MAX);
	return vec_append(&file->strings, (u8 *)text, strlen(text) + 1) ?:
	       vec_append(&file->symbols, &symbol, 1);
}

/* A stretch ends where another module's symbols come between, since sections must not overlap. */
static int add_symbols(struct file *file, const struct cf_symbols *symbols, bool is_code)
{
	bool is_in_stretch = false;

	vec_for_each(symbol, &symbols->list) {
		const struct cpuflight_symbol *next = symbol + 1;
		u64 size = min_u64(symbol->size, UINT64_MAX - symbol->address);

		if (strcmp(cf_symbols_text(symbols, symbol->module), file->module) != 0 ||
		    (!is_code && !cf_is_kernel_address(symbol->address))) {
			is_in_stretch = false;
			continue;
		}
		if (!is_in_stretch && file->sections.count == SHN_LORESERVE - 1)
			break;
		while (next != vec_end(&symbols->list) && next->address == symbol->address &&
		       next - symbol < CF_MAX_NAME)
			next++;
		if (next != vec_end(&symbols->list))
			size = min_u64(size, next->address - symbol->address);

		if ((!is_in_stretch && add_section(file, symbol->address, is_code)) ||
		    add_symbol(file, cf_symbols_text(symbols, symbol->name), symbol->address, size,
			       is_code))
			return -1;
		is_in_stretch = cf_symbol_is_alias(symbols, symbol) ||
				(next != vec_end(&symbols->list) &&
				 next->address - symbol->address - size < MAX_SPACING);
	}
	return 0;
}

static int write_file(struct file *file, FILE *out, u32 arch, u64 start)
{
	Elf64_Shdr *sections = file->sections.data;
	const Elf64_Phdr segment = {
		PT_LOAD, PF_R | PF_X, .p_vaddr = start, .p_align = 1,
		.p_memsz = max_u64(file->code_end, start) - start,
	};
	const Elf64_Ehdr header = {
		{ ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		ET_EXEC, arch == CPUFLIGHT_ARCH_ARM64 ? EM_AARCH64 : EM_X86_64, EV_CURRENT,
		.e_phoff = sizeof(header), .e_shoff = sizeof(header) + sizeof(segment),
		.e_ehsize = sizeof(header), .e_phentsize = sizeof(segment), .e_phnum = 1,
		.e_shentsize = sizeof(*sections), .e_shnum = file->sections.count,
		.e_shstrndx = STRTAB,
	};
	const void *contents[] = {
		[SYMTAB] = file->symbols.data, file->strings.data, file->frames.data,
	};
	u64 offset = header.e_shoff + file->sections.count * sizeof(*sections);

	sections[SYMTAB] = (Elf64_Shdr) {
		name_of(".symtab"), SHT_SYMTAB, .sh_size = file->symbols.count * sizeof(Elf64_Sym),
		.sh_link = STRTAB, .sh_info = 1, .sh_entsize = sizeof(Elf64_Sym),
	};
	sections[STRTAB] = (Elf64_Shdr) {
		name_of(".strtab"), SHT_STRTAB, .sh_size = file->strings.count,
	};
	sections[DEBUG_FRAME] = (Elf64_Shdr) {
		name_of(".debug_frame"), SHT_PROGBITS, .sh_size = file->frames.count,
	};
	for (size_t i = SYMTAB; i < FIRST_STRETCH; offset += sections[i++].sh_size)
		sections[i].sh_offset = offset;

	fwrite(&header, sizeof(header), 1, out);
	fwrite(&segment, sizeof(segment), 1, out);
	fwrite(sections, sizeof(*sections), file->sections.count, out);
	for (size_t i = SYMTAB; i < FIRST_STRETCH; i++)
		fwrite(contents[i], 1, sections[i].sh_size, out);
	return ferror(out) | fclose(out) ? cf_fail("%m") : 0;
}

int cf_write_symbol_file(const char *path, const struct cf_functions *functions,
			 const char *module, u64 *start)
{
	const struct cf_capture *capture = functions->versions->capture;
	struct file file = { module };
	int err = -1;
	FILE *out;

	if (vec_grow(&file.sections, FIRST_STRETCH) && vec_grow(&file.symbols, 1))
		err = vec_append(&file.strings, (const u8 *)section_names, sizeof(section_names)) ?:
		      add_symbols(&file, &capture->symbols, true) ?:
		      add_symbols(&file, &capture->variables, false) ?:
		      cf_describe_frames(&file.frames, functions, module);
	if (!err) {
		if (!*start && file.sections.count > FIRST_STRETCH)
			*start = file.sections.data[FIRST_STRETCH].sh_addr;
		out = fopen(path, "we");
		err = out ? write_file(&file, out, capture->system.arch, *start) : cf_fail("%m");
	}
	free(file.sections.data);
	free(file.symbols.data);
	free(file.strings.data);
	free(file.frames.data);
	return err ? cf_fail_in("%s", path) : 0;
}
