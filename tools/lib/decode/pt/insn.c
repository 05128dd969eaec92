// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The length of an x86 instruction, and how it branches, after the SDM's opcode maps and the
 * specifications of APX and FRED. An opcode that they leave undefined is not guessed at.
 */
#include "decode/pt/insn.h"

#define MODRM_MOD(byte)	((byte) >> 6)
#define MODRM_REG(byte)	((byte) >> 3 & 7)
#define MODRM_RM(byte)	((byte) & 7)
#define MOD_REGISTER	3

#define REX_W		0x08
#define REX_R		0x44	/* with the bit that REX2 adds */
#define REX2_MAP_1	0x80

#define PREFIX_REX2	0xd5
#define PREFIX_REPNE	0xf2
#define PREFIX_REP	0xf3
#define OPCODE_JMPABS	0xa1

/*
 * What follows each opcode, by its two digits. A capital is the same after a ModRM byte.
 *
 *	.  nothing		m  ModRM		r  ModRM, always of a register
 *	b  a byte		w  a word		e  a word and a byte
 *	z  2 or 4 bytes		v  2, 4 or 8 bytes	a  an address
 *	j  a short distance	l  a long one		f  a far pointer
 *	t  ModRM, and for TEST a byte			u  the same with 2 or 4 bytes
 *	x  it is no instruction
 */
static const char one_byte[16][16 + 1] = {
	"mmmmbz..mmmmbz.x", "mmmmbz..mmmmbz..", "mmmmbzx.mmmmbzx.", "mmmmbzx.mmmmbzx.",
	"................", "................", "..mmxxxxzZbB....", "jjjjjjjjjjjjjjjj",
	"BZBBmmmmmmmmmmmm", "..........f.....", "aaaa....bz......", "bbbbbbbbvvvvvvvv",
	"BBw.mmBZe.w..b..", "mmmmbbx.mmmmmmmm", "jjjjbbbbllfj....", "x.xx..tu......mm",
};

static const char after_0f[16][16 + 1] = {
	"mmmmx.....x.xmxx", "mmmmmmmmmmmmmmmm", "rrrrxxxxmmmmmmmm", "......x.xxxxxxxx",
	"mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.mmxxmmmm",
	"llllllllllllllll", "mmmmmmmmmmmmmmmm", "...mBmxx...mBmmm", "mmmmmmmmmmBmmmmm",
	"mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm",
};

static const u8 not_in_64_bit[] = {
	0x06, 0x07, 0x0e, 0x16, 0x17, 0x1e, 0x1f, 0x27, 0x2f, 0x37, 0x3f, 0x60, 0x61, 0x82, 0x9a,
	0xce, 0xd4, 0xea,
};

struct reader {
	struct cf_span bytes;
	size_t size;		/* so far; it may pass the end of the bytes */
	bool is_64_bit;
	bool has_66, has_67;
	u8 repeat;
	u8 rex;
	bool is_recent;

	bool is_legacy;		/* and neither VEX nor EVEX */
	u8 map, opcode, modrm;
};

static char form_in(const char map[16][16 + 1], u8 opcode)
{
	return map[opcode >> 4][opcode & 0xf];
}

static u8 reader_peek(const struct reader *reader)
{
	return reader->size < reader->bytes.size ? reader->bytes.data[reader->size] : 0;
}

static u8 next_byte(struct reader *reader)
{
	u8 byte = reader_peek(reader);

	reader->size++;
	return byte;
}

/* Returns the first byte that is none. */
static u8 read_prefixes(struct reader *reader)
{
	for (;;) {
		u8 byte = next_byte(reader);

		switch (byte) {
		case 0x40 ... 0x4f:
			if (!reader->is_64_bit)
				return byte;
			reader->rex = byte & 0xf;
			continue;
		case 0x66:
			reader->has_66 = true;
			break;
		case 0x67:
			reader->has_67 = true;
			break;
		case PREFIX_REPNE:
		case PREFIX_REP:
			reader->repeat = byte;
			break;
		case 0x26: case 0x2e: case 0x36: case 0x3e: case 0x64: case 0x65: case 0xf0:
			break;
		default:
			return byte;
		}
		reader->rex = 0;
	}
}

