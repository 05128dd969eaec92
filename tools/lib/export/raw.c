// SPDX-License-Identifier: GPL-2.0-or-later
/* Each CPU's bytes and the code, with options for libipt's tools, or as an OpenCSD snapshot. */
#include <stdlib.h>

#include "export/parts.h"

#define CODE_NAME	"code-%llx.bin"

#define CTL_MTC_PERIOD(ctl)	((ctl) >> 14 & 0xf)

/* What a file is about; it uses those that it needs. */
struct subject {
	const struct cf_export *export;
	const struct cf_recording *recording;
	const struct cf_history *history;
	const struct cpuflight_cpu *cpu;
	const struct cf_code_range *range;
};

typedef int file_filler(const struct subject *subject, FILE *file);

static int write_file(int directory, const char *name, file_filler *fill,
		      const struct subject *subject)
{
	FILE *file = cf_export_create(directory, name);

	return file ? cf_export_close(file, name, fill(subject, file)) : -1;
}

static int write_code(const struct subject *subject, FILE *file)
{
	fwrite(subject->range->bytes.data, 1, subject->range->bytes.count, file);
	return 0;
}

static int write_symbols(const struct subject *subject, FILE *file)
{
	cf_export_symbols(subject->recording->capture, true, file);
	return 0;
}

static int write_trace(const struct subject *subject, FILE *file)
{
	struct cf_bytes bytes = {};
	int err = cf_portable_trace(subject->export, subject->history, &bytes);

	if (!err && bytes.count)
		fwrite(bytes.data, 1, bytes.count, file);
	free(bytes.data);
	return err;
}

static int write_code_options(const struct subject *subject, FILE *file)
{
	vec_for_each(range, &subject->recording->capture->code.ranges)
		fprintf(file, "--raw " CODE_NAME ":0x%llx\n", range->address, range->address);
	return 0;
}

static int write_pt_options(const struct subject *subject, FILE *file)
{
	const struct cpuflight_pt_settings *pt = &subject->cpu->settings.pt;

	if (pt->family)
		fprintf(file, "--cpu %u/%u/%u\n", pt->family, pt->model, pt->stepping);
	fprintf(file, "--mtc-freq %llu\n--nom-freq %u\n--cpuid-0x15.eax %u\n--cpuid-0x15.ebx %u\n",
		CTL_MTC_PERIOD(pt->ctl), pt->nominal_ratio, pt->crystal_denominator,
		pt->crystal_numerator);
	return 0;
}

static int write_core(const struct subject *subject, FILE *file)
{
	size_t number = 0;

	fprintf(file, "[device]\nname=cpu_%u\nclass=core\ntype=ARMv8-A\n", subject->cpu->cpu);
	vec_for_each(range, &subject->recording->capture->code.ranges)
		fprintf(file, "\n[dump%zu]\nfile=" CODE_NAME "\naddress=0x%llx\nlength=0x%zx\n",
			++number, range->address, range->address, range->bytes.count);
	return 0;
}

static int write_unit(const struct subject *subject, FILE *file)
{
	const struct cpuflight_etm_settings *etm = &subject->cpu->settings.etm;

	fprintf(file, "[device]\nname=unit_%u\nclass=trace_source\ntype=%s\n", subject->cpu->cpu,
		subject->cpu->protocol == CPUFLIGHT_PROTOCOL_ETE ? "ETE" : "ETM4");
	fprintf(file, "\n[regs]\nTRCCONFIGR=0x%x\nTRCTRACEIDR=0x%x\nTRCDEVARCH=0x%x\n",
		etm->configr, etm->traceidr, etm->devarch);
	for (size_t i = 0; i < ARRAY_SIZE(etm->idr); i++)
		fprintf(file, "TRCIDR%zu=0x%x\n", i, etm->idr[i]);
	return 0;
}

/* The @format has the number of each, as often as it likes. */
static void for_cpus(const struct subject *subject, FILE *file, const char *format)
{
	vec_for_each(history, &subject->recording->cpus)
		fprintf(file, format, history->trace.cpu->desc.cpu);
}

static int write_index(const struct subject *subject, FILE *file)
{
	fputs("[snapshot]\nversion=1.0\n\n[trace]\nmetadata=trace.ini\n\n[device_list]\n", file);
	for_cpus(subject, file, "core%1$u=cpu%1$u.ini\nunit%1$u=unit%1$u.ini\n");
	return 0;
}

static int write_buffers(const struct subject *subject, FILE *file)
{
	const struct cf_recording *recording = subject->recording;

	fputs("[trace_buffers]\nbuffers=", file);
	vec_for_each(history, &recording->cpus)
		fprintf(file, "buffer%u%c", history->trace.cpu->desc.cpu,
			history == vec_last(&recording->cpus) ? '\n' : ',');
	for_cpus(subject, file,
		 "\n[buffer%1$u]\nname=cpu%1$u\nfile=cpu%1$u.etm\nformat=source_data\n");
	fputs("\n[source_buffers]\n", file);
	for_cpus(subject, file, "unit_%1$u=cpu%1$u\n");
	fputs("\n[core_trace_sources]\n", file);
	for_cpus(subject, file, "cpu_%1$u=unit_%1$u\n");
	return 0;
}

static int write_cpu_file(int directory, const char *stem, const char *type, file_filler *fill,
			  const struct subject *subject)
{
	char name[32];

	snprintf(name, sizeof(name), "%s%u.%s", stem, subject->cpu->cpu, type);
	return write_file(directory, name, fill, subject);
}

static int write_cpu(int directory, const struct subject *subject)
{
	if (subject->cpu->protocol == CPUFLIGHT_PROTOCOL_INTEL_PT)
		return write_cpu_file(directory, "cpu", "pt", write_trace, subject) ?:
		       write_cpu_file(directory, "cpu", "options", write_pt_options, subject);
	return write_cpu_file(directory, "cpu", "etm", write_trace, subject) ?:
	       write_cpu_file(directory, "cpu", "ini", write_core, subject) ?:
	       write_cpu_file(directory, "unit", "ini", write_unit, subject);
}

int cf_export_raw(const struct cf_export *export, int directory)
{
	const struct cf_capture *capture = export->recording->capture;
	struct subject subject = { export, export->recording };
	char name[32];

	vec_for_each(history, &export->recording->cpus) {
		subject.history = history;
		subject.cpu = &history->trace.cpu->desc;
		if (write_cpu(directory, &subject))
			return -1;
	}
	vec_for_each(range, &capture->code.ranges) {
		subject.range = range;
		snprintf(name, sizeof(name), CODE_NAME, range->address);
		if (write_file(directory, name, write_code, &subject))
			return -1;
	}

	if (write_file(directory, "kallsyms", write_symbols, &subject))
		return -1;
	if (capture->system.arch == CPUFLIGHT_ARCH_X86_64)
		return write_file(directory, "code.options", write_code_options, &subject);
	return write_file(directory, "snapshot.ini", write_index, &subject) ?:
	       write_file(directory, "trace.ini", write_buffers, &subject);
}
