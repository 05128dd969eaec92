// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "flow/pool.h"

void cf_spares_free(struct cf_spares *spares)
{
	vec_for_each(flows, &spares->list)
		free(flows->data);
	free(spares->list.data);
}

struct cf_flows cf_spares_borrow(struct cf_spares *spares)
{
	struct cf_flows flows = {};

	pthread_mutex_lock(&spares->lock);
	if (spares->list.count)
		flows = spares->list.data[--spares->list.count];
	pthread_mutex_unlock(&spares->lock);
	flows.count = 0;
	return flows;
}

void cf_spares_give_back(struct cf_spares *spares, struct cf_flows *flows)
{
	pthread_mutex_lock(&spares->lock);
	if (vec_append(&spares->list, flows, 1))
		free(flows->data);
	pthread_mutex_unlock(&spares->lock);
	*flows = (struct cf_flows) {};
}