/* APX's forms of the instructions that have no vectors */
static char promoted_form(u8 opcode)
{
	switch (opcode) {
	case 0x24: case 0x2c: case 0x6b: case 0x80: case 0x83: case 0xc0: case 0xc1:
		return 'B';
	case 0x69: case 0x81:
		return 'Z';
	case 0xf6: case 0xf7:
		return form_in(one_byte, opcode);
	default:
		return 'm';
	}
}

/* Each of these reads up to the opcode, and returns its letter. */
static char read_vector_opcode(struct reader *reader, u8 prefix)
{
	bool is_evex = prefix == 0x62;
	u8 first = next_byte(reader), second = prefix == 0xc5 ? 0 : next_byte(reader);

	reader->size += is_evex;
	reader->is_legacy = false;
	reader->map = prefix == 0xc5 ? 1 : first & (is_evex ? 0x07 : 0x1f);
	reader->opcode = next_byte(reader);
	reader->has_66 = reader->map == 4 && (second & 3) == 1;
	reader->rex = reader->map == 4 && (second & 0x80) ? REX_W : 0;
	reader->is_recent = reader->map > 3;

	switch (reader->map) {
	case 1:
		if (reader->opcode == 0x77)
			return is_evex ? 'x' : '.';
		if (form_in(after_0f, reader->opcode) == 'l')
			return 'x';
		return form_in(after_0f, reader->opcode) == 'B' ? 'B' : 'm';
	case 2: case 5: case 6:
		return 'm';
	case 3:
		return 'B';
	case 4:
		if (!is_evex)
			return 'x';
		return promoted_form(reader->opcode);
	case 7:		/* MSRs by number */
		return reader->opcode == 0xf6 || reader->opcode == 0xf8 ? 'Z' : 'x';
	default:
		return 'x';
	}
}

static char one_byte_form(const struct reader *reader)
{
	if (reader->is_64_bit && memchr(not_in_64_bit, reader->opcode, sizeof(not_in_64_bit)))
		return 'x';
	return form_in(one_byte, reader->opcode);
}

/* REX2 leaves the rows free that name no register, and JMPABS has taken one place there. */
static char read_rex2_opcode(struct reader *reader)
{
	unsigned int row;

	reader->rex = next_byte(reader);
	reader->map = !!(reader->rex & REX2_MAP_1);
	reader->opcode = next_byte(reader);
	reader->is_recent = true;
	row = reader->opcode >> 4;

	if (reader->map && (row == 0x3 || row == 0x8))
		return 'x';
	if (reader->map)
		return form_in(after_0f, reader->opcode);
	if (reader->opcode == OPCODE_JMPABS)
		return (reader->rex & REX_W) || reader->has_66 || reader->has_67 ? 'x' : 'a';
	if (row == 0x4 || row == 0x7 || row == 0xa || row == 0xe || reader->opcode == 0x62 ||
	    reader->opcode == 0xc4 || reader->opcode == 0xc5 || reader->opcode == PREFIX_REX2)
		return 'x';
	return one_byte_form(reader);
}

static char read_opcode(struct reader *reader)
{
	u8 byte = read_prefixes(reader);

	if ((byte == 0x62 || byte == 0xc4 || byte == 0xc5) &&
	    (reader->is_64_bit || MODRM_MOD(reader_peek(reader)) == MOD_REGISTER))
		return read_vector_opcode(reader, byte);
	if (byte == PREFIX_REX2 && reader->is_64_bit)
		return read_rex2_opcode(reader);

	reader->opcode = byte;
	if (byte != 0x0f)
		return one_byte_form(reader);

	reader->map = 1;
	reader->opcode = next_byte(reader);
	if (reader->opcode != 0x38 && reader->opcode != 0x3a)
		return form_in(after_0f, reader->opcode);

	reader->map = reader->opcode == 0x38 ? 2 : 3;
	reader->opcode = next_byte(reader);
	return reader->map == 2 ? 'm' : 'B';
}

