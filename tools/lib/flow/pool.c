// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "flow/pool.h"

void cf_flow_pool_free(struct cf_flow_pool *pool)
{
	vec_for_each(flows, &pool->list)
		free(flows->data);
	free(pool->list.data);
}

struct cf_flows cf_flow_pool_get(struct cf_flow_pool *pool)
{
	struct cf_flows flows = {};

	pthread_mutex_lock(&pool->lock);
	if (pool->list.count)
		flows = pool->list.data[--pool->list.count];
	pthread_mutex_unlock(&pool->lock);
	flows.count = 0;
	return flows;
}

void cf_flow_pool_put(struct cf_flow_pool *pool, struct cf_flows *flows)
{
	pthread_mutex_lock(&pool->lock);
	if (vec_append(&pool->list, flows, 1))
		free(flows->data);
	pthread_mutex_unlock(&pool->lock);
	*flows = (struct cf_flows) {};
}
