// SPDX-License-Identifier: GPL-2.0-only
/* Each way out of a module and back into it. */
#include <linux/bsearch.h>
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/string.h>

#include "crashtest.h"

static const int numbers[] = { 1, 2, 3 };
static bool was_interrupted;

static noinline int crashtest_compare(const void *key, const void *number)
{
	crashtest_step_a();
	return *(const int *)key - *(const int *)number;
}

static noinline char *crashtest_hand_over(const char *text)
{
	return skip_spaces(text);
}

static noinline void crashtest_nest(unsigned int depth)
{
	OPTIMIZER_HIDE_VAR(depth);
	if (depth)
		crashtest_nest(depth - 1);
	WRITE_ONCE(was_interrupted, !int_sqrt(depth + 1));
}

static void crashtest_interrupter(struct irq_work *work)
{
	crashtest_step_b();
	WRITE_ONCE(was_interrupted, true);
}

static struct irq_work interruption = IRQ_WORK_INIT_HARD(crashtest_interrupter);

static noinline void crashtest_be_interrupted(void)
{
	local_irq_disable();
	irq_work_queue(&interruption);
	local_irq_enable();
	while (!READ_ONCE(was_interrupted))
		cpu_relax();
}

static noinline void crashtest_errands(void)
{
	void (*step)(void) = crashtest_step_b;
	const char *text = " ";

	OPTIMIZER_HIDE_VAR(step);
	OPTIMIZER_HIDE_VAR(text);
	preempt_disable();
	WRITE_ONCE(was_interrupted, !bsearch(numbers, numbers, ARRAY_SIZE(numbers),
					     sizeof(*numbers), crashtest_compare));
	WRITE_ONCE(was_interrupted, *crashtest_hand_over(text));
	crashtest_nest(2);
	step();
	crashtest_be_interrupted();
	preempt_enable();
	msleep(20);
	crashtest_step_a();
	barrier();
}

const struct action errands[] = {
	{ "errands", crashtest_errands },
	{}
};
