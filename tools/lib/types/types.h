/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's types, from DWARF where there are files, and otherwise from the BTF in a dump.
 * Nothing is read until it is asked for. Names are bytes from a dump or a file: escape them.
 */
#ifndef CF_TYPES_TYPES_H
#define CF_TYPES_TYPES_H

#include "debuginfo/debuginfo.h"

/* A function with more has no prototype for us. */
#define CF_MAX_PARAMETERS	32

enum cf_type_kind {
	CF_TYPE_UNKNOWN,	/* or one that no general register holds */
	CF_TYPE_VOID,
	CF_TYPE_BOOL,
	CF_TYPE_INTEGER,
	CF_TYPE_ENUM,
	CF_TYPE_POINTER,
	CF_TYPE_AGGREGATE,	/* a struct or a union */
};

struct cf_enumerator {
	const char *name;
	u64 value;
};

struct cf_type {
	enum cf_type_kind kind;
	bool is_signed;
	bool is_unaligned;	/* an aggregate with a member that is off its natural boundary */
	u64 size;
	char *name;		/* as in C; NULL if that takes more than words and stars */
	DECLARE_VEC(enumerators, struct cf_enumerator);
};

/* Where a value is, at the function's first instruction or once it has returned */
enum cf_passing {
	CF_PASSED_OTHERWISE,	/* in several places, or nowhere that we are sure of */
	CF_PASSED_IN_REGISTER,
	CF_PASSED_ON_STACK,
};

struct cf_parameter {
	const char *name;	/* may be "" */
	struct cf_type type;
	enum cf_passing passing;
	u32 where;		/* the register's number, or the offset from the stack pointer */
};

struct cf_prototype {
	struct cf_parameter result;
	/* The compiler has changed it: no parameter is known, and it may return nothing. */
	bool is_clone;
	bool is_variadic;
	/* It is from BTF, which for a few functions has that of an inlined one of the same name. */
	bool is_by_name;
	u32 unused_registers;	/* a bit for each of those for arguments that surely holds none */
	DECLARE_VEC(parameters, struct cf_parameter);
};

/* How an architecture's functions are called. Registers are as in struct cpuflight_registers. */
struct cf_convention {
	u8 arguments[8];
	u8 nr_arguments;
	u8 result;
	u8 stack_pointer;
};

/* @arch is an enum cpuflight_arch. */
const struct cf_convention *cf_convention_of(u32 arch);

/**
 * cf_types_new() - prepare to find types
 * @functions: the capture's functions
 * @debuginfo: may be NULL. It must outlive the types.
 *
 * Context: All that follows is for one thread at a time.
 * Return: the types, or NULL for want of memory.
 */
struct cf_types *cf_types_new(const struct cf_functions *functions, struct cf_debuginfo *debuginfo);

/* @types may be NULL. */
void cf_types_free(struct cf_types *types);

/**
 * cf_prototype_of() - find a function's prototype
 * @types: may be NULL
 * @function: one of the capture's, or NULL
 *
 * Return: the prototype, which lasts as long as the types; or NULL if none is sure to be this
 * function's. Want of memory shows in cf_check_memory().
 */
const struct cf_prototype *cf_prototype_of(struct cf_types *types,
					   const struct cf_function *function);

/* Whether it is known to. The arguments are as above. */
bool cf_returns_pointer(struct cf_types *types, const struct cf_function *function);

/**
 * cf_member_offset() - find a member of one of the kernel's structs, by the dump's BTF
 * @types: may be NULL
 * @tag: the struct's name, such as "task_struct"
 * @member: its name, which may be that of one in a nameless struct or union inside
 * @offset: gets its offset in bytes
 *
 * Return: false if that is not known, if it is a bit field, or if structs of that name disagree.
 */
bool cf_member_offset(struct cf_types *types, const char *tag, const char *member, u64 *offset);

/* The name that an enum has for a value of its size, or NULL */
const char *cf_enumerator_name(const struct cf_type *type, u64 value);

#endif
