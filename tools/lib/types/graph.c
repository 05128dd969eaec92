// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads prototypes and members from a graph of types. */
#include "types/graph.h"

#define MAX_CHAIN	32	/* of typedefs, qualifiers and pointers */
#define MAX_NESTING	16	/* of aggregates */
#define MAX_VISITS	4096	/* to members, in one search */

#define POINTER_SIZE	8
/* No register holds any of a larger aggregate, whatever is in it. */
#define MAX_IN_REGISTERS	16

/* A walk through an aggregate's members, and theirs */
struct walk {
	const struct cf_graph *graph;
	size_t visits;
};

/* Moves *@id past typedefs and qualifiers. */
static struct cf_node resolve(const struct cf_graph *graph, u64 *id)
{
	for (int i = 0; i < MAX_CHAIN; i++) {
		struct cf_node node = graph->node(graph, *id);

		if (node.kind == CF_NODE_POINTER)
			node.size = POINTER_SIZE;
		if (node.kind < CF_NODE_TYPEDEF)
			return node;
		*id = node.target;
	}
	return (struct cf_node) { CF_NODE_OTHER };
}

static bool is_aggregate(struct cf_node node)
{
	return node.kind == CF_NODE_STRUCT || node.kind == CF_NODE_UNION;
}

static bool is_scalar(struct cf_node node)
{
	return node.kind == CF_NODE_BOOL || node.kind == CF_NODE_INTEGER ||
	       node.kind == CF_NODE_ENUM || node.kind == CF_NODE_POINTER;
}

/* Of qualifiers, only a "const" that comes first is kept. */
static int spell(const struct cf_graph *graph, u64 id, char **name)
{
	static const char * const keywords[CF_NODE_TYPEDEF + 1] = {
		[CF_NODE_VOID] = "void", [CF_NODE_BOOL] = "", [CF_NODE_INTEGER] = "",
		[CF_NODE_ENUM] = "enum ", [CF_NODE_STRUCT] = "struct ", [CF_NODE_UNION] = "union ",
		[CF_NODE_TYPEDEF] = "",
	};
	struct cf_node node = graph->node(graph, id);
	char stars[MAX_CHAIN + 2] = " ";
	bool is_const = false;
	size_t count = 0;

	for (int i = 0; node.kind == CF_NODE_POINTER || node.kind > CF_NODE_TYPEDEF; i++) {
		if (i == MAX_CHAIN)
			return 0;
		if (node.kind == CF_NODE_POINTER)
			stars[++count] = '*';
		is_const = node.kind == CF_NODE_CONST || (is_const && node.kind != CF_NODE_POINTER);
		node = graph->node(graph, node.target);
	}
	if (!keywords[node.kind] || (!*node.name && node.kind != CF_NODE_VOID) ||
	    asprintf(name, "%s%s%.*s%s", is_const ? "const " : "", keywords[node.kind], CF_MAX_NAME,
		     node.name, count ? stars : "") >= 0)
		return 0;
	*name = NULL;
	return cf_no_memory();
}

/* Fails unless it is made of integers and pointers alone. */
static int check_members(struct walk *walk, u64 id, u64 offset, int depth, struct cf_type *type)
{
	struct cf_node node = resolve(walk->graph, &id);
	struct cf_children members = {};
	int err;

	if (is_scalar(node) && node.size) {
		type->is_unaligned |= offset % node.size != 0;
		return 0;
	}
	if (depth == MAX_NESTING || ++walk->visits > MAX_VISITS)
		return -1;
	if (node.kind == CF_NODE_ARRAY)
		return check_members(walk, node.target, offset, depth + 1, type);

	err = is_aggregate(node) ? walk->graph->children(walk->graph, id, &members) : -1;
	walk->visits += members.count;
	vec_for_each(member, &members) {
		if (!err && !member->is_bit_field)
			err = check_members(walk, member->node, offset + member->value, depth + 1,
					    type);
	}
	vec_free(&members);
	return err;
}

static int read_enumerators(const struct cf_graph *graph, u64 id, struct cf_type *type)
{
	struct cf_children children = {};
	int err = graph->children(graph, id, &children);

	vec_for_each(child, &children) {
		const struct cf_enumerator enumerator = { child->name, child->value };

		err = err ?: vec_append(&type->enumerators, &enumerator, 1);
	}
	vec_free(&children);
	return err;
}

