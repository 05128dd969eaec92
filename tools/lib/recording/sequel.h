/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sequel is what the CPUs ran between a recording's end and its dump. An oops takes the rings,
 * and the spares record its report, and whatever the other CPUs do meanwhile, until the panic.
 */
#ifndef CF_RECORDING_SEQUEL_H
#define CF_RECORDING_SEQUEL_H

#include "recording/recording.h"

/* Returns 0, or -1 for want of memory. */
typedef int cf_sequel_sink(void *context, u32 cpu, const struct cf_flow *block);

/**
 * cf_read_sequel_flow() - give a sink the blocks of a recording's sequel, CPU by CPU
 * @recording: one whose capture has a dump. It may be read only once.
 * @sink: gets them. Of a long sequel it gets only the end.
 * @context: for @sink
 *
 * Return: 0, also if there is none or it cannot be decoded; or -1 for want of memory.
 */
int cf_read_sequel_flow(const struct cf_recording *recording, cf_sequel_sink *sink, void *context);

#endif
