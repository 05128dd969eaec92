// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Makes a capture of a directory in Arm's debug and trace snapshot format. Its
 * snapshot.ini lists a file for each core, with its memory, and for each trace
 * unit, with its registers; another ties cores to units, and units to buffers.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "import/ini.h"

#define MAX_DEVICES	1024

/* What it takes to hold a key, besides its text */
#define KEY_COST	128

struct dump {
	const char *file;
	u64 address, offset, length;
};

struct snapshot {
	const struct cf_import *import;
	struct cf_capture *capture;
	char directory[PATH_MAX];
	struct cf_ini index, trace;
	DECLARE_VEC(devices, struct cf_ini);
	DECLARE_VEC(dumps, struct dump);
	DECLARE_VEC(sessions, struct cpuflight_cpu);	/* of cores that have had one already */

	/* One file can be named any number of times, but adds to the allowance once. */
	DECLARE_VEC(inodes, u64);
	u64 size, taken;
};

static int charge_allowance(struct snapshot *snapshot, u64 bytes)
{
	snapshot->taken += bytes;
	if (snapshot->taken > cf_allowance(snapshot->size))
		return cf_fail("%s: it is past the limit of %llu MiB for files of this size",
			       snapshot->directory, cf_allowance(snapshot->size) / MIB);
	return 0;
}

static int count_file(struct snapshot *snapshot, const char *path)
{
	struct stat status;
	u64 inode;

	if (stat(path, &status))
		return cf_fail("%s: %m", path);
	if (!S_ISREG(status.st_mode))
		return cf_fail("%s: not a regular file", path);

	inode = status.st_ino;
	vec_for_each(known, &snapshot->inodes) {
		if (*known == inode)
			return charge_allowance(snapshot, status.st_size);
	}
	snapshot->size += status.st_size;
	return vec_append(&snapshot->inodes, &inode, 1);
}

/* Somebody else's snapshot must not put our own files into a capture that we pass on. */
static int find_file(struct snapshot *snapshot, const char *name, char path[PATH_MAX])
{
	size_t length = strlen(snapshot->directory);
	char joined[2 * PATH_MAX];

	if (!name)
		return -1;
	snprintf(joined, sizeof(joined), "%s/%s", snapshot->directory, name);
	for (char *slash = joined + length; (slash = strchr(slash, '\\'));)
		*slash = '/';

	if (!realpath(joined, path))
		return cf_fail("%s: %m", joined);
	if (strncmp(path, snapshot->directory, length) != 0 || path[length] != '/')
		return cf_fail("%s: it lies outside the snapshot's directory", joined);
	return count_file(snapshot, path);
}

static int read_ini(struct snapshot *snapshot, const char *name,
		    struct cf_ini *ini)
{
	char path[PATH_MAX];

	return find_file(snapshot, name, path) ?:
	       cf_ini_read(ini, snapshot->import, path) ?:
	       charge_allowance(snapshot, ini->list.count * KEY_COST);
}

static int read_file(struct snapshot *snapshot, const char *name, u64 limit, struct cf_bytes *bytes)
{
	char path[PATH_MAX];

	return find_file(snapshot, name, path) ?:
	       cf_import_file(snapshot->import, path, limit, bytes);
}

/* One session may have traced nothing, and that is not to cost the others. */
static int read_buffer(struct snapshot *snapshot, const char *name, struct cf_bytes *trace)
{
	char path[PATH_MAX];
	struct stat status;

	if (find_file(snapshot, name, path))
		return -1;
	if (stat(path, &status) || status.st_size)
		return cf_import_file(snapshot->import, path, CF_MAX_TRACE, trace);
	cf_warn("%s: the file is empty", path);
	return 0;
}

static int read_index(struct snapshot *snapshot)
{
	if (!realpath(snapshot->import->directory, snapshot->directory))
		return cf_fail("%s: %m", snapshot->import->directory);
	if (read_ini(snapshot, "snapshot.ini", &snapshot->index) ||
	    read_ini(snapshot, cf_ini_require(&snapshot->index, "trace", "metadata"),
		     &snapshot->trace))
		return -1;

	vec_for_each(entry, &snapshot->index.list) {
		if (strcasecmp(entry->section, "device_list") != 0)
			continue;
		if (snapshot->devices.count == MAX_DEVICES)
			return cf_fail("%s: it has more than the limit of %d devices",
				       snapshot->index.path, MAX_DEVICES);
		if (!vec_grow(&snapshot->devices, 1) ||
		    read_ini(snapshot, entry->value, vec_last(&snapshot->devices)))
			return -1;
	}
	return 0;
}

