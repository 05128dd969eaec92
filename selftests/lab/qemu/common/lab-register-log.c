// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The register log: the general registers before each instruction that the
 * instruction log counts. It has the ends of the last few periods of tracing.
 *
 * $LAB_REGISTER_LOG/cpuN.registers is a sequence of 64-bit words in host order.
 * A period is the number of its instructions, and then for each of them:
 *
 *	its address;
 *	a mask of the registers that differ from the record before, or in a
 *	period's first record from 0, by the numbers that instructions have for them;
 *	the values of those registers, from the lowest number up.
 */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "sysemu/sysemu.h"
#include "lab-register-log.h"

#define MAX_REGISTERS	32
#define PERIODS_KEPT	8
#define RECORDS_KEPT	262144
/* One more is for the instruction at hand. */
#define SLOTS		(RECORDS_KEPT + 1)

struct record {
	uint64_t ip;
	uint64_t registers[MAX_REGISTERS];
};

struct period {
	struct record *ring;
	uint64_t length;
};

struct register_log {
	FILE *file;
	Notifier at_exit;
	struct period periods[PERIODS_KEPT], *current;
	uint64_t nr_periods;
};

static void write_record(FILE *file, const struct record *record, const struct record *before)
{
	uint64_t words[2 + MAX_REGISTERS] = { record->ip };
	size_t count = 2;

	for (int i = 0; i < MAX_REGISTERS; i++) {
		if (record->registers[i] != before->registers[i]) {
			words[1] |= 1ULL << i;
			words[count++] = record->registers[i];
		}
	}
	fwrite(words, sizeof(*words), count, file);
}

static void write_period(FILE *file, const struct period *period)
{
	static const struct record zeros;
	const struct record *before = &zeros;
	uint64_t count = MIN(period->length, RECORDS_KEPT);

	fwrite(&count, sizeof(count), 1, file);
	for (uint64_t i = period->length - count; i < period->length; i++) {
		write_record(file, &period->ring[i % SLOTS], before);
		before = &period->ring[i % SLOTS];
	}
}

static void write_log(Notifier *notifier, void *unused)
{
	struct register_log *log = container_of(notifier, struct register_log, at_exit);
	uint64_t count = MIN(log->nr_periods, PERIODS_KEPT);

	for (uint64_t i = log->nr_periods - count; i < log->nr_periods; i++)
		write_period(log->file, &log->periods[i % PERIODS_KEPT]);
	if (fflush(log->file) || ferror(log->file))
		error_report("cannot write the register log: %s", strerror(errno));
}

struct register_log *register_log_new(FILE *file)
{
	static GMutex notifiers_lock;
	struct register_log *log = g_new0(struct register_log, 1);

	log->file = file;
	log->at_exit.notify = write_log;
	g_mutex_lock(&notifiers_lock);
	qemu_add_exit_notifier(&log->at_exit);
	g_mutex_unlock(&notifiers_lock);
	return log;
}

void register_log_start_period(struct register_log *log)
{
	log->current = &log->periods[log->nr_periods++ % PERIODS_KEPT];
	log->current->length = 0;
	if (!log->current->ring)
		log->current->ring = g_new0(struct record, SLOTS);
}

void register_log_begin(struct register_log *log, uint64_t ip, const uint64_t *registers,
			size_t count)
{
	struct record *record = &log->current->ring[log->current->length % SLOTS];

	record->ip = ip;
	memcpy(record->registers, registers, count * sizeof(*registers));
}

void register_log_complete(struct register_log *log)
{
	log->current->length++;
}
