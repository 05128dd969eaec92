// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A perf.data directory, as if perf had traced each CPU's kernel mode. The layouts are
 * in perf.data-file-format.txt; the decoders' settings are as perf 6.1 writes them.
 */
#include <stdlib.h>
#include <string.h>

#include <linux/perf_event.h>

#include "export/parts.h"
#include "view/strings.h"

#define RECORD_AUXTRACE_INFO	70
#define RECORD_AUXTRACE		71
#define AUXTRACE_INTEL_PT	1
#define AUXTRACE_CS_ETM		3

/* In the order in which they are stored */
enum feature {
	FEATURE_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NR_CPUS,
	FEATURE_AUXTRACE = 18,
	FEATURE_DIRECTORY = 24,
};

static const enum feature features[] = {
	FEATURE_RELEASE, FEATURE_ARCH, FEATURE_NR_CPUS, FEATURE_AUXTRACE, FEATURE_DIRECTORY,
};

/* Any will do for these, but a PMU's type must be none of the kernel's fixed ones. */
#define PMU_TYPE		100
#define EVENT_ID		1

/* An intel_pt event's config has IA32_RTIT_CTL's own bits. */
#define CTL_CYC			BIT(1)
#define CTL_MTC			BIT(9)
#define CTL_TSC			BIT(10)
#define CTL_NO_RETCOMP		BIT(11)
#define CTL_MTC_PERIOD		(0xfULL << 14)

/* Threads change at the records' times. perf's finer way stalls where trace is missing. */
#define SWITCH_BY_TIME		2

#define ETM4_MAGIC		0x4040404040404040ULL
#define ETE_MAGIC		0x5050505050505050ULL
#define RESERVED_TRACE_ID	0x70

struct section {
	u64 offset, size;
};

struct head {
	char magic[8];
	u64 header_size, attr_size;
	struct section attrs, data, unused;
	u64 features[4];

	u64 id;
	u8 attr[PERF_ATTR_SIZE_VER5];
	struct section ids;
};

struct sample_id {
	u32 pid, tid;
	u64 time;
	u64 cpu;
	u64 id;
};

struct auxtrace {
	struct perf_event_header header;
	u64 size, offset, reference;
	u32 index, tid, cpu, unused;
};

struct writer {
	const struct cf_export *export;
	const struct cf_capture *capture;
	FILE *file;
	bool is_pt;
	bool is_timed;
	u64 time_shift, time_mult, time_zero;
	DECLARE_VEC(traces, struct section);
};

#define write_object(writer, object)	fwrite(&(object), sizeof(object), 1, (writer)->file)

static u64 scale_time(const struct writer *writer, u64 time)
{
	return (__uint128_t)time * writer->time_mult >> writer->time_shift;
}

/* The kernel log's, as nearly as 32 bits of a factor allow. It is right at the end. */
static void choose_clock(struct writer *writer)
{
	u64 hz = writer->capture->system.clock_hz, end = writer->export->recording->zero_time, ns;

	/* perf 6.1 cannot place CoreSight's timestamps. */
	writer->is_timed = writer->is_pt && hz;
	if (!writer->is_timed)
		return;

	writer->time_shift = 32;
	do
		writer->time_mult = (NS_PER_SECOND << --writer->time_shift) / hz;
	while (writer->time_mult > UINT32_MAX);
	writer->is_timed = writer->time_mult;
	if (!cf_time_to_log(writer->capture, end, &ns))
		writer->time_zero = ns - scale_time(writer, end);
}

static struct sample_id sample_id(const struct writer *writer, u32 cpu, u64 time,
				  const struct cpuflight_thread *thread)
{
	return (struct sample_id) {
		.pid = thread ? thread->tgid : UINT32_MAX,
		.tid = thread ? thread->pid : UINT32_MAX,
		.time = time ? writer->time_zero + scale_time(writer, time) : 0,
		.cpu = cpu,
		.id = EVENT_ID,
	};
}

