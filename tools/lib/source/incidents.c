// SPDX-License-Identifier: GPL-2.0-or-later
/* The incidents that a source has beside its last moments. */
#include "capture/klog.h"
#include "source/parts.h"

int cf_check_incident_number(const struct cf_capture *capture)
{
	size_t count = capture->incidents.count;

	if (!count)
		return cf_fail("no incident had been kept");
	if (capture->incident > count)
		return cf_fail("there is no incident %u: it has %zu (see cpuflight incidents)",
			       capture->incident, count);
	return 0;
}

static int check_is_incident(const struct cf_capture *capture)
{
	const struct cpuflight_trigger *trigger = &capture->trigger;

	if (trigger->cause == CPUFLIGHT_CAUSE_OOPS && !trigger->count)
		return cf_fail("this capture does not say whether the kernel survived its oops: leave out --incident");
	if (trigger->cause != CF_UNKNOWN && !cf_is_incident(trigger))
		return cf_fail("this capture is of %s, and has no incident",
			       cf_is_crash(trigger->cause) ? "a crash" : "no event");
	if (capture->incident > 1)
		return cf_fail("there is no incident %u: this capture is of one",
			       capture->incident);
	return 0;
}

int cf_choose_incident(struct cf_capture *capture)
{
	struct cf_capture incident = { .incident = capture->incident };
	int err;

	if (!capture->incidents.count)
		return check_is_incident(capture);
	if (cf_check_incident_number(capture))
		return -1;

	err = cf_capture_read_incident(&incident, capture);
	if (err) {
		cf_error_prefix("incident %u", incident.incident);
	} else {
		incident.trigger = capture->incidents.data[incident.incident - 1];
		incident.system.flags |= capture->system.flags & CPUFLIGHT_SYSTEM_NO_FTRACE;
		incident.damaged |= capture->damaged;
		swap(incident.incidents, capture->incidents);
		swap(incident.code, capture->code);
		swap(incident.symbols, capture->symbols);
		swap(incident.variables, capture->variables);
		swap(incident.builds, capture->builds);
		swap(incident, *capture);
	}
	cf_capture_free(&incident);
	return err;
}

/* The log of changes is read after the code that the capture has, and so leads up to that. */
static int read_running_incident(struct cf_capture *incident,
				 const struct cpuflight_trigger *listed)
{
	struct cf_capture code_source = { .incident_time = listed->time };
	int err = cf_read_running_incident(incident, listed) ?:
		  cf_read_running_changes(&code_source) ?:
		  cf_merge_code(incident, &code_source, true);

	cf_capture_free(&code_source);
	return err;
}

int cf_bulk_read_incident(struct cf_bulk *bulk, const struct cf_capture *capture,
			  struct cf_capture *incident)
{
	const struct cpuflight_trigger *listed = &capture->incidents.data[incident->incident - 1];
	int err;

	if (bulk->has_dump)
		err = cf_read_dumped_incident(&bulk->dump, incident);
	else if (bulk->is_running)
		err = read_running_incident(incident, listed);
	else
		err = cf_capture_read_incident(incident, capture);
	if (err || incident->log.count || !(bulk->has_dump || bulk->is_running))
		return err;

	err = vec_append(&incident->log, capture->log.data, capture->log.count);
	cf_klog_end_at_incident(incident);
	return err;
}
