/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Room for a segment's flow, used over and over. Fresh memory would cost as much as decoding. */
#ifndef CF_FLOW_POOL_H
#define CF_FLOW_POOL_H

#include <pthread.h>

#include "flow/flow.h"

/* Threads may share it. */
struct cf_spares {
	pthread_mutex_t lock;
	DECLARE_VEC(list, struct cf_flows);
};

void cf_spares_free(struct cf_spares *spares);

/* It is empty. */
struct cf_flows cf_spares_borrow(struct cf_spares *spares);

/* Keeps or frees them, and leaves @flows empty. */
void cf_spares_give_back(struct cf_spares *spares, struct cf_flows *flows);

#endif
