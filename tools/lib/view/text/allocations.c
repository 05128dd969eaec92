// SPDX-License-Identifier: GPL-2.0-or-later
/* An object's history as text. A report has a line for each event, and cpuflight object a stack. */
#include <limits.h>
#include <stdio.h>

#include "stack/threads.h"
#include "view/text/text.h"

/* Of a stack, a report has the allocator and so many callers. */
#define REPORTED_CALLERS	4

static const char *verb_of(const struct cf_object_event *event)
{
	static const char * const verbs[] = {
		[CPUFLIGHT_OBJECT_ALLOC]	= "allocated",
		[CPUFLIGHT_OBJECT_FREE]		= "freed",
		[CPUFLIGHT_OBJECT_PAGE_ALLOC]	= "page allocated",
		[CPUFLIGHT_OBJECT_PAGE_FREE]	= "page freed",
		[CPUFLIGHT_OBJECT_RCU_FREE]	= "given to RCU",
	};

	return event->is_repeat ? "freed again" : verbs[event->record.kind];
}

static void print_chain(const struct cf_view *view, const struct cf_object_event *event)
{
	char text[CF_TEXT_SIZE];

	for (size_t i = min_u64(event->stack.count, 1 + REPORTED_CALLERS); i--;) {
		const struct cf_site *site = &event->stack.data[i];

		if (site->function)
			fputs(cf_escape(text, site->function->name, SIZE_MAX), view->out);
		else
			cf_print_location(view, NULL, site->address);
		fputs(i ? " > " : "", view->out);
	}
}

static void print_stack(const struct cf_view *view, const struct cf_object_event *event)
{
	vec_for_each(site, &event->stack) {
		cf_print_time(view, 0);
		cf_print_site(view, "  ", *site);
	}
}

static void print_event(const struct cf_view *view, const struct cf_object_event *event,
			bool is_brief)
{
	const struct cpuflight_thread *thread = cf_thread_at(event->cpu, event->record.time);
	bool has_stack = event->stack.count > 1;
	char text[CF_TEXT_SIZE];

	cf_print_time(view, cf_time_of_event(view, event));
	fprintf(view->out, "%-9s on CPU %u", verb_of(event), event->cpu->desc.cpu);
	if (has_stack && is_brief) {
		fputs(" by ", view->out);
		print_chain(view, event);
	} else if (!has_stack && event->caller.address) {
		fputs(" by ", view->out);
		cf_print_location(view, event->caller.function, event->caller.address);
	}
	if (thread)
		fprintf(view->out, ", in %s", cf_thread_text(text, thread));
	if (!is_brief && event->record.size)
		fprintf(view->out, ": %u bytes at 0x%llx", event->record.size,
			event->record.address);
	if (is_brief || !has_stack)
		cf_print_origin(view, cf_origin_of_event(view, event), UINT_MAX);
	fputc('\n', view->out);
	if (has_stack && !is_brief)
		print_stack(view, event);
}

static void print_events(const struct cf_view *view, const struct cf_object_verdict *verdict)
{
	bool is_brief = verdict->role != CF_OBJECT_ASKED, has_begun = !is_brief;
	size_t left_out = 0;

	vec_for_each(event, &verdict->history.events) {
		if (!event->is_shown) {
			left_out += has_begun;
			continue;
		}
		if (left_out) {
			cf_print_time(view, 0);
			fprintf(view->out, "%s... %zu more event%s: see %s%s\n",
				cf_paint(view, CF_FAINT), left_out, left_out == 1 ? "" : "s",
				is_brief ? "cpuflight object" : "--last", cf_paint(view, CF_PLAIN));
		}
		left_out = 0;
		has_begun = true;
		print_event(view, event, is_brief);
	}
}

static void print_fault_heading(const struct cf_view *view, const struct cf_object_verdict *verdict)
{
	static const char * const fates[] = {
		[CF_OBJECT_ALLOCATED]	= "an object in use",
		[CF_OBJECT_FREED]	= "an object that had been freed",
		[CF_OBJECT_MAYBE_FREED]	= "memory that had been freed",
	};
	bool is_reused = verdict->state == CF_OBJECT_ALLOCATED && verdict->has_changed_hands;
	const char *fate = fates[verdict->state];
	char name[CF_REGISTER_NAME_SIZE];

	/* Since Linux 6.18 the free that follows may go unseen. */
	if (vec_last(&verdict->history.events)->record.kind == CPUFLIGHT_OBJECT_RCU_FREE)
		fate = "an object that had been given to kfree_rcu()";
	else if (is_reused)
		fate = "memory that had been freed and reused";

	fprintf(view->out, "\n%s%s offset %llu of %s%s (", cf_paint(view, CF_HEADING),
		verdict->role == CF_OBJECT_ACCESSED ? "The fault is at" :
						      "The bad pointer was read from",
		verdict->history.address - verdict->start, fate, cf_paint(view, CF_PLAIN));
	if (verdict->access.base == verdict->start)
		fprintf(view->out, "%s, ", cf_register_name(name, view->recording->capture,
							    verdict->access.base_register));
	fprintf(view->out, "0x%llx", verdict->start);
	if (verdict->size)
		fprintf(view->out, ", %llu bytes", verdict->size);

	if (is_reused)
		fputs(").\nThat is a lead: the logs cannot tell which owner the access was meant for:\n",
		      view->out);
	else if (verdict->state == CF_OBJECT_MAYBE_FREED)
		fputs(").\nThat is a lead: the logs cannot rule out that it was allocated again:\n",
		      view->out);
	else
		fputs("):\n", view->out);
}

static void print_double_free_heading(const struct cf_view *view,
				      const struct cf_object_verdict *verdict)
{
	fprintf(view->out, "\n%sAn object %s freed twice%s (0x%llx", cf_paint(view, CF_HEADING),
		verdict->state == CF_OBJECT_FREED ? "was" : "seems to have been",
		cf_paint(view, CF_PLAIN), verdict->start);
	if (verdict->size)
		fprintf(view->out, ", %llu bytes", verdict->size);
	fputs("):\n", view->out);
}

static void print_address_heading(const struct cf_view *view,
				  const struct cf_object_verdict *verdict)
{
	static const char * const states[] = {
		[CF_OBJECT_UNKNOWN]	= "the logs have no allocation or free of it",
		[CF_OBJECT_ALLOCATED]	= "last seen allocated",
		[CF_OBJECT_FREED]	= "freed, and not allocated since",
		[CF_OBJECT_MAYBE_FREED]	= "last seen freed, but an allocation since may be missing",
	};
	const struct cf_recording *recording = view->recording;
	u64 since = cf_objects_logged_since(recording->capture);
	char text[CF_TEXT_SIZE];

	fprintf(view->out, "%s0x%llx%s: %s\n", cf_paint(view, CF_HEADING), verdict->history.address,
		cf_paint(view, CF_PLAIN), states[verdict->state]);
	if (since < recording->zero_time)
		fprintf(view->out, "Every CPU's log covers the last %s\n",
			cf_duration_text(text, recording->capture, recording->zero_time - since));
	else
		fputs("Some CPU's log is missing, or ends early\n", view->out);
}

int cf_text_object(const struct cf_view *view, const struct cf_object_verdict *verdict)
{
	if (verdict->role == CF_OBJECT_ASKED)
		print_address_heading(view, verdict);
	else if (verdict->role == CF_OBJECT_FREED_AGAIN)
		print_double_free_heading(view, verdict);
	else
		print_fault_heading(view, verdict);
	print_events(view, verdict);
	return 0;
}
