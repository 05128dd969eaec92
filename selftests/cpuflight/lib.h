/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the tests share. A function that returns an int gives a negative errno on
 * failure. Strings and buffers are never freed: each test is a short-lived process.
 */
#ifndef CPUFLIGHT_SELFTESTS_LIB_H
#define CPUFLIGHT_SELFTESTS_LIB_H

#include <stdbool.h>
#include <stddef.h>

#include "../kselftest.h"

#define FILES		"/sys/kernel/debug/cpuflight/"
#define PARAMETERS	"/sys/module/cpuflight/parameters/"
#define CPUS		"/sys/devices/system/cpu/"
#define FTRACE_ENABLED	"/proc/sys/kernel/ftrace_enabled"

/* supervise.c */
void supervise(void);

/* text.c */
__printf(1, 2) char *format(const char *fmt, ...);
const char *line_after(const char *path, const char *prefix);
const char *first_line(const char *path);
int write_text(const char *path, const char *text);
bool matches(const char *text, const char *pattern);
bool exists(const char *pattern);

/* klog.c */
int klog_open(void);
char *klog_next(int klog);
const char *klog_ours(int klog);

/* machine.c */
#define ANY_CPU		(-1)

/* The CPUs that the tests record. They are the same if the machine has only one. */
extern int first_cpu, last_cpu;

bool machine_has_trace_hardware(void);
int machine_choose_cpus(void);
bool list_has_cpu(const char *list, int cpu);
int move_to_cpu(int cpu);
const char *reason_against_hotplug(void);
const char *reason_against_pids(void);
int set_last_cpu_online(bool online);
bool perf_has_trace_pmu(void);
int perf_open(int cpu);
int perf_try(int cpu);

/* module.c */
bool module_is_available(void);
bool module_is_loaded(void);
int module_load(const char *parameters);
int module_unload(void);
bool module_is_refused(const char *parameters, int error, const char *cause);
void module_note_baseline(void);
bool module_left_nothing(void);

/* recorder.c */
#define RING_SIZE	(256 << 10)

/* The ring that a CPU writes */
struct ring {
	unsigned int stream;
	size_t size;
	const char *path;	/* of its raw trace */
};

const char *recorder_parameters(void);
int recorder_prepare(void);
int recorder_enable(bool enable);
const char *status(const char *key);
unsigned long status_number(const char *key);
const char *cpu_status(int cpu);
bool is_recording(void);
struct ring ring_of(int cpu);

/* capture.c */
struct bytes {
	char *data;
	size_t size;
};

struct bytes read_all(int fd);
struct bytes read_file(const char *path);
bool same_bytes(struct bytes a, struct bytes b);
bool capture_is_whole(struct bytes capture);
bool capture_has_cpu(struct bytes capture, int cpu);
bool capture_has_onset(struct bytes capture, int cpu);
bool capture_has_sleeper(struct bytes capture, int pid);
int capture_nr_incidents(struct bytes capture);
struct bytes capture_trace(struct bytes capture, unsigned int stream);
struct bytes capture_objects(struct bytes capture, int cpu);
struct bytes capture_switches(struct bytes capture, int cpu);
struct bytes capture_counts(struct bytes capture, int cpu);

#endif
