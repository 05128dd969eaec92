// SPDX-License-Identifier: GPL-2.0-only
/*
 * The event error:NAME, which is a function's return with an error. A return probe watches for it.
 * A driver's probe function runs as soon as its module loads, so the watch follows that module's
 * coming and going.
 */
#include <linux/jhash.h>
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/slab.h>

#include "events/events.h"

/* So many calls may be under way at once, besides one on each CPU. Further ones are not seen. */
#define MAX_SLEEPING	256

struct cf_error_watch {
	struct cf_error_watch *next;
	struct notifier_block notifier;
	const char *word;
	const char *function;
	char module[MODULE_NAME_LEN];	/* "" for the kernel itself */
	enum cf_result given;
	u32 hash;

	/* Under watch_mutex */
	struct kretprobe probe;
	enum cf_result result;
	bool armed;

	char text[];			/* the word after its prefix, cut up */
};

static DEFINE_MUTEX(watch_mutex);

static int watch_return_handler(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kretprobe *probe = get_kretprobe(instance);
	long value = regs_return_value(regs);
	struct cf_error_watch *watch;

	if (!probe)
		return 0;
	watch = container_of(probe, struct cf_error_watch, probe);

	/* Above an int, the register may hold anything. */
	if (watch->result == CF_RESULT_INT)
		value = (int)value;
	if (IS_ERR_VALUE(value))
		cf_event_survivable(CPUFLIGHT_CAUSE_ERROR,
				    (u64)watch->hash << CPUFLIGHT_PLACE_ERRNO_BITS | -value,
				    watch->function, NULL);
	return 0;
}

static bool module_is_loaded(const char *name)
{
	struct kobject *kobject = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, name);

	kobject_put(kobject);
	return kobject;
}

/* Returns the function's address, or 0. It also notes which module has the function. */
static unsigned long watch_look_up(struct cf_error_watch *watch)
{
	char symbol[KSYM_SYMBOL_LEN], *module;
	unsigned long address;

	snprintf(symbol, sizeof(symbol), "%s%s%s", watch->module, *watch->module ? ":" : "",
		 watch->function);
	if (cf_function_address(symbol, &address))
		return 0;

	sprint_symbol_no_offset(symbol, address);
	module = strchr(symbol, '[');
	if (module++)
		strscpy(watch->module, strsep(&module, " ]"), sizeof(watch->module));
	return address;
}

static int watch_miss(const struct cf_error_watch *watch, bool may_wait)
{
	if (!*watch->module) {
		pr_err("trigger_on=%s: this kernel has no such function; for a module that is yet to be loaded, write error:MODULE:NAME\n",
		       watch->word);
		return -EINVAL;
	}
	if (!may_wait || module_is_loaded(watch->module)) {
		pr_err("trigger_on=%s: that module has no such function\n", watch->word);
		return -EINVAL;
	}
	pr_info("trigger_on=%s: waiting for that module to be loaded\n", watch->word);
	return 0;
}

/* A wrong guess at the type would take some good result for an error. */
static int watch_find_result(struct cf_error_watch *watch)
{
	watch->result = watch->given ?: cf_function_result(watch->module, watch->function);
	if (watch->result == CF_RESULT_UNKNOWN)
		pr_err("trigger_on=%s: no BTF says what it returns: add /int, /long or /pointer to its name\n",
		       watch->word);
	else if (watch->result == CF_RESULT_OTHER)
		pr_err("trigger_on=%s: it returns no int, long or pointer; if its result does hold an errno, add /int or /long to its name\n",
		       watch->word);
	else
		return 0;
	return -EINVAL;
}