static void read_modrm(struct reader *reader)
{
	bool is_16_bit = !reader->is_64_bit && reader->has_67;
	u8 modrm = next_byte(reader), base = MODRM_RM(modrm);

	reader->modrm = modrm;
	if (MODRM_MOD(modrm) == MOD_REGISTER)
		return;
	if (base == 4 && !is_16_bit)
		base = MODRM_RM(next_byte(reader));

	if (MODRM_MOD(modrm) == 1)
		reader->size += 1;
	else if (MODRM_MOD(modrm) == 2 || base == (is_16_bit ? 6 : 5))
		reader->size += is_16_bit ? 2 : 4;
}

static size_t immediate_size(const struct reader *reader, char form)
{
	size_t operand = reader->has_66 && !(reader->rex & REX_W) ? 2 : 4;
	bool is_test = MODRM_REG(reader->modrm) < 2;

	switch (form) {
	case 'b': case 'B': case 'j':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'l':
		return 4;
	case 'z': case 'Z':
		return operand;
	case 'v':
		return reader->rex & REX_W ? 8 : operand;
	case 'a':
		return (reader->is_64_bit ? 8 : 4) >> reader->has_67;
	case 'f':
		return operand + 2;
	case 't':
		return is_test;
	case 'u':
		return is_test * operand;
	default:
		return 0;
	}
}

/* These three return whether the instruction is known. */
static bool set_branch(struct cf_pt_insn *insn, enum cf_branch branch, unsigned int flags)
{
	insn->branch = branch;
	insn->flags |= flags;
	return true;
}

static bool classify_one_byte(const struct reader *reader, struct cf_pt_insn *insn)
{
	unsigned int extension = MODRM_REG(reader->modrm);

	switch (reader->opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return set_branch(insn, CF_BRANCH_CONDITIONAL, 0);
	case 0xe9: case 0xeb:
		return set_branch(insn, CF_BRANCH_JUMP, 0);
	case 0xe8:
		return set_branch(insn, CF_BRANCH_CALL, 0);
	case 0xc2: case 0xc3:
		return set_branch(insn, CF_BRANCH_RETURN, 0);
	case 0xcc:
		return set_branch(insn, CF_BRANCH_SYSTEM_CALL, CF_INSN_FAR | CF_INSN_TRAPS);
	case 0x9a: case 0xcd: case 0xf1:
		return set_branch(insn, CF_BRANCH_SYSTEM_CALL, CF_INSN_FAR);
	case 0xca: case 0xcb: case 0xcf:
		return set_branch(insn, CF_BRANCH_SYSTEM_RETURN, CF_INSN_FAR);
	case 0xea:
		return set_branch(insn, CF_BRANCH_INDIRECT_JUMP, CF_INSN_FAR);
	case OPCODE_JMPABS:	/* Its target is in the code, and in the trace as well. */
		return !reader->is_recent || set_branch(insn, CF_BRANCH_INDIRECT_JUMP, 0);
	case 0x8f:
		return !extension;
	case 0xff:
		if (extension == 2 || extension == 3)
			return extension == 2 ? set_branch(insn, CF_BRANCH_INDIRECT_CALL, 0) :
						set_branch(insn, CF_BRANCH_SYSTEM_CALL,
							   CF_INSN_FAR);
		if (extension == 4 || extension == 5)
			return set_branch(insn, CF_BRANCH_INDIRECT_JUMP,
					  extension == 5 ? CF_INSN_FAR : 0);
		return extension != 7;
	default:
		return true;
	}
}

