// SPDX-License-Identifier: GPL-2.0-only
/*
 * Listens to the report that the kernel prints after an event, for its first line and for whom
 * it accuses. The lines are those that the same task prints, at the same level of interrupts.
 */
#include <linux/jhash.h>
#include <linux/pid.h>
#include <linux/pid_namespace.h>
#include <linux/sched/clock.h>

#include "events/events.h"

/* All that is looked for is this near the start of a line. */
#define LINE_START	96

struct listener {
	struct cpuflight_trigger *trigger;	/* whoever sets this has the listener */
	struct task_struct *task;		/* never dereferenced; it is set last */
	unsigned int level;
	u64 time;				/* the trigger's, which may be used anew */
	u64 last_line;
};

atomic_t cf_line_watchers __read_mostly;

/* One for each slot, and one for each set */
static struct listener listeners[CF_MAX_SLOTS + 2];

#define for_each_listener(l)	for (l = listeners; l < listeners + ARRAY_SIZE(listeners); l++)

static unsigned int listener_level(void)
{
	return preempt_count() & (NMI_MASK | HARDIRQ_MASK | SOFTIRQ_OFFSET);
}

static bool listener_is_own(const struct listener *listener)
{
	/* Pairs with the release in cf_listen(). */
	return smp_load_acquire(&listener->task) == current && listener->level == listener_level();
}

static void listener_end(struct listener *listener)
{
	if (!xchg(&listener->task, NULL))
		return;
	atomic_dec(&cf_line_watchers);
	smp_store_release(&listener->trigger, NULL);	/* after the task */
}

/**
 * cf_listen() - begin to fill in a trigger from the report that the caller is about to print
 * @trigger: a slot's or a set's
 *
 * Context: Any.
 */
void cf_listen(struct cpuflight_trigger *trigger)
{
	struct listener *listener;

	cf_listen_end(trigger);
	for_each_listener(listener) {
		if (cmpxchg(&listener->trigger, NULL, trigger))
			continue;
		listener->level = listener_level();
		listener->time = trigger->time;
		listener->last_line = trigger->time;
		atomic_inc(&cf_line_watchers);
		smp_store_release(&listener->task, current);	/* after all of the above */
		return;
	}
}

/**
 * cf_listen_end() - undo cf_listen(), if that is still in force
 * @trigger: the trigger
 *
 * Context: Any.
 */
void cf_listen_end(const struct cpuflight_trigger *trigger)
{
	struct listener *listener;

	for_each_listener(listener) {
		if (READ_ONCE(listener->trigger) == trigger)
			listener_end(listener);
	}
}

/**
 * cf_listen_end_task() - stop listening to a task that goes to sleep
 * @task: the task
 *
 * Context: Any.
 */
void cf_listen_end_task(const struct task_struct *task)
{
	struct listener *listener;

	for_each_listener(listener) {
		if (READ_ONCE(listener->task) == task)
			listener_end(listener);
	}
}

/**
 * cf_listen_end_own() - stop listening to the caller, which has gone on to something else
 *
 * The detector of hung tasks reports them all before it decides whether to panic.
 *
 * Context: Any.
 * Return: Whether any report has thereby ended.
 */
bool cf_listen_end_own(void)
{
	struct listener *listener;
	bool has_ended = false;

	for_each_listener(listener) {
		const struct cpuflight_trigger *trigger = READ_ONCE(listener->trigger);

		if (trigger && trigger->cause != CPUFLIGHT_CAUSE_HUNG_TASK &&
		    listener_is_own(listener)) {
			listener_end(listener);
			has_ended = true;
		}
	}
	return has_ended;
}

/**
 * cf_listen_is_quiet() - check whether a report has ended
 * @trigger: the trigger
 * @ms: a silence of so long counts as the end
 *
 * Context: Any.
 * Return: True also if nobody is listening.
 */
bool cf_listen_is_quiet(const struct cpuflight_trigger *trigger, unsigned int ms)
{
	const struct listener *listener;

	for_each_listener(listener) {
		if (READ_ONCE(listener->trigger) == trigger &&
		    cf_ms_since(READ_ONCE(listener->last_line)) < ms)
			return false;
	}
	return true;
}