static void write_record(struct writer *writer, u32 type, u16 misc, const void *body, size_t size,
			 struct sample_id id)
{
	struct perf_event_header header = { type, misc, sizeof(header) + size + sizeof(id) };

	if (!writer->is_timed)
		header.size -= sizeof(id.time);
	write_object(writer, header);
	fwrite(body, size, 1, writer->file);
	write_object(writer, id.pid);
	write_object(writer, id.tid);
	if (writer->is_timed)
		write_object(writer, id.time);
	write_object(writer, id.cpu);
	write_object(writer, id.id);
}

static int write_info(struct writer *writer, u64 type, const u64 *words, size_t count)
{
	size_t size = sizeof(struct perf_event_header) + sizeof(type) + count * sizeof(*words);
	const struct perf_event_header header = { RECORD_AUXTRACE_INFO, 0, size };

	if (size > UINT16_MAX)
		return cf_fail("too many CPUs for perf's format: choose some with --cpu");
	write_object(writer, header);
	write_object(writer, type);
	fwrite(words, sizeof(*words), count, writer->file);
	return 0;
}

static const struct cpuflight_pt_settings *pt_settings(const struct writer *writer)
{
	return &writer->export->recording->cpus.data[0].trace.cpu->desc.settings.pt;
}

static int write_pt_info(struct writer *writer)
{
	const struct cpuflight_pt_settings *pt = pt_settings(writer);
	const u64 words[] = {
		PMU_TYPE, writer->time_shift, writer->time_mult, writer->time_zero,
		writer->is_timed, CTL_TSC, CTL_NO_RETCOMP, SWITCH_BY_TIME,
		false /* snapshots */, true /* a trace for each CPU */, CTL_MTC, CTL_MTC_PERIOD,
		pt->crystal_numerator, pt->crystal_denominator, CTL_CYC, pt->nominal_ratio,
		0 /* the length of a filter */,
	};

	vec_for_each(history, &writer->export->recording->cpus) {
		u64 other = history->trace.cpu->desc.settings.pt.ctl;

		if (other & pt->ctl & CTL_MTC && (other ^ pt->ctl) & CTL_MTC_PERIOD)
			return cf_fail("perf takes one MTC period for all CPUs, and CPU %u has another: choose some with --cpu",
				       history->trace.cpu->desc.cpu);
	}
	return write_info(writer, AUXTRACE_INTEL_PT, words, ARRAY_SIZE(words));
}

/* Units with a sink each may have the same trace ID, and perf tells CPUs apart by that. */
static u64 trace_id_of(const struct writer *writer, const struct cf_history *history)
{
	return history - writer->export->recording->cpus.data + 1;
}

static int write_etm_info(struct writer *writer)
{
	const struct cf_recording *recording = writer->export->recording;
	const u64 start[] = { 1 /* version */, (u64)PMU_TYPE << 32 | recording->cpus.count, false };
	DECLARE_VEC(words, u64) = {};
	int err = vec_append(&words, start, ARRAY_SIZE(start));

	vec_for_each(history, &recording->cpus) {
		const struct cpuflight_cpu *cpu = &history->trace.cpu->desc;
		const struct cpuflight_etm_settings *etm = &cpu->settings.etm;
		bool is_ete = cpu->protocol == CPUFLIGHT_PROTOCOL_ETE;
		const u64 unit[] = {
			is_ete ? ETE_MAGIC : ETM4_MAGIC, cpu->cpu, 7 + is_ete, etm->configr,
			trace_id_of(writer, history), etm->idr[0], etm->idr[1], etm->idr[2],
			etm->idr[8], 0 /* TRCAUTHSTATUS */, etm->devarch,
		};

		err = err ?: vec_append(&words, unit, ARRAY_SIZE(unit) - !is_ete);
	}
	if (!err && recording->cpus.count >= RESERVED_TRACE_ID)
		err = cf_fail("perf takes at most %d CPUs of CoreSight: choose some with --cpu",
			      RESERVED_TRACE_ID - 1);
	err = err ?: write_info(writer, AUXTRACE_CS_ETM, words.data, words.count);
	free(words.data);
	return err;
}