static bool classify_0f_01(const struct reader *reader, struct cf_pt_insn *insn)
{
	switch (reader->modrm) {
	case 0xc1:		/* VMCALL */
		return set_branch(insn, CF_BRANCH_SYSTEM_CALL, CF_INSN_FAR);
	case 0xc2: case 0xc3:
		return set_branch(insn, CF_BRANCH_SYSTEM_CALL, CF_INSN_FAR | CF_INSN_ENTERS_GUEST);
	case 0xca:		/* CLAC, or with a prefix ERETS and ERETU */
		return !reader->repeat ||
		       set_branch(insn, CF_BRANCH_SYSTEM_RETURN, CF_INSN_FAR | CF_INSN_RECENT);
	case 0xec:		/* UIRET */
		return reader->repeat == PREFIX_REP &&
		       set_branch(insn, CF_BRANCH_SYSTEM_RETURN, CF_INSN_FAR | CF_INSN_RECENT);
	case 0xd2: case 0xd3: case 0xeb:
		return false;
	default:
		return true;
	}
}

static bool classify_0f(const struct reader *reader, struct cf_pt_insn *insn)
{
	switch (reader->opcode) {
	case 0x01:
		return classify_0f_01(reader, insn);
	case 0x05: case 0x34:
		return set_branch(insn, CF_BRANCH_SYSTEM_CALL, CF_INSN_FAR);
	case 0x07: case 0x35:
		return set_branch(insn, CF_BRANCH_SYSTEM_RETURN, CF_INSN_FAR);
	case 0x0b: case 0xb9: case 0xff:	/* UD2, UD1 and UD0 */
		return set_branch(insn, CF_BRANCH_NONE, CF_INSN_TRAPS);
	case 0x78:		/* With a prefix it is AMD's, and longer. */
		return !reader->repeat && !reader->has_66;
	case 0x22:
		if (MODRM_REG(reader->modrm) == 3 && !(reader->rex & REX_R))
			insn->flags |= CF_INSN_WRITES_CR3;
		return true;
	case 0x80 ... 0x8f:
		return set_branch(insn, CF_BRANCH_CONDITIONAL, 0);
	default:
		return true;
	}
}

static bool classify_insn(const struct reader *reader, struct cf_pt_insn *insn)
{
	if (!reader->is_legacy || reader->map > 1)
		return true;
	return reader->map ? classify_0f(reader, insn) : classify_one_byte(reader, insn);
}

enum cf_x86_verdict cf_x86_decode(struct cf_pt_insn *insn, u64 ip, struct cf_span bytes,
				  enum cf_x86_mode mode)
{
	struct reader reader = {
		.bytes = { bytes.data, min_u64(bytes.size, CF_X86_MAX_SIZE) },
		.is_64_bit = mode == CF_X86_64_BIT,
		.is_legacy = true,
	};
	char form = read_opcode(&reader);

	*insn = (struct cf_pt_insn) { ip };
	if (form == 'r')
		reader.modrm = next_byte(&reader);
	else if (form == 'm' || form == 'B' || form == 'Z' || form == 't' || form == 'u')
		read_modrm(&reader);
	reader.size += immediate_size(&reader, form);

	if (reader.size > reader.bytes.size)
		return bytes.size < CF_X86_MAX_SIZE ? CF_X86_CUT : CF_X86_UNKNOWN;

	/* Where a 16-bit branch leads depends on the segment, which the trace does not give. */
	if (form == 'x' || (mode != CF_X86_64_BIT && mode != CF_X86_32_BIT) ||
	    ((form == 'j' || form == 'l') && reader.has_66 && !reader.is_64_bit))
		return CF_X86_UNKNOWN;

	insn->size = reader.size;
	insn->flags = reader.is_recent ? CF_INSN_RECENT : 0;
	if (form == 'j')
		insn->distance = (bytes.data[reader.size - 1] ^ 0x80) - 0x80;
	else if (form == 'l')
		memcpy(&insn->distance, bytes.data + reader.size - 4, 4);
	return classify_insn(&reader, insn) ? CF_X86_KNOWN : CF_X86_UNKNOWN;
}
