/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the ways of showing a history share. */
#ifndef CF_VIEW_SHOW_H
#define CF_VIEW_SHOW_H

#include "listing/tail.h"
#include "view/view.h"

/* show.c. The listing has all but its sink. */
struct cf_listing cf_listing_for(const struct cf_view *view, const struct cf_history *history,
				 const struct cf_show_options *options);

/* Gives the sink only what --last asks for. Sets *@since to its time, if anything is left out. */
int cf_list_last(const struct cf_view *view, const struct cf_history *history,
		 const struct cf_show_options *options, struct cf_listing *listing, u64 *since);

/* switches.c */
int cf_show_switches(struct cf_view *view, const struct cf_show_options *options);

/* merge.c */
int cf_show_merged(struct cf_view *view, const struct cf_show_options *options);

#endif