/* perf adds the rest from kcore, but only where this leaves room. */
static void write_kernel_map(struct writer *writer)
{
	const struct cf_code_range *lowest = writer->capture->code.ranges.data;
	const struct {
		u32 pid, tid;
		u64 start, size, offset;
		char name[24];
	} map = {
		-1, 0, lowest->address, lowest->bytes.count, lowest->address,
		"[kernel.kallsyms]_stext",
	};

	write_record(writer, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, &map, sizeof(map),
		     sample_id(writer, 0, 0, NULL));
}

static void write_timeslice(struct writer *writer, u32 cpu, u64 time,
			    const struct cpuflight_thread *thread)
{
	struct sample_id id = sample_id(writer, cpu, time, thread);
	struct {
		u32 pid, tid;
		char text[24];
	} name = { id.pid, id.tid };
	const u32 previous[] = { -1, -1 };

	/* perf prints whatever it is given, and has its own name for the idle threads. */
	for (size_t i = 0; i < sizeof(thread->comm) && thread->comm[i]; i++)
		name.text[i] = (char)(thread->comm[i] >= ' ' && thread->comm[i] <= '~' ?
				      thread->comm[i] : '?');
	if (thread->pid)
		write_record(writer, PERF_RECORD_COMM, 0, &name, sizeof(name), id);
	write_record(writer, PERF_RECORD_SWITCH_CPU_WIDE, 0, previous, sizeof(previous), id);
}

/* Each record names the thread whose timeslice it ends. */
static void write_timeslices(struct writer *writer, const struct cf_trace *trace)
{
	const struct cf_cpu *cpu = trace->cpu;
	bool is_known = !cpu->switches.lost;
	u64 start = 0;

	vec_for_each(change, &cpu->switches) {
		if (is_known)
			write_timeslice(writer, cpu->desc.cpu, start, &change->prev);
		start = change->time;
		is_known = true;
	}
	if (is_known && cf_last_thread(cpu))
		write_timeslice(writer, cpu->desc.cpu, start, cf_last_thread(cpu));
}

static int write_trace(struct writer *writer, const struct cf_history *history,
		       const struct cf_bytes *bytes)
{
	struct section place = { ftello(writer->file), sizeof(struct auxtrace) };
	const struct auxtrace record = {
		.header = { RECORD_AUXTRACE, 0, sizeof(record) },
		.size = (bytes->count + 7) & -8ULL,
		.reference = history->ending.time,
		.index = history - writer->export->recording->cpus.data,
		.tid = -1,
		.cpu = history->trace.cpu->desc.cpu,
	};
	const u64 extent[] = { 0, bytes->count, 0 /* flags */ }, padding = 0;

	if (!bytes->count)
		return 0;
	write_object(writer, record);
	fwrite(bytes->data, 1, bytes->count, writer->file);
	fwrite(&padding, 1, record.size - bytes->count, writer->file);
	if (!writer->is_pt)
		write_record(writer, PERF_RECORD_AUX, 0, extent, sizeof(extent),
			     sample_id(writer, record.cpu, 0, NULL));
	if (writer->is_timed)
		write_timeslices(writer, &history->trace);
	return vec_append(&writer->traces, &place, 1);
}

/* perf 6.1 takes all CoreSight trace that is not in frames for the first CPU's. */
static int write_cpu(struct writer *writer, const struct cf_history *history)
{
	struct cf_bytes bytes = {}, framed = {};
	int err = cf_portable_trace(writer->export, history, &bytes);

	if (!err && !writer->is_pt)
		err = cf_append_frames(&framed, trace_id_of(writer, history), &bytes);
	err = err ?: write_trace(writer, history, writer->is_pt ? &bytes : &framed);
	free(framed.data);
	free(bytes.data);
	return err;
}

