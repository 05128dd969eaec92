// SPDX-License-Identifier: GPL-2.0-or-later
/* The incidents that the anchor leads to. */
#include "anchor/parts.h"
#include "capture/klog.h"

/* Returns 1, or 0 for a free record. */
static int read_incident(struct cf_dump *dump, const struct cpuflight_anchor *anchor, u32 index,
			 struct cf_anchor_incident *incident)
{
	struct cpuflight_incident record;

	if (cf_table_read_one(dump, &anchor->incidents, index, &record))
		return -1;
	if (!record.trigger.count)
		return 0;
	incident->capture = record.capture;
	incident->pinned = record.pinned;
	if (cf_table_read_one(dump, &record.trigger, 0, &incident->trigger))
		return -1;
	return cf_is_incident(&incident->trigger) ? 1 : cf_fail("damaged: it is blank");
}

static u32 count_records(const struct cpuflight_anchor *anchor)
{
	return min_u64(anchor->incidents.count, CF_MAX_INCIDENTS);
}

bool cf_find_incident(struct cf_dump *dump, const struct cpuflight_anchor *anchor, u64 time,
		      struct cf_anchor_incident *incident)
{
	for (u32 i = 0; time && i < count_records(anchor); i++) {
		if (read_incident(dump, anchor, i, incident) > 0 && incident->trigger.time == time)
			return true;
	}
	return false;
}

/* 0 if it cannot be read */
static u64 trigger_time(struct cf_dump *dump, const struct cpuflight_set *set)
{
	struct cpuflight_trigger trigger;

	cf_table_read(dump, &set->trigger, 0, &trigger, sizeof(trigger), CF_MIN_TRIGGER_SIZE);
	return trigger.time;
}

/* The first version has one incident, which only its capture describes. */
static int read_first_version(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			      struct cf_anchor_incidents *incidents)
{
	struct cf_capture capture = { .purpose = CF_READ_LIST };
	struct cf_anchor_incident incident = { .capture = anchor->incident };

	if (cf_anchor_read_capture(dump, &anchor->incident, &capture))
		cf_mark_trigger_lost(&capture);
	incident.trigger = capture.trigger;
	incident.trigger.log_ns = cf_klog_time_of(&capture, &capture.trigger);
	incident.trigger.flags = CPUFLIGHT_TRIGGER_INCIDENT;
	incident.trigger.count = 1;
	cf_capture_free(&capture);
	return vec_append(incidents, &incident, 1);
}

static int compare_incidents(const void *a, const void *b)
{
	const struct cf_anchor_incident *first = a, *second = b;

	return compare_u64(first->trigger.serial, second->trigger.serial);
}

int cf_anchor_read_incidents(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			     struct cf_anchor_incidents *incidents)
{
	struct cf_anchor_incident incident;
	u64 crash = 0;

	if (anchor->incident.count)
		return read_first_version(dump, anchor, incidents);

	cf_dump_begin_part(dump);
	if (anchor->taken_state == CPUFLIGHT_TAKEN_CRASH)
		crash = trigger_time(dump, &anchor->taken);
	else if (anchor->state == CPUFLIGHT_STATE_FROZEN || anchor->state == CPUFLIGHT_STATE_DYING)
		crash = trigger_time(dump, &anchor->live);

	for (u32 i = 0; i < count_records(anchor); i++) {
		int result = read_incident(dump, anchor, i, &incident);

		if (result < 0) {
			cf_warn("going on without some incidents: %s", cf_error());
			break;
		}
		if (result && incident.trigger.time != crash && vec_append(incidents, &incident, 1))
			return -1;
	}
	vec_sort(incidents, compare_incidents);
	return 0;
}

struct cf_sets cf_anchor_sets_of(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
				 const struct cpuflight_trigger *trigger)
{
	struct cpuflight_cpu cpu;

	cf_dump_begin_part(dump);
	if (cf_table_read_one(dump, &anchor->taken.cpus, trigger->cpu, &cpu) || !cpu.protocol)
		cpu.stop_time = 0;
	return cf_anchor_sets(anchor, anchor->taken_state != CPUFLIGHT_TAKEN_NOTHING &&
			      trigger->time <= max_u64(trigger_time(dump, &anchor->taken),
						       cpu.stop_time));
}