static const struct cf_ini *find_device(const struct snapshot *snapshot, const char *name)
{
	vec_for_each(device, &snapshot->devices) {
		if (!strcasecmp(cf_ini_get(device, "device", "name") ?: "", name))
			return device;
	}
	cf_error_set("%s: no device in snapshot.ini is named %s", snapshot->trace.path, name);
	return NULL;
}

/* Gives the stream's ID, which is the place of the buffer's name in its file. */
static int add_buffer(struct snapshot *snapshot, const char *name, u32 *id, bool *is_framed)
{
	const struct cf_ini *trace = &snapshot->trace;
	struct cpuflight_stream stream = { .state = CPUFLIGHT_STREAM_STOPPED };

	vec_for_each(entry, &trace->list) {
		const char *format;

		if (strcasecmp(entry->key, "name") != 0)
			continue;
		if (strcasecmp(entry->value, name) != 0) {
			stream.id++;
			continue;
		}

		format = cf_ini_get(trace, entry->section, "format") ?: "coresight";
		*id = stream.id;
		*is_framed = !strcasecmp(format, "coresight");
		if (!*is_framed && strcasecmp(format, "source_data") != 0)
			return cf_fail("%s: [%s] format: give coresight or source_data",
				       trace->path, entry->section);
		if (cf_capture_stream(snapshot->capture, *id))
			return 0;
		return cf_capture_add_stream(snapshot->capture, &stream) ?:
		       read_buffer(snapshot, cf_ini_require(trace, entry->section, "file"),
				   &vec_last(&snapshot->capture->streams)->trace);
	}
	return cf_fail("%s: no buffer is named %s", trace->path, name);
}

static int read_register(const struct cf_ini *unit, const char *name, bool needed, u32 *to)
{
	u64 value = 0;

	if ((needed && !cf_ini_require(unit, "regs", name)) ||
	    cf_ini_number(unit, "regs", name, &value))
		return -1;
	*to = value;
	return 0;
}

static int read_unit(const struct cf_ini *unit, struct cpuflight_cpu *cpu)
{
	const char *type = cf_ini_require(unit, "device", "type");
	struct cpuflight_etm_settings *etm = &cpu->settings.etm;
	char name[16];

	if (!type)
		return -1;
	if (!strncasecmp(type, "ETM4", 4))
		cpu->protocol = CPUFLIGHT_PROTOCOL_ETM4;
	else if (!strncasecmp(type, "ETE", 3))
		cpu->protocol = CPUFLIGHT_PROTOCOL_ETE;
	else
		return cf_fail("%s: cpuflight reads ETM4 and ETE, not %s", unit->path, type);

	for (unsigned int i = 0; i < ARRAY_SIZE(etm->idr); i++) {
		snprintf(name, sizeof(name), "TRCIDR%u", i);
		if (read_register(unit, name, i <= 2, &etm->idr[i]))
			return -1;
	}
	return read_register(unit, "TRCCONFIGR", true, &etm->configr) ?:
	       read_register(unit, "TRCTRACEIDR", true, &etm->traceidr) ?:
	       read_register(unit, "TRCDEVARCH", cpu->protocol == CPUFLIGHT_PROTOCOL_ETE,
			     &etm->devarch);
}

static int list_dump(struct snapshot *snapshot, const struct cf_ini *keys)
{
	const char *section = keys->list.data[0].section;
	struct dump dump = { .file = cf_ini_get(keys, section, "file") };

	if (strncasecmp(section, "dump", 4) != 0 || !dump.file)
		return 0;
	if (!cf_ini_require(keys, section, "address"))
		return -1;
	return cf_ini_number(keys, section, "address", &dump.address) ?:
	       cf_ini_number(keys, section, "offset", &dump.offset) ?:
	       cf_ini_number(keys, section, "length", &dump.length) ?:
	       vec_append(&snapshot->dumps, &dump, 1);
}

/* A section at a time, so that no lookup goes through the whole file */
static int list_dumps(struct snapshot *snapshot, const struct cf_ini *core)
{
	struct cf_ini keys = { .path = core->path, .list.data = core->list.data };

	vec_for_each(entry, &core->list) {
		keys.list.count++;
		if (entry != vec_last(&core->list) &&
		    !strcasecmp(entry[1].section, entry->section))
			continue;
		if (charge_allowance(snapshot, keys.list.count * KEY_COST) ||
		    list_dump(snapshot, &keys))
			return -1;
		keys.list.data = entry + 1;
		keys.list.count = 0;
	}
	return 0;
}