static void write_string(struct writer *writer, const char *text)
{
	u32 size = strlen(text) + 1;

	write_object(writer, size);
	fwrite(text, size, 1, writer->file);
}

static void write_feature(struct writer *writer, enum feature feature)
{
	const struct cpuflight_system *system = &writer->capture->system;
	const u32 limit = vec_last(&writer->capture->cpus)->desc.cpu + 1, cpus[] = { limit, limit };
	const u64 nr_traces = writer->traces.count, one_file = 0;
	char text[CF_TEXT_SIZE];

	switch (feature) {
	case FEATURE_RELEASE:
		write_string(writer, cf_escape(text, system->release, sizeof(system->release)));
		break;
	case FEATURE_ARCH:
		write_string(writer, writer->is_pt ? "x86_64" : "aarch64");
		break;
	case FEATURE_NR_CPUS:
		write_object(writer, cpus);
		break;
	case FEATURE_AUXTRACE:
		write_object(writer, nr_traces);
		vec_for_each(trace, &writer->traces)
			write_object(writer, *trace);
		break;
	case FEATURE_DIRECTORY:
		write_object(writer, one_file);
	}
}

static struct head make_header(const struct writer *writer, u64 end_of_data)
{
	const struct perf_event_attr attr = {
		.type = PMU_TYPE,
		.size = PERF_ATTR_SIZE_VER5,
		.config = writer->is_pt ? pt_settings(writer)->ctl : 0,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CPU |
			       PERF_SAMPLE_IDENTIFIER | (writer->is_timed ? PERF_SAMPLE_TIME : 0),
		.exclude_user = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
		.context_switch = 1,
	};
	struct head head = {
		.magic = "PERFILE2",
		.header_size = offsetof(struct head, id),
		.attr_size = sizeof(head.attr) + sizeof(head.ids),
		.attrs = { offsetof(struct head, attr), sizeof(head.attr) + sizeof(head.ids) },
		.data = { sizeof(head), end_of_data - sizeof(head) },
		.id = EVENT_ID,
		.ids = { offsetof(struct head, id), sizeof(head.id) },
	};

	memcpy(head.attr, &attr, sizeof(head.attr));
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		head.features[0] |= BIT(features[i]);
	return head;
}

/* The features follow the data, behind a table of them. */
static int write_header_and_features(struct writer *writer)
{
	struct section table[ARRAY_SIZE(features)] = {};
	off_t end_of_data = ftello(writer->file);
	const struct head head = make_header(writer, end_of_data);

	write_object(writer, table);
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		table[i].offset = ftello(writer->file);
		write_feature(writer, features[i]);
		table[i].size = ftello(writer->file) - table[i].offset;
	}
	if (fseeko(writer->file, end_of_data, SEEK_SET) || !write_object(writer, table) ||
	    fseeko(writer->file, 0, SEEK_SET) || !write_object(writer, head))
		return cf_fail("data: %m");
	return 0;
}

static int write_data(struct writer *writer)
{
	const struct head placeholder = {};

	write_object(writer, placeholder);
	if (writer->is_pt ? write_pt_info(writer) : write_etm_info(writer))
		return -1;
	write_kernel_map(writer);
	vec_for_each(history, &writer->export->recording->cpus) {
		if (write_cpu(writer, history))
			return -1;
	}
	return write_header_and_features(writer);
}

int cf_export_perf(const struct cf_export *export, int directory)
{
	const struct cf_capture *capture = export->recording->capture;
	struct writer writer = {
		export, capture, .is_pt = capture->system.arch == CPUFLIGHT_ARCH_X86_64,
	};
	int err;

	if (!capture->code.ranges.count ||
	    !cf_is_kernel_address(capture->code.ranges.data->address))
		return cf_fail("perf needs a kernel's code, and this recording has none");

	choose_clock(&writer);
	writer.file = cf_export_create(directory, "data");
	err = writer.file ? cf_export_close(writer.file, "data", write_data(&writer)) : -1;
	free(writer.traces.data);
	return err ?: cf_export_kcore_dir(capture, directory);
}
