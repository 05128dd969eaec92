// SPDX-License-Identifier: GPL-2.0-or-later
#include "packet/pt-errata.h"

#define MODEL(family, model)	((family) << 8 | (model))

static int erratum_of(const struct cpuflight_pt_settings *settings)
{
	switch (MODEL(settings->family, settings->model)) {
	/* Broadwell */
	case MODEL(6, 0x3d): case MODEL(6, 0x47): case MODEL(6, 0x4f): case MODEL(6, 0x56):
		return CF_BDM64;
	/* Skylake to Comet Lake, but for the servers */
	case MODEL(6, 0x4e): case MODEL(6, 0x5e): case MODEL(6, 0x8e): case MODEL(6, 0x9e):
	case MODEL(6, 0xa5): case MODEL(6, 0xa6):
		return CF_SKL168;
	/* Servers, from Skylake to Diamond Rapids */
	case MODEL(6, 0x55): case MODEL(6, 0x6a): case MODEL(6, 0x6c): case MODEL(6, 0x8f):
	case MODEL(6, 0xcf): case MODEL(6, 0xad): case MODEL(6, 0xae): case MODEL(19, 0x01):
		return CF_SKZ84;
	default:
		return -1;
	}
}

bool cf_pt_has_erratum(const struct cpuflight_pt_settings *settings, enum cf_pt_erratum erratum)
{
	return erratum_of(settings) == (int)erratum;
}