static int read_type(const struct cf_graph *graph, u64 id, struct cf_type *type)
{
	static const enum cf_type_kind kinds[CF_NODE_TYPEDEF] = {
		[CF_NODE_VOID] = CF_TYPE_VOID, [CF_NODE_BOOL] = CF_TYPE_BOOL,
		[CF_NODE_INTEGER] = CF_TYPE_INTEGER, [CF_NODE_ENUM] = CF_TYPE_ENUM,
		[CF_NODE_STRUCT] = CF_TYPE_AGGREGATE, [CF_NODE_UNION] = CF_TYPE_AGGREGATE,
		[CF_NODE_POINTER] = CF_TYPE_POINTER,
	};
	struct walk walk = { graph };
	struct cf_node node;

	if (spell(graph, id, &type->name))
		return -1;
	node = resolve(graph, &id);
	if (node.is_incomplete || (is_scalar(node) && !node.size) ||
	    (is_aggregate(node) && node.size <= MAX_IN_REGISTERS &&
	     check_members(&walk, id, 0, 0, type)))
		return 0;

	type->kind = kinds[node.kind];
	type->size = node.size;
	type->is_signed = node.is_signed;
	return node.kind == CF_NODE_ENUM ? read_enumerators(graph, id, type) : 0;
}

static int add_parameter(const struct cf_graph *graph, const struct cf_child *child,
			 struct cf_prototype *prototype)
{
	struct cf_parameter *parameter;

	if (prototype->is_variadic || prototype->parameters.count == CF_MAX_PARAMETERS)
		return -1;
	if (child->node == CF_VOID_NODE) {
		prototype->is_variadic = true;
		return 0;
	}
	parameter = vec_grow(&prototype->parameters, 1);
	if (!parameter)
		return -1;
	parameter->name = child->name;
	return read_type(graph, child->node, &parameter->type);
}

int cf_read_prototype(const struct cf_graph *graph, u64 function, struct cf_prototype *prototype)
{
	struct cf_node node = graph->node(graph, function);
	struct cf_children children = {};
	int err;

	if (node.kind != CF_NODE_FUNCTION)
		return -1;
	prototype->result.name = "";
	err = read_type(graph, node.target, &prototype->result.type);
	if (!err && !prototype->is_clone)
		err = graph->children(graph, function, &children);
	vec_for_each(child, &children)
		err = err ?: add_parameter(graph, child, prototype);
	vec_free(&children);
	return err;
}

static void free_type(struct cf_type *type)
{
	free(type->name);
	vec_free(&type->enumerators);
}

void cf_prototype_free(struct cf_prototype *prototype)
{
	free_type(&prototype->result.type);
	vec_for_each(parameter, &prototype->parameters)
		free_type(&parameter->type);
	vec_free(&prototype->parameters);
	*prototype = (struct cf_prototype) {};
}

static bool find_member(struct walk *walk, u64 id, const char *name, int depth, u64 *offset)
{
	struct cf_children members = {};
	bool is_found = false;

	if (depth == MAX_NESTING || walk->visits > MAX_VISITS ||
	    !is_aggregate(resolve(walk->graph, &id)))
		return false;
	if (walk->graph->children(walk->graph, id, &members))
		members.count = 0;
	walk->visits += members.count;

	vec_for_each(member, &members) {
		u64 inner = 0;

		is_found = *member->name ? !strcmp(member->name, name) && !member->is_bit_field :
			   find_member(walk, member->node, name, depth + 1, &inner);
		if (is_found) {
			*offset = member->value + inner;
			break;
		}
	}
	vec_free(&members);
	return is_found;
}

bool cf_find_member(const struct cf_graph *graph, u64 aggregate, const char *name, u64 *offset)
{
	return find_member(&(struct walk) { graph }, aggregate, name, 0, offset);
}

const char *cf_enumerator_name(const struct cf_type *type, u64 value)
{
	u64 mask = type->size < sizeof(u64) ? BIT(8 * type->size) - 1 : UINT64_MAX;

	vec_for_each(enumerator, &type->enumerators) {
		if (!((enumerator->value ^ value) & mask) && *enumerator->name)
			return enumerator->name;
	}
	return NULL;
}