static void listener_accuse_cpu(struct cpuflight_trigger *trigger, unsigned int cpu)
{
	unsigned int i, count = trigger->nr_accused_cpus;

	if (cpu >= nr_cpu_ids || !cpu_possible(cpu))
		return;
	cf_swap_ask(cpu);
	for (i = 0; i < count; i++) {
		if (trigger->accused_cpus[i] == cpu)
			return;
	}
	if (count < ARRAY_SIZE(trigger->accused_cpus)) {
		trigger->accused_cpus[count] = cpu;
		smp_store_release(&trigger->nr_accused_cpus, count + 1);	/* after the CPU */
	}
}

/**
 * cf_accuse_task() - name the task that an event is about, unless one has been named
 * @trigger: describes the event
 * @task: the task, or NULL
 *
 * Context: Any.
 */
void cf_accuse_task(struct cpuflight_trigger *trigger, const struct task_struct *task)
{
	if (!task || trigger->accused.pid)
		return;
	trigger->last_cpu = task_cpu(task);
	cf_describe_thread(&trigger->accused, task);
}

/* The first line of a normal stall's, of an expedited one's, and of one of Tasks RCU's */
static void listener_hear_rcu(struct cpuflight_trigger *trigger, const char *line)
{
	const char *task = str_has_prefix(line, "task:") ? strstr(line, " pid:") : NULL;
	unsigned int number;
	char dash;

	if (sscanf(line + str_has_prefix(line, "rcu:"), " %u%c", &number, &dash) == 2 &&
	    dash == '-') {
		listener_accuse_cpu(trigger, number);
	} else if (sscanf(line, " P%u", &number) == 1 ||
		   (task && !trigger->nr_accused_cpus && sscanf(task, " pid:%u", &number) == 1)) {
		rcu_read_lock();
		cf_accuse_task(trigger, pid_task(find_pid_ns(number, &init_pid_ns), PIDTYPE_PID));
		rcu_read_unlock();
	}
}

static void listener_hear_details(struct cpuflight_trigger *trigger, const char *line)
{
	const char *cpu = strstr(line, "LOCKUP on cpu ") ?: strstr(line, " cpus=");
	unsigned int number;

	switch (trigger->cause) {
	case CPUFLIGHT_CAUSE_RCU_STALL:
		listener_hear_rcu(trigger, line);
		break;
	case CPUFLIGHT_CAUSE_HARDLOCKUP:
		if (cpu && sscanf(cpu, "LOCKUP on cpu %u", &number) == 1)
			listener_accuse_cpu(trigger, number);
		break;
	case CPUFLIGHT_CAUSE_BUG:
		/* A pool of workers that is stuck, if it is one CPU's */
		if (cpu == line && sscanf(cpu, " cpus=%u", &number) == 1 && !strpbrk(cpu, ",-"))
			listener_accuse_cpu(trigger, number);
		break;
	case CPUFLIGHT_CAUSE_OOPS:
		if (!trigger->place &&
		    (str_has_prefix(line, "RIP: ") || str_has_prefix(line, "pc : ")))
			trigger->place = jhash(line, strlen(line), 0);
		break;
	}
}

static void listener_hear(struct cpuflight_trigger *trigger, const char *text, size_t length)
{
	char line[LINE_START] = "";

	memcpy(line, text, min(length, sizeof(line) - 1));
	listener_hear_details(trigger, line);
	/* Rules, and "cut here", say nothing. */
	if (!trigger->message[0] && *line && *line != '-' && *line != '=') {
		trigger->log_ns = local_clock();
		memcpy(trigger->message, text, min(length, sizeof(trigger->message) - 1));
		cf_mirror_state();
	}
}

/**
 * cf_listeners_hear() - give a line of the log to those that listen to the caller
 * @text: the line, or a part that continues one
 * @length: in bytes
 *
 * Context: printk(), with interrupts off.
 */
void cf_listeners_hear(const char *text, size_t length)
{
	struct listener *listener;

	for_each_listener(listener) {
		struct cpuflight_trigger *trigger = READ_ONCE(listener->trigger);

		if (!trigger || !listener_is_own(listener) || trigger->time != listener->time)
			continue;
		WRITE_ONCE(listener->last_line, cf_clock());
		listener_hear(trigger, text, length);
	}
}
