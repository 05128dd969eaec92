/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of the Intel PT back end share. */
#ifndef CPUFLIGHT_HW_INTEL_PT_H
#define CPUFLIGHT_HW_INTEL_PT_H

#include "hw/hw.h"

/* A write position, as IA32_RTIT_OUTPUT_BASE and IA32_RTIT_OUTPUT_MASK_PTRS hold it */
struct topa_position {
	u64 base;
	u64 mask_ptrs;
};

struct topa {
	unsigned int nr_tables;
	u64 *tables[];
};

/* topa.c */
struct topa *cf_topa_alloc(const struct cf_ring *ring, int node);
void cf_topa_free(struct topa *topa);
struct topa_position cf_topa_position(const struct topa *topa, const struct cf_ring *ring,
				      u64 offset);
int cf_topa_offset(const struct topa *topa, const struct cf_ring *ring,
		   struct topa_position position, u64 *offset);

/* vmx.c */
bool cf_vmx_forbids_tracing(void);
int cf_vmx_init(void);
void cf_vmx_exit(void);

/* nohz.c */
int cf_nohz_init(void);
void cf_nohz_exit(void);

#endif