static int watch_arm(struct cf_error_watch *watch, bool may_wait)
{
	unsigned long address;
	int err;

	lockdep_assert_held(&watch_mutex);
	if (watch->armed)
		return 0;
	address = watch_look_up(watch);
	if (!address)
		return watch_miss(watch, may_wait);
	err = watch_find_result(watch);
	if (err)
		return err;

	watch->probe = (struct kretprobe) {
		.kp.addr = (void *)address,
		.handler = watch_return_handler,
		.maxactive = MAX_SLEEPING + num_possible_cpus(),
	};
	err = register_kretprobe(&watch->probe);
	watch->armed = !err;
	if (!err || err == -ENOMEM)
		return err;
	pr_err("trigger_on=%s: the kernel allows no return probe on that function: %pe\n",
	       watch->word, ERR_PTR(err));
	return -EINVAL;
}

static void watch_disarm(struct cf_error_watch *watch)
{
	if (watch->armed)
		unregister_kretprobe(&watch->probe);
	watch->armed = false;
}

/* A module loads even if its function cannot be watched. The log then says why. */
static int watch_module_notify(struct notifier_block *notifier, unsigned long state, void *data)
{
	struct cf_error_watch *watch = container_of(notifier, struct cf_error_watch, notifier);
	const struct module *module = data;

	mutex_lock(&watch_mutex);
	if (state == MODULE_STATE_COMING && !strcmp(module->name, watch->module))
		watch_arm(watch, false);
	else if (state == MODULE_STATE_GOING && !strcmp(module->name, watch->module))
		watch_disarm(watch);
	mutex_unlock(&watch_mutex);
	return NOTIFY_DONE;
}

/* [MODULE:]NAME[/TYPE] */
static int watch_parse(struct cf_error_watch *watch)
{
	char *type = watch->text, *name = strsep(&type, "/"), *colon = strchr(name, ':');

	if (colon) {
		*colon = '\0';
		strreplace(name, '-', '_');
	}
	watch->function = colon ? colon + 1 : name;
	watch->hash = jhash(watch->word, strlen(watch->word), 0);
	if (type && !strcmp(type, "int"))
		watch->given = CF_RESULT_INT;
	else if (type && (!strcmp(type, "long") || !strcmp(type, "pointer")))
		watch->given = CF_RESULT_LONG;

	if (cf_is_identifier(watch->function) && (!type || watch->given) &&
	    (!colon || strscpy(watch->module, name, sizeof(watch->module)) > 0))
		return 0;
	pr_err("trigger_on=%s: give error:NAME or error:MODULE:NAME, and after it at most /int, /long or /pointer\n",
	       watch->word);
	return -EINVAL;
}

/**
 * cf_error_watch_add() - begin to watch a function for errors
 * @list: gets the watch, after a failure too
 * @word: of trigger_on, with its prefix. It must outlive the watch.
 *
 * Context: Process context.
 * Return: 0, -ENOMEM, or -EINVAL, whose cause it has logged.
 */
int cf_error_watch_add(struct cf_error_watch **list, const char *word)
{
	struct cf_error_watch *watch = kzalloc(struct_size(watch, text, strlen(word)), GFP_KERNEL);
	int err;

	if (!watch)
		return -ENOMEM;
	watch->next = *list;
	*list = watch;
	watch->word = word;
	strscpy(watch->text, word + strlen(CF_ERROR_PREFIX), strlen(word));

	/* After the module has its BTF, and its place in the history of the code */
	watch->notifier.notifier_call = watch_module_notify;
	watch->notifier.priority = -3;
	err = watch_parse(watch) ?: register_module_notifier(&watch->notifier);
	if (err)
		return err;

	mutex_lock(&watch_mutex);
	err = watch_arm(watch, true);
	mutex_unlock(&watch_mutex);
	return err;
}

/**
 * cf_error_watches_free() - end the watches of a list
 * @list: may be NULL
 *
 * Context: Process context.
 */
void cf_error_watches_free(struct cf_error_watch *list)
{
	struct cf_error_watch *watch;

	while ((watch = list)) {
		list = watch->next;
		unregister_module_notifier(&watch->notifier);
		watch_disarm(watch);
		kfree(watch);
	}
}
