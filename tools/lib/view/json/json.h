/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Output as JSON Lines. Addresses are strings, since JSON's numbers cannot hold them. */
#ifndef CF_VIEW_JSON_JSON_H
#define CF_VIEW_JSON_JSON_H

#include <json-c/json_object.h>

#include "view/view.h"

/* One line's object. Running out of memory is remembered, and reported by cf_json_end(). */
struct cf_json {
	const struct cf_view *view;
	struct json_object *object;
	bool failed;
};

struct cf_location_keys {
	const char *address, *function, *offset, *module, *gone;
};

#define CF_LOCATION_KEYS(prefix) \
	(&(const struct cf_location_keys) { \
		prefix "address", prefix "function", prefix "offset", prefix "module", \
		prefix "gone" })

struct cf_json cf_json_begin(const struct cf_view *view, const char *type);
int cf_json_end(struct cf_json *json);

/* @key must outlive the object. */
void cf_json_add(struct cf_json *json, const char *key, struct json_object *value);
void cf_json_name(struct cf_json *json, const char *key, const char *bytes, size_t size);
void cf_json_thread(struct cf_json *json, const struct cpuflight_thread *thread);

void cf_json_location(struct cf_json *json, const struct cf_location_keys *keys,
		      const struct cf_function *function, u64 address);
void cf_json_origin(struct cf_json *json, const char *key, const struct cf_origin *origin);

/* As time_ns, and in a merged view as log_time_ns too */
void cf_json_time(struct cf_json *json, u64 time);

/* In nanoseconds; left out if the clock's rate is not known. */
void cf_json_duration(struct cf_json *json, const char *key, s64 ticks);

int cf_print_json_line(const struct cf_view *view, const struct cf_line *line);

#endif
