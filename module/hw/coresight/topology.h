/* SPDX-License-Identifier: GPL-2.0-only */
/* The CoreSight components between a CPU and memory. */
#ifndef CPUFLIGHT_ARM64_TOPOLOGY_H
#define CPUFLIGHT_ARM64_TOPOLOGY_H

#include <linux/coresight.h>

#include "coresight.h"

enum cf_part_kind {
	CF_PART_OTHER,
	CF_PART_SOURCE,
	CF_PART_LINK,		/* a funnel or a replicator, which its own driver switches */
	CF_PART_ETF,
	CF_PART_ETR,
};

/* It and its driver stay for as long as we are loaded. */
struct cf_part {
	struct list_head list;
	enum cf_part_kind kind;
	struct device *dev;
	struct coresight_device *csdev;		/* NULL if we are its driver */
	struct coresight_platform_data *pdata;
	void __iomem *base;			/* NULL if it has no registers in memory */
	unsigned int users;			/* of a TMC: paths that are switched on */
	u32 settings[11];			/* and its registers as we found them */

	/* Of an ETR */
	struct cf_stream *stream;
	bool is_soc600;
	u32 burst_size;
};

#define CF_MAX_PATH	16

/* From a CPU's trace unit to an ETR. Connection i leaves part i. */
struct cf_path {
	unsigned int length;
	struct cf_part *parts[CF_MAX_PATH];
	struct coresight_connection *connections[CF_MAX_PATH];
};

/* topology.c */
int cf_topology_init(void);
void cf_topology_exit(void);
int cf_path_find(struct cf_cpu *c, struct cf_path *path);
int cf_path_enable(struct cf_cpu *c, struct cf_path *path);
void cf_path_disable(struct cf_path *path);
bool cf_is_part(const struct device *dev);
bool cf_any_part_has_iommu(void);

static inline const char *cf_part_name(const struct cf_part *part)
{
	return dev_name(part->csdev ? &part->csdev->dev : part->dev);
}

/* tmc.c */
enum cf_part_kind cf_tmc_kind(void __iomem *base);
unsigned int cf_etr_address_bits(void __iomem *base);
int cf_tmc_claim(struct cf_cpu *c, struct cf_part *tmc);
void cf_tmc_release(struct cf_part *tmc);
int cf_etr_start(struct cf_part *etr, dma_addr_t address, const struct cf_ring *ring);
int cf_etr_stop(struct cf_part *etr, dma_addr_t *end);
dma_addr_t cf_etr_position(const struct cf_part *etr);

/* etr-power.c */
int cf_etr_power_init(void);
void cf_etr_power_exit(void);

#endif
