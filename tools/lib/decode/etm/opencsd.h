/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ETMv4 and ETE trace by OpenCSD, which is the reference. */
#ifndef CF_DECODE_ETM_OPENCSD_H
#define CF_DECODE_ETM_OPENCSD_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "capture/capture.h"

ocsd_err_t cf_etm_add_decoder(dcd_tree_handle_t tree, const struct cpuflight_cpu *desc, int flags,
			      u8 *id);

#endif
