// SPDX-License-Identifier: GPL-2.0-or-later
#include "types/btf.h"

#define INT_SIGNED	BIT(24)
#define INT_BOOL	BIT(26)
#define MEMBER_OFFSET	0xffffff	/* with the record's flag, a bit field's size is above */

/* A record's words. Its children follow any words that its kind adds. */
enum { NAME, INFO, SIZE_OR_TYPE, EXTRA };

enum kind {
	INT = 1, PTR, ARRAY, STRUCT, UNION, ENUM, FWD, TYPEDEF, VOLATILE, CONST, RESTRICT, FUNC,
	FUNC_PROTO, VAR, DATASEC, FLOAT, DECL_TAG, TYPE_TAG, ENUM64, NR_KINDS
};

static const struct {
	u8 node;
	u8 extra_words, child_words;
} kinds[NR_KINDS] = {
	[INT]		= { CF_NODE_INTEGER, 1 },
	[PTR]		= { CF_NODE_POINTER },
	[ARRAY]		= { CF_NODE_ARRAY, 3 },
	[STRUCT]	= { CF_NODE_STRUCT, 0, 3 },
	[UNION]		= { CF_NODE_UNION, 0, 3 },
	[ENUM]		= { CF_NODE_ENUM, 0, 2 },
	[FWD]		= { CF_NODE_STRUCT },
	[TYPEDEF]	= { CF_NODE_TYPEDEF },
	[VOLATILE]	= { CF_NODE_QUALIFIER },
	[CONST]		= { CF_NODE_CONST },
	[RESTRICT]	= { CF_NODE_QUALIFIER },
	[FUNC_PROTO]	= { CF_NODE_FUNCTION, 0, 2 },
	[VAR]		= { CF_NODE_OTHER, 1 },
	[DATASEC]	= { CF_NODE_OTHER, 0, 3 },
	[DECL_TAG]	= { CF_NODE_OTHER, 1 },
	[TYPE_TAG]	= { CF_NODE_QUALIFIER },
	[ENUM64]	= { CF_NODE_ENUM, 0, 3 },
};

static u32 kind_of(const u32 *record)
{
	return record[INFO] >> 24 & 0x7f;
}

static size_t nr_children(const u32 *record)
{
	return kinds[kind_of(record)].child_words ? record[INFO] & 0xffffff : 0;
}

static bool has_flag(const u32 *record)
{
	return record[INFO] >> 31;
}

static const char *string_at(const struct cf_btf *btf, u64 offset)
{
	if (btf->base && offset < btf->base->strings.size)
		return string_at(btf->base, offset);
	offset -= btf->base ? btf->base->strings.size : 0;
	return offset < btf->strings.size ? (const char *)btf->strings.data + offset : "";
}

static const u32 *record_of(const struct cf_btf *btf, u64 id)
{
	if (btf->base && id <= btf->base->records.count)
		return record_of(btf->base, id);
	id -= 1 + (btf->base ? btf->base->records.count : 0);
	return id < btf->records.count ? btf->records.data[id] : NULL;
}

static struct cf_node btf_node(const struct cf_graph *graph, u64 id)
{
	const struct cf_btf *btf = (const struct cf_btf *)graph;
	const u32 *record = record_of(btf, id);
	struct cf_node node;

	if (!record)
		return (struct cf_node) { id ? CF_NODE_OTHER : CF_NODE_VOID, .name = "" };
	node = (struct cf_node) { kinds[kind_of(record)].node };
	node.name = string_at(btf, record[NAME]);
	*(node.kind < CF_NODE_POINTER ? &node.size : &node.target) = record[SIZE_OR_TYPE];

	switch (kind_of(record)) {
	case INT:
		node.kind = record[EXTRA] & INT_BOOL ? CF_NODE_BOOL : CF_NODE_INTEGER;
		node.is_signed = record[EXTRA] & INT_SIGNED;
		break;
	case ARRAY:
		node.target = record[EXTRA];
		break;
	case ENUM:
	case ENUM64:
		node.is_signed = has_flag(record);
		break;
	case FWD:
		node.kind = has_flag(record) ? CF_NODE_UNION : CF_NODE_STRUCT;
		node.is_incomplete = true;
		break;
	default:
		break;
	}
	return node;
}

static struct cf_child read_child(const struct cf_btf *btf, const u32 *record, const u32 *words)
{
	struct cf_child child = { string_at(btf, words[0]) };
	u32 bit;

	switch (kind_of(record)) {
	case ENUM:
		child.value = (s32)words[1];
		break;
	case ENUM64:
		child.value = (u64)words[2] << 32 | words[1];
		break;
	case STRUCT:
	case UNION:
		bit = has_flag(record) ? words[2] & MEMBER_OFFSET : words[2];
		child.node = words[1];
		child.value = bit / 8;
		child.is_bit_field = bit != words[2] || bit % 8;
		break;
	default:
		child.node = words[1];
	}
	return child;
}

