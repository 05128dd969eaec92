/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pool of buffers for segments' flow. Fresh memory would cost as much as decoding. */
#ifndef CF_FLOW_POOL_H
#define CF_FLOW_POOL_H

#include <pthread.h>

#include "flow/flow.h"

/* Threads may share it. */
struct cf_flow_pool {
	pthread_mutex_t lock;
	DECLARE_VEC(list, struct cf_flows);
};

/**
 * cf_flow_pool_free() - free the buffers that are in a pool
 * @pool: the pool
 */
void cf_flow_pool_free(struct cf_flow_pool *pool);

/**
 * cf_flow_pool_get() - take a buffer out of a pool
 * @pool: the pool
 *
 * Context: Any thread.
 * Return: an empty array, which may have no capacity yet.
 */
struct cf_flows cf_flow_pool_get(struct cf_flow_pool *pool);

/**
 * cf_flow_pool_put() - give a buffer back
 * @pool: the pool
 * @flows: is left empty
 *
 * Context: Any thread.
 */
void cf_flow_pool_put(struct cf_flow_pool *pool, struct cf_flows *flows);

#endif
