// SPDX-License-Identifier: GPL-2.0-or-later
/* DWARF as a graph of types. A node's number is the address of its DIE in libdw's memory. */
#include <dwarf.h>

#include "debuginfo/subprogram.h"
#include "types/graph.h"

/* It is no DIE's address. */
#define DAMAGED_NODE	1

struct dwarf_graph {
	struct cf_graph graph;
	Dwarf *dwarf;
};

static bool find_die(const struct cf_graph *graph, u64 id, Dwarf_Die *die)
{
	return dwarf_die_addr_die(((const struct dwarf_graph *)graph)->dwarf, (void *)(uintptr_t)id,
				  die);
}

/* Or 0 */
static u64 number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? 0 : number;
}

static u64 type_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;

	if (!dwarf_attr_integrate(die, DW_AT_type, &attribute))
		return CF_VOID_NODE;
	return dwarf_formref_die(&attribute, &type) ? (uintptr_t)type.addr : DAMAGED_NODE;
}

static enum cf_node_kind kind_of(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		switch (number_of(die, DW_AT_encoding)) {
		case DW_ATE_boolean:
			return CF_NODE_BOOL;
		case DW_ATE_signed ... DW_ATE_unsigned_char:
			return CF_NODE_INTEGER;
		default:
			return CF_NODE_OTHER;
		}
	case DW_TAG_enumeration_type:
		return CF_NODE_ENUM;
	case DW_TAG_structure_type:
		return CF_NODE_STRUCT;
	case DW_TAG_union_type:
		return CF_NODE_UNION;
	case DW_TAG_pointer_type:
		return CF_NODE_POINTER;
	case DW_TAG_array_type:
		return CF_NODE_ARRAY;
	case DW_TAG_subprogram:
		return CF_NODE_FUNCTION;
	case DW_TAG_typedef:
		return CF_NODE_TYPEDEF;
	case DW_TAG_const_type:
		return CF_NODE_CONST;
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		return CF_NODE_QUALIFIER;
	default:
		return CF_NODE_OTHER;
	}
}

static struct cf_node dwarf_node(const struct cf_graph *graph, u64 id)
{
	Dwarf_Die die;
	u64 encoding;

	if (id == CF_VOID_NODE || !find_die(graph, id, &die))
		return (struct cf_node) { id ? CF_NODE_OTHER : CF_NODE_VOID, .name = "" };
	encoding = number_of(&die, DW_AT_encoding);
	return (struct cf_node) {
		.kind = kind_of(&die),
		.is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char,
		.is_incomplete = dwarf_hasattr(&die, DW_AT_declaration),
		.name = dwarf_diename(&die) ?: "",
		.size = number_of(&die, DW_AT_byte_size),
		.target = type_of(&die),
	};
}

/* Returns whether it is a child of any kind that we know. */
static bool read_child(Dwarf_Die *die, struct cf_child *child)
{
	*child = (struct cf_child) { dwarf_diename(die) ?: "", type_of(die) };
	switch (dwarf_tag(die)) {
	case DW_TAG_member:
		child->value = number_of(die, DW_AT_data_member_location);
		child->is_bit_field = dwarf_hasattr(die, DW_AT_bit_size);
		return true;
	case DW_TAG_enumerator:
		child->value = number_of(die, DW_AT_const_value);
		return true;
	case DW_TAG_formal_parameter:
		child->node = child->node ?: DAMAGED_NODE;
		return true;
	default:
		return dwarf_tag(die) == DW_TAG_unspecified_parameters;
	}
}

static int dwarf_children(const struct cf_graph *graph, u64 id, struct cf_children *children)
{
	struct cf_child child;
	Dwarf_Die die;
	int end = find_die(graph, id, &die) ? dwarf_child(&die, &die) : -1;

	for (; !end; end = dwarf_siblingof(&die, &die)) {
		if (read_child(&die, &child) && vec_append(children, &child, 1))
			return -1;
	}
	return end < 0 ? -1 : 0;
}

int cf_read_dwarf_prototype(struct cf_debuginfo *debuginfo, const struct cf_function *function,
			    struct cf_prototype *prototype)
{
	struct dwarf_graph graph = { { dwarf_node, dwarf_children } };
	Dwarf_Die die = cf_subprogram_of(debuginfo, function);
	Dwarf_Attribute attribute;

	/* The assembler describes its functions too, but knows nothing of their types. */
	if (!die.addr || !dwarf_hasattr_integrate(&die, DW_AT_prototyped))
		return -1;
	graph.dwarf = dwarf_cu_getdwarf(die.cu);
	/* Clang keeps the name of a function that it has changed, and says this of it. */
	prototype->is_clone |= number_of(&die, DW_AT_calling_convention) == DW_CC_nocall;

	/* A copy of an inline function may list its parameters in another order. */
	if (dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
	    !dwarf_formref_die(&attribute, &die))
		return -1;
	return cf_read_prototype(&graph.graph, (uintptr_t)die.addr, prototype);
}
