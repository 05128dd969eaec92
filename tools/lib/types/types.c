// SPDX-License-Identifier: GPL-2.0-or-later
/* Decides which prototype is a function's. DWARF has it by address, but BTF only by name. */
#include <search.h>

#include "types/btf.h"

struct module {
	const char *name;
	struct cf_btf btf;
};

struct answer {
	const struct cf_function *function;
	bool is_known;
	struct cf_prototype prototype;
};

/* A function's name in the source is the start of its symbol's. */
struct stem {
	const char *module, *name;
	size_t length;
	bool is_shared;
};

struct cf_types {
	const struct cf_capture *capture;
	struct cf_debuginfo *debuginfo;
	void *answers, *modules;	/* for tsearch() */

	bool has_read_kernel;
	struct cf_btf kernel;
	DECLARE_VEC(stems, struct stem);	/* sorted, once they are needed */
};

static int compare_modules(const void *a, const void *b)
{
	return strcmp(((const struct module *)a)->name, ((const struct module *)b)->name);
}

static int compare_answers(const void *a, const void *b)
{
	const struct answer *first = a, *second = b;

	return compare_u64((uintptr_t)first->function, (uintptr_t)second->function);
}

static int compare_stems(const void *a, const void *b)
{
	const struct stem *first = a, *second = b;

	return compare_u64(first->length, second->length) ?:
	       memcmp(first->name, second->name, first->length) ?:
	       strcmp(first->module, second->module);
}

static void free_module(void *module)
{
	cf_btf_free(&((struct module *)module)->btf);
	free(module);
}

static void free_answer(void *answer)
{
	cf_prototype_free(&((struct answer *)answer)->prototype);
	free(answer);
}

struct cf_types *cf_types_new(const struct cf_functions *functions, struct cf_debuginfo *debuginfo)
{
	struct cf_types *types = cf_alloc(1, sizeof(*types));

	if (types) {
		types->capture = functions->versions->capture;
		types->debuginfo = debuginfo;
	}
	return types;
}

void cf_types_free(struct cf_types *types)
{
	if (!types)
		return;
	tdestroy(types->answers, free_answer);
	tdestroy(types->modules, free_module);
	cf_btf_free(&types->kernel);
	vec_free(&types->stems);
	free(types);
}

static const struct cf_btf *kernel_btf(struct cf_types *types)
{
	if (!types->has_read_kernel)
		cf_read_kernel_btf(types->capture, &types->kernel);
	types->has_read_kernel = true;
	return &types->kernel;
}

/* NULL only for want of memory */
static const struct cf_btf *module_btf(struct cf_types *types, const char *name)
{
	struct module **known = tfind(&(struct module) { name }, &types->modules, compare_modules);
	struct module *module = known ? *known : cf_alloc(1, sizeof(*module));

	if (known || !module)
		return module ? &module->btf : NULL;
	module->name = name;
	if (!tsearch(module, &types->modules, compare_modules)) {
		free(module);
		cf_note_no_memory();
		return NULL;
	}
	cf_read_module_btf(types->capture, kernel_btf(types), name, &module->btf);
	return &module->btf;
}

/* What the compiler has split off is no function of the source's. */
static bool is_fragment(const char *name)
{
	return strstr(name, ".cold") || strstr(name, ".part");
}

static struct stem stem_of(const char *module, const char *name)
{
	return (struct stem) { module, name, strcspn(name, ".") };
}

static int list_stems(struct cf_types *types)
{
	const struct cf_symbols *symbols = &types->capture->symbols;

	if (vec_reserve(&types->stems, symbols->list.count))
		return -1;
	vec_for_each(symbol, &symbols->list) {
		const char *name = cf_symbols_text(symbols, symbol->name);

		if (!is_fragment(name))
			types->stems.data[types->stems.count++] =
				stem_of(cf_symbols_text(symbols, symbol->module), name);
	}
	vec_sort(&types->stems, compare_stems);
	for (size_t i = 1; i < types->stems.count; i++) {
		struct stem *stem = &types->stems.data[i];

		if (!compare_stems(stem - 1, stem)) {
			stem[-1].is_shared = true;
			stem->is_shared = true;
		}
	}
	return 0;
}

/* Static functions may share a name, and BTF may then have the prototype of any one of them. */
static bool has_own_name(struct cf_types *types, const struct stem *key)
{
	const struct stem *stem;

	if (!types->stems.count && (list_stems(types) || !types->stems.count))
		return false;
	stem = bsearch(key, types->stems.data, types->stems.count, sizeof(*key), compare_stems);
	return stem && !stem->is_shared;
}

static int read_btf_prototype(struct cf_types *types, const struct cf_function *function,
			      struct cf_prototype *prototype)
{
	const struct stem stem = stem_of(function->module, function->name);
	const struct cf_btf_name *found;
	char name[CF_MAX_NAME + 1];
	const struct cf_btf *btf;

	/* The dump has the BTF of what is loaded now, which may be another build. */
	if (function->fate)
		return -1;
	btf = *function->module ? module_btf(types, function->module) : kernel_btf(types);
	snprintf(name, sizeof(name), "%.*s", (int)stem.length, stem.name);
	if (!btf || cf_btf_find(btf, name, true, &found) != 1 || !has_own_name(types, &stem))
		return -1;

	/* Clang drops a static function's unused parameters, and BTF need not show that. */
	prototype->is_clone |= btf->is_by_clang || types->kernel.is_by_clang;
	prototype->is_by_name = true;
	if (cf_read_prototype(&btf->graph, found->node, prototype))
		return -1;

	/* pahole gives every function in assembly the prototype void f(void). */
	return prototype->result.type.kind == CF_TYPE_VOID && !prototype->parameters.count &&
	       !prototype->is_clone ? -1 : 0;
}

static bool look_up(struct cf_types *types, const struct cf_function *function,
		    struct cf_prototype *prototype)
{
	bool is_clone = strchr(function->name, '.');

	if (is_fragment(function->name))
		return false;
	prototype->is_clone = is_clone;
	if (cf_read_dwarf_prototype(types->debuginfo, function, prototype)) {
		cf_prototype_free(prototype);
		prototype->is_clone = is_clone;
		if (read_btf_prototype(types, function, prototype))
			return false;
	}
	cf_place_parameters(prototype, types->capture->system.arch);
	return true;
}

const struct cf_prototype *cf_prototype_of(struct cf_types *types,
					   const struct cf_function *function)
{
	struct answer *answer, **known;

	if (!types || !function)
		return NULL;
	known = tfind(&(struct answer) { function }, &types->answers, compare_answers);
	if (known)
		return (*known)->is_known ? &(*known)->prototype : NULL;

	answer = cf_alloc(1, sizeof(*answer));
	if (!answer)
		return NULL;
	answer->function = function;
	answer->is_known = look_up(types, function, &answer->prototype);
	if (tsearch(answer, &types->answers, compare_answers))
		return answer->is_known ? &answer->prototype : NULL;
	free_answer(answer);
	cf_note_no_memory();
	return NULL;
}

bool cf_returns_pointer(struct cf_types *types, const struct cf_function *function)
{
	const struct cf_prototype *prototype = cf_prototype_of(types, function);

	return prototype && prototype->result.type.kind == CF_TYPE_POINTER;
}

bool cf_member_offset(struct cf_types *types, const char *tag, const char *member, u64 *offset)
{
	return types && cf_btf_member_offset(kernel_btf(types), tag, member, offset);
}
