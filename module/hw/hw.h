/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The back ends: Intel PT, and Arm's ETE with TRBE or ETM with a TMC-ETR.
 * Each fills in a struct cf_backend.
 */
#ifndef CPUFLIGHT_HW_H
#define CPUFLIGHT_HW_H

#include "recorder/recorder.h"

const struct cf_backend *cf_find_backend(void);

#endif
