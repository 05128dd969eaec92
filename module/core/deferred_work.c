// SPDX-License-Identifier: GPL-2.0-only
/* Work that can be queued from any context: an irq_work queues it on the unbound workqueue. */
#include <linux/irq_work.h>
#include <linux/workqueue.h>

#include "core/core.h"

static void deferred_work_kick(struct irq_work *irq_work)
{
	struct cf_deferred_work *work = container_of(irq_work, struct cf_deferred_work, irq_work);

	queue_work(system_unbound_wq, &work->work);
}

void cf_deferred_work_init(struct cf_deferred_work *work, work_func_t function)
{
	init_irq_work(&work->irq_work, deferred_work_kick);
	INIT_WORK(&work->work, function);
}

void cf_deferred_work_queue(struct cf_deferred_work *work)
{
	irq_work_queue(&work->irq_work);
}

void cf_deferred_work_cancel(struct cf_deferred_work *work)
{
	irq_work_sync(&work->irq_work);
	cancel_work_sync(&work->work);
}
