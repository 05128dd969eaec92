// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A programmable funnel and replicator. Trace that meets a closed port is lost,
 * where hardware would stall its source until that overflowed.
 */
#include "qemu/osdep.h"
#include "lab-cs-parts.h"

#define FUNNEL_CTRL		0x000
#define REPLICATOR_IDFILTER1	0x004

static void funnel_take(struct cs_component *funnel, int port, uint8_t id, const uint8_t *bytes,
			size_t size)
{
	if (REG(funnel, FUNNEL_CTRL) & BIT(port))
		cs_pass_on(funnel, id, bytes, size);
}

struct cs_component *cs_funnel_new(hwaddr base)
{
	struct cs_component *funnel = g_new0(struct cs_component, 1);

	cs_map(funnel, base, 0x908, 0x12);
	REG(funnel, FUNNEL_CTRL) = 0x300;
	funnel->take = funnel_take;
	return funnel;
}

/* Output 0 leads off the chip. A bit of an output's filter shuts out sixteen IDs. */
static void replicator_take(struct cs_component *replicator, int port, uint8_t id,
			    const uint8_t *bytes, size_t size)
{
	if (!(REG(replicator, REPLICATOR_IDFILTER1) & BIT(id >> 4)))
		cs_pass_on(replicator, id, bytes, size);
}

struct cs_component *cs_replicator_new(hwaddr base)
{
	struct cs_component *replicator = g_new0(struct cs_component, 1);

	cs_map(replicator, base, 0x909, 0x22);
	replicator->take = replicator_take;
	return replicator;
}
