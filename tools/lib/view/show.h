/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the views of a part of a history share. */
#ifndef CF_VIEW_SHOW_H
#define CF_VIEW_SHOW_H

#include "listing/tail.h"
#include "view/view.h"

/* show.c. The listing has all but its sink. */
struct cf_listing cf_listing_for(const struct cf_view *view, const struct cf_history *history,
				 const struct cf_query *options);

/* Gives the sink only what --last asks for. Sets *@since to its time, if anything is left out. */
int cf_list_last(const struct cf_view *view, const struct cf_history *history,
		 const struct cf_query *options, struct cf_listing *listing, u64 *since);

/* For a query that has found nothing. It says how far back the history goes. */
void cf_warn_of_no_match(const struct cf_view *view, const struct cf_query *options);

/* window.c: fills in the filter's window. Fails if that is outside the history, or has no clock. */
int cf_find_window(const struct cf_recording *recording, struct cf_query *query);

/* switches.c */
int cf_show_switches(struct cf_view *view, const struct cf_query *options);

/* merge.c */
int cf_show_merged(struct cf_view *view, const struct cf_query *options);

#endif
