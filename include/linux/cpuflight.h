/* SPDX-License-Identifier: GPL-2.0-only */
/* What cpuflight.ko offers other modules. */
#ifndef _LINUX_CPUFLIGHT_H
#define _LINUX_CPUFLIGHT_H

/**
 * cpuflight_trigger() - keep what every CPU has just done, as an incident
 * @reason: a few words for the report, or NULL
 *
 * The incident takes the CPUs' rings, and recording goes on in the spares. While it is
 * kept, further calls from the same place are only counted. Where CPUs share a ring,
 * this waits up to 100 ms for any that is slow to answer.
 *
 * Context: Any.
 */
void cpuflight_trigger(const char *reason);

#endif
