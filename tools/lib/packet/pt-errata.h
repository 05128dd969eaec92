/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Intel PT's errata whose cure would do harm on a processor without them. The others
 * (BDM70, SKD007, SKD010, SKD022, APL11 and APL12) are cured on every model.
 */
#ifndef CF_PACKET_PT_ERRATA_H
#define CF_PACKET_PT_ERRATA_H

#include "capture/capture.h"

enum cf_pt_erratum {
	CF_BDM64,	/* the branch before a transaction's abort may have a wrong outcome */
	CF_SKL168,	/* a CYC, and an MTC with it, may be lost before a PSB */
	CF_SKZ84,	/* a guest's TMA may be damaged, and has a byte too many then */
};

/**
 * cf_pt_has_erratum() - ask whether a processor has an erratum
 * @settings: with its family and model
 * @erratum: which
 *
 * Return: whether it has.
 */
bool cf_pt_has_erratum(const struct cpuflight_pt_settings *settings, enum cf_pt_erratum erratum);

#endif