/* A core named cpu_N is CPU N. Others are numbered as they come. */
static u32 cpu_number(const struct snapshot *snapshot, const char *core)
{
	const char *digits = strncasecmp(core, "cpu", 3) ? "" : core + 3 + (core[3] == '_');

	if (*digits && strlen(digits) < 9 && !digits[strspn(digits, "0123456789")])
		return strtoul(digits, NULL, 10);
	return snapshot->capture->cpus.count;
}

static bool is_core(const struct cf_ini_entry *entry)
{
	return !strcasecmp(entry->section, "core_trace_sources");
}

static int add_cpu(struct snapshot *snapshot, const char *core_name, const char *unit_name)
{
	const char *buffer = cf_ini_get(&snapshot->trace, "source_buffers", unit_name);
	const struct cf_ini *core = find_device(snapshot, core_name);
	const struct cf_ini *unit = find_device(snapshot, unit_name);
	struct cpuflight_cpu cpu = { .cpu = cpu_number(snapshot, core_name) };
	bool is_framed = false;

	/* Its trace was not captured. */
	if (!buffer)
		return 0;
	if (!core || !unit || read_unit(unit, &cpu) ||
	    add_buffer(snapshot, buffer, &cpu.stream, &is_framed))
		return -1;

	cpu.settings.etm.flags = is_framed ? CPUFLIGHT_ETM_FRAMED : 0;
	vec_for_each(entry, &snapshot->trace.list) {
		if (entry->key == core_name)
			break;
		if (is_core(entry) && !strcasecmp(entry->key, core_name) &&
		    cf_ini_get(&snapshot->trace, "source_buffers", entry->value))
			return vec_append(&snapshot->sessions, &cpu, 1);
	}
	return cf_capture_add_cpu(snapshot->capture, &cpu) ?: list_dumps(snapshot, core);
}

/* Each has its own buffer and settings, and the files do not say when it was taken. */
static int add_sessions(struct snapshot *snapshot)
{
	u32 next = 0;

	vec_for_each(cpu, &snapshot->capture->cpus)
		next = max_u64(next, cpu->desc.cpu + 1);
	vec_for_each(session, &snapshot->sessions) {
		session->cpu = next++;
		if (cf_capture_add_cpu(snapshot->capture, session))
			return -1;
		cf_warn("a core has another session of trace, which is CPU %u here", session->cpu);
	}
	return 0;
}

static int compare_dumps(const void *a, const void *b)
{
	const struct dump *first = a, *second = b;

	return strcmp(first->file, second->file) ?: compare_u64(first->address, second->address) ?:
	       compare_u64(first->offset, second->offset) ?:
	       compare_u64(first->length, second->length);
}

/* The cores share one memory, and most often list the same dumps of it. */
static int add_dumps(struct snapshot *snapshot)
{
	const struct dump *last = NULL;
	struct cf_bytes bytes = {};
	int err = 0;
	u64 size;

	vec_sort(&snapshot->dumps, compare_dumps);
	vec_for_each(dump, &snapshot->dumps) {
		if (err || (last && !compare_dumps(last, dump)))
			continue;
		if (!last || strcmp(last->file, dump->file) != 0) {
			bytes.count = 0;
			err = read_file(snapshot, dump->file, CF_MAX_CODE, &bytes);
		}
		if (!err &&
		    (dump->offset > bytes.count || dump->length > bytes.count - dump->offset))
			err = cf_fail("%s: it is shorter than its offset and length say",
				      dump->file);
		size = dump->length ?: bytes.count - dump->offset;
		err = err ?: charge_allowance(snapshot, size) ?:
		      cf_code_add(&snapshot->capture->code, dump->address,
				  bytes.data + dump->offset, size);
		last = dump;
	}
	free(bytes.data);
	return err;
}

int cf_import_opencsd(struct cf_capture *capture, const struct cf_import *import)
{
	struct snapshot snapshot = { .import = import, .capture = capture };
	int err = read_index(&snapshot);

	capture->system.arch = CPUFLIGHT_ARCH_ARM64;
	vec_for_each(entry, &snapshot.trace.list) {
		if (!err && is_core(entry))
			err = add_cpu(&snapshot, entry->key, entry->value);
	}
	if (!err && !capture->cpus.count)
		err = cf_fail("%s: it ties no core to a trace unit and a buffer",
			      snapshot.trace.path);
	err = err ?: add_sessions(&snapshot) ?: add_dumps(&snapshot) ?:
	      cf_import_symbols(import, &capture->symbols) ?: cf_capture_finish(capture);

	vec_for_each(device, &snapshot.devices)
		cf_ini_free(device);
	cf_ini_free(&snapshot.trace);
	cf_ini_free(&snapshot.index);
	free(snapshot.devices.data);
	free(snapshot.dumps.data);
	free(snapshot.sessions.data);
	free(snapshot.inodes.data);
	return err;
}
