// SPDX-License-Identifier: GPL-2.0-only
/* The coming and going of code: modules, BPF programs, trampolines and kprobes' pages. */
#include <linux/bpf.h>
#include <linux/elf.h>
#include <linux/filter.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#include "text/text.h"

#define NOTE_BUILD_ID	3

static void hook_ksymbol(const struct cf_call *call)
{
	const struct cf_args_perf_event_ksymbol *args = call->args;
	const void *code = (void *)args->address;
	u32 size = args->size;

	if (args->type == PERF_RECORD_KSYMBOL_TYPE_BPF) {
		const struct bpf_ksym *symbol =
			(void *)args->name - offsetof(struct bpf_ksym, name);

		/* A program loses its symbol while it may still be running. */
		if (symbol->prog)
			return;
		/* A trampoline is said to fill a page, though it may share one. */
		size = symbol->end - symbol->start;
	}

	if (args->unregister)
		cf_text_log_free(code, size, 0, NULL);
	else
		cf_text_log_load(code, size);
}

static void hook_bpf_jit_free(const struct cf_call *call)
{
	const struct cf_args_bpf_jit_free *args = call->args;
	const struct bpf_prog *program = args->program;
	struct cf_symbols names = { .build.module = "bpf", .function = program->aux->ksym.name };

	/* A classic filter, such as seccomp's, has no symbol. */
	if (!*names.function)
		names.function = bpf_prog_was_classic(program) ? "bpf_classic_filter" : "bpf_prog";
	if (program->jited)
		cf_text_log_free(program->bpf_func, program->jited_len, 0, &names);
}

struct cf_hook cf_load_hooks[] = {
	CF_HOOK(perf_event_ksymbol, hook_ksymbol),
	CF_HOOK(bpf_jit_free, hook_bpf_jit_free),
	{}
};

/* Few kernels keep a module's build ID, but its note is among the constants and their red zones. */
static noinline __no_sanitize_address const void *module_find_build_id(const struct module *mod,
								       u32 size)
{
	const void *start = mod->CF_MODULE_RODATA, *end = start + mod->CF_MODULE_RODATA_SIZE;
	const u32 *note;

	if (start == cf_module_text(mod))
		start += cf_module_text_size(mod);
	for (note = start; (const void *)&note[4] + size <= end; note++) {
		if (note[0] == sizeof("GNU") && note[1] == size && note[2] == NOTE_BUILD_ID &&
		    note[3] == ('G' | 'N' << 8 | 'U' << 16))
			return &note[4];
	}
	return NULL;
}

static int text_module_notify(struct notifier_block *nb, unsigned long state, void *data)
{
	const struct module *mod = data;
	struct cf_symbols names = {};
	const void *id;

	if (state == MODULE_STATE_COMING) {
		cf_text_log_load(cf_module_text(mod), cf_module_text_size(mod));
		cf_text_log_load(cf_module_init(mod), cf_module_init_size(mod));
		return NOTIFY_OK;
	}

	/* Only the thread that calls us changes it. Until we return, it has the init symbols. */
	names.table = rcu_dereference_protected(mod->kallsyms, true);
	strscpy(names.build.module, mod->name, sizeof(names.build.module));
	id = module_find_build_id(mod, sizeof(names.build.id));
	if (id)
		memcpy(names.build.id, id, sizeof(names.build.id));

	cf_text_log_free(cf_module_init(mod), cf_module_init_size(mod), 0, &names);
	if (state == MODULE_STATE_GOING)
		cf_text_log_free(cf_module_text(mod), cf_module_text_size(mod),
				 CPUFLIGHT_CHANGE_UNLOADED, &names);
	return NOTIFY_OK;
}

/* After the notifiers that patch a new module */
static struct notifier_block module_notifier = { .notifier_call = text_module_notify,
						 .priority = -1 };

/**
 * cf_load_events_init() - follow the coming and going of modules and generated code
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_load_events_init(void)
{
	int err = cf_text_hooks_arm(cf_load_hooks);

	if (!err)
		register_module_notifier(&module_notifier);
	return err;
}

/**
 * cf_load_events_exit() - undo cf_load_events_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_load_events_exit(void)
{
	unregister_module_notifier(&module_notifier);
	cf_hooks_disarm(cf_load_hooks);
}
