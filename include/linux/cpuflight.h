/* SPDX-License-Identifier: GPL-2.0-only */
/* What cpuflight.ko offers other modules. */
#ifndef _LINUX_CPUFLIGHT_H
#define _LINUX_CPUFLIGHT_H

/**
 * cpuflight_trigger() - keep what every CPU has just done, as the incident
 * @reason: a few words for the report, or NULL
 *
 * If an incident is already kept, the call is only counted. Otherwise the incident
 * takes every CPU's ring, and recording goes on in the spares. Where CPUs share a
 * ring, this waits up to 100 ms for any that is slow to answer.
 *
 * Context: Any.
 */
void cpuflight_trigger(const char *reason);

#endif