static int btf_children(const struct cf_graph *graph, u64 id, struct cf_children *children)
{
	const struct cf_btf *btf = (const struct cf_btf *)graph;
	const u32 *record = record_of(btf, id);

	for (size_t i = 0; record && i < nr_children(record); i++) {
		const u32 *words = record + EXTRA + i * kinds[kind_of(record)].child_words;
		struct cf_child child = read_child(btf, record, words);

		if (vec_append(children, &child, 1))
			return -1;
	}
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	const struct cf_btf_name *first = a, *second = b;

	return first->is_function - second->is_function ?:
	       strncmp(first->name, second->name, CF_MAX_NAME);
}

static int add_record(struct cf_btf *btf, const u32 *record)
{
	struct cf_btf_name name = { string_at(btf, record[NAME]), record[SIZE_OR_TYPE], true };

	if (vec_append(&btf->records, &record, 1))
		return -1;
	/* GCC calls it "long unsigned int". */
	btf->is_by_clang |= kind_of(record) == INT && !strcmp(name.name, "unsigned long");
	if (kind_of(record) == STRUCT) {
		name.node = btf->records.count + (btf->base ? btf->base->records.count : 0);
		name.is_function = false;
	} else if (kind_of(record) != FUNC) {
		return 0;
	}
	return *name.name ? vec_append(&btf->names, &name, 1) : 0;
}

/* Nothing can be found past a record of a newer kind, whose size we do not know. */
static int index_records(struct cf_btf *btf, const u32 *record, size_t words)
{
	while (words) {
		u32 kind = words < EXTRA ? 0 : kind_of(record);
		size_t length;

		if (kind >= NR_KINDS)
			return cf_fail("it has a type of the unknown kind %u", kind);
		length = kind ? EXTRA + kinds[kind].extra_words +
				nr_children(record) * kinds[kind].child_words : SIZE_MAX;
		if (length > words)
			return cf_fail("a type is damaged");
		if (add_record(btf, record))
			return -1;
		record += length;
		words -= length;
	}
	vec_sort(&btf->names, compare_names);
	return 0;
}

int cf_btf_parse(struct cf_btf *btf, size_t size)
{
	const struct cf_btf_header *header = (const struct cf_btf_header *)btf->bytes;
	u64 types, strings;

	btf->graph = (struct cf_graph) { btf_node, btf_children };
	if (size < sizeof(*header) || header->magic != CF_BTF_MAGIC ||
	    header->version != CF_BTF_VERSION)
		return cf_fail("its header is not that of BTF");
	types = (u64)header->size + header->types;
	strings = (u64)header->size + header->strings;
	if (types + header->types_size > size || strings + header->strings_size > size ||
	    (types | header->types_size) % sizeof(u32))
		return cf_fail("its header is damaged");
	if (header->strings_size && btf->bytes[strings + header->strings_size - 1])
		return cf_fail("its last name has no end");

	btf->strings = (struct cf_span) { btf->bytes + strings, header->strings_size };
	return index_records(btf, (const u32 *)(btf->bytes + types),
			     header->types_size / sizeof(u32));
}

void cf_btf_free(struct cf_btf *btf)
{
	free(btf->bytes);
	vec_free(&btf->records);
	vec_free(&btf->names);
	*btf = (struct cf_btf) {};
}

size_t cf_btf_find(const struct cf_btf *btf, const char *name, bool is_function,
		   const struct cf_btf_name **first)
{
	const struct cf_btf_name key = { name, .is_function = is_function }, *end;

	if (!btf->names.count)
		return 0;
	*first = bsearch(&key, btf->names.data, btf->names.count, sizeof(key), compare_names);
	if (!*first)
		return 0;
	while (*first > btf->names.data && !compare_names(*first - 1, &key))
		--*first;
	for (end = *first; end < vec_end(&btf->names) && !compare_names(end, &key);)
		end++;
	return end - *first;
}

bool cf_btf_member_offset(const struct cf_btf *btf, const char *tag, const char *member,
			  u64 *offset)
{
	const struct cf_btf_name *namesakes;
	size_t count = cf_btf_find(btf, tag, false, &namesakes);
	bool is_found = false;

	for (size_t i = 0; i < count; i++) {
		u64 found;

		if (!cf_find_member(&btf->graph, namesakes[i].node, member, &found))
			continue;
		if (is_found && found != *offset)
			return false;
		*offset = found;
		is_found = true;
	}
	return is_found;
}
