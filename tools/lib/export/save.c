// SPDX-License-Identifier: GPL-2.0-or-later
/* From a dump to a capture, in memory that grows with neither the rings nor the code. */
#include <stdio.h>

#include "base/progress.h"
#include "capture/clock.h"
#include "capture/writer.h"
#include "export/save.h"
#include "export/trim.h"
#include "guest/filter.h"
#include "guest/watch.h"
#include "kernel/kernel.h"

/* Of an incident's ring. A larger one goes to a temporary file. */
#define MAX_ON_HEAP	(8 * MIB)

static void save_trace(void *writer, const struct cf_stream *piece)
{
	cf_write_trace(writer, piece);
	cf_progress_add(piece->trace.count);
}

static void save_code(void *writer, const struct cf_code *code)
{
	cf_write_code(writer, code);
}

static bool may_have_guests(const struct cf_saving *saving, const struct cf_stream *stream)
{
	struct cf_guest_watch watch;

	cf_guest_watch_begin(&watch, saving->capture, stream);
	cf_bulk_preview_trace(saving->bulk, stream, &(struct cf_stream_callbacks) {
		&watch, .trace = cf_guest_watch_add,
	});
	return cf_guest_watch_end(&watch);
}

static int save_stream(const struct cf_saving *saving, struct cf_trim *trim,
		       struct cf_writer *writer, struct cf_stream *stream,
		       const struct cpuflight_cpu *cpu)
{
	int err;

	if (saving->last_ns || may_have_guests(saving, stream)) {
		err = cf_bulk_read_trace(saving->bulk, stream, NULL) ?:
		      cf_stream_rewrite(saving->capture, stream, cpu, cf_rewrite_guests, NULL);
		if (!err && saving->last_ns)
			err = cf_stream_rewrite(saving->capture, stream, cpu, cf_trim_trace, trim);
		cf_write_stream(writer, &stream->desc);
	} else {
		cf_write_stream(writer, &stream->desc);
		err = cf_bulk_read_trace(saving->bulk, stream, &(struct cf_stream_callbacks) {
			writer, .trace = save_trace,
		});
	}
	if (!err)
		save_trace(writer, stream);
	cf_stream_free(stream);
	return err;
}

/* No guest's trace may be saved. With --last, the onset is not among what is asked for. */
static int prepare_onset(const struct cf_capture *capture, struct cf_stream *stream,
			 const struct cpuflight_cpu *cpu, bool is_trimmed)
{
	if (is_trimmed)
		cf_stream_drop_onset(stream);
	if (!stream->onset)
		return 0;
	return cf_stream_rewrite(capture, &stream->onset->stream, cpu, cf_rewrite_guests, NULL);
}

static int save_onset(const struct cf_saving *saving, struct cf_writer *writer,
		      struct cf_stream *stream, const struct cpuflight_cpu *cpu)
{
	int err = cf_bulk_read_onset(saving->bulk, saving->capture, stream) ?:
		  prepare_onset(saving->capture, stream, cpu, saving->last_ns);

	if (!err)
		cf_write_onset(writer, stream);
	cf_stream_drop_onset(stream);
	cf_spill_drop_pages(&saving->capture->spill);
	return err;
}

static int save_cpu(const struct cf_saving *saving, const struct cf_trim *trim,
		    struct cf_writer *writer, struct cf_cpu cpu)
{
	int err;

	cf_bulk_read_logs(saving->bulk, &cpu);
	cf_infer_last_thread(&cpu);
	err = cf_trim_logs(trim, &cpu);
	cf_write_cpu(writer, &cpu);
	cf_cpu_free(&cpu);
	return err;
}

static int save_pieces(const struct cf_saving *saving, struct cf_trim *trim,
		       struct cf_writer *writer)
{
	const struct cf_stream_callbacks callbacks = { writer, .code = save_code };
	struct cf_capture *capture = saving->capture;
	bool stream_written[CF_MAX_CPUS] = {};

	vec_for_each(cpu, &capture->cpus) {
		struct cf_stream *stream = cf_capture_stream(capture, cpu->desc.stream);
		bool is_first = !stream_written[stream->desc.id];

		if (writer->error || !saving->cpus->has[cpu->desc.cpu])
			continue;
		stream_written[stream->desc.id] = true;
		if ((is_first && save_stream(saving, trim, writer, stream, &cpu->desc)) ||
		    save_cpu(saving, trim, writer, *cpu) ||
		    (is_first && save_onset(saving, writer, stream, &cpu->desc)))
			return -1;
	}

	cf_write_changes(writer, &capture->changes);
	if (cf_bulk_read_text(saving->bulk, capture, &callbacks))
		return -1;
	if (!capture->code.size)
		cf_warn(CF_NO_CODE_WARNING);
	if (saving->without_log)
		capture->log.count = 0;
	cf_write_texts(writer, capture);
	return 0;
}

static int save_dump(const struct cf_saving *saving, struct cf_trim *trim, struct cf_writer *writer)
{
	u64 total = 0;
	int err;

	vec_for_each(stream, &saving->capture->streams)
		total += min_u64(stream->desc.ring_size, CF_MAX_TRACE);
	cf_progress_begin("Saving", total);
	err = save_pieces(saving, trim, writer);
	cf_progress_end();
	return err;
}

static int save_whole(const struct cf_saving *saving, struct cf_trim *trim,
		      struct cf_writer *writer)
{
	struct cf_capture *capture = saving->capture;

	if (cf_capture_rewrite(capture, cf_rewrite_guests, NULL) ||
	    (saving->last_ns && cf_capture_rewrite(capture, cf_trim_trace, trim)))
		return -1;
	vec_for_each(cpu, &capture->cpus) {
		if (cf_trim_logs(trim, cpu) ||
		    prepare_onset(capture, cf_capture_stream(capture, cpu->desc.stream), &cpu->desc,
				  saving->last_ns))
			return -1;
		cf_spill_drop_pages(&capture->spill);
	}
	if (saving->without_log)
		capture->log.count = 0;
	cf_write_recording(writer, capture, saving->cpus);
	return 0;
}

struct incident_saving {
	struct cf_writer *writer;
	const struct cpuflight_trigger *listed;
};

static int save_incident_stream(void *context, struct cf_capture *incident,
				struct cf_stream *stream)
{
	const struct incident_saving *saving = context;
	struct cf_writer *writer = saving->writer;
	bool is_written = false;

	if (writer->incident != incident->incident)
		cf_write_incident_head(writer, incident, saving->listed);
	vec_for_each(cpu, &incident->cpus) {
		if (cpu->desc.stream != stream->desc.id)
			continue;
		if (!is_written) {
			if (cf_stream_rewrite(incident, stream, &cpu->desc, cf_rewrite_guests,
					      NULL) ||
			    prepare_onset(incident, stream, &cpu->desc, false))
				return -1;
			cf_write_stream(writer, &stream->desc);
			cf_write_trace(writer, stream);
		}
		is_written = true;
		cf_infer_last_thread(cpu);
		cf_write_cpu(writer, cpu);
	}
	if (is_written)
		cf_write_onset(writer, stream);
	cf_spill_drop_pages(&incident->spill);
	return 0;
}

/* One that cannot be read does not cost the rest. Without its log of changes, it is all a gap. */
static int save_incidents(const struct cf_saving *saving, struct cf_writer *writer)
{
	const struct cf_capture *capture = saving->capture;

	for (u32 number = 1; number <= capture->incidents.count && !writer->error; number++) {
		struct incident_saving context = { writer, &capture->incidents.data[number - 1] };
		const struct cf_stream_sink sink = { save_incident_stream, &context };
		struct cf_capture incident = {
			.incident = number, .sink = &sink,
			.spill.on_heap = CF_HEAP_SHARE - MAX_ON_HEAP,
		};

		if (cf_bulk_read_incident(saving->bulk, capture, &incident)) {
			cf_warn("going on without incident %u: %s", number, cf_error());
			cf_mark_changes_lost(&incident.changes);
		}
		if (saving->without_log)
			incident.log.count = 0;
		if (writer->incident == number)
			cf_write_incident_tail(writer, &incident);
		cf_capture_free(&incident);
	}
	return cf_check_memory();
}

static void forget_message(struct cpuflight_trigger *trigger)
{
	memset(trigger->message, 0, sizeof(trigger->message));
}

int cf_save(const struct cf_saving *saving, FILE *file)
{
	struct cf_capture *capture = saving->capture;
	struct cf_trim trim = { cf_ticks_in(capture, saving->last_ns) };
	struct cf_writer writer;
	int err;

	if (saving->last_ns && !capture->system.clock_hz)
		return cf_fail("the rate of this trace's clock is not known: leave out --last");
	if (capture->purpose != CF_READ_ALL)
		capture->incidents.count = 0;
	if (saving->without_log) {
		forget_message(&capture->trigger);
		vec_for_each(trigger, &capture->incidents)
			forget_message(trigger);
	}

	cf_writer_open(&writer, file, capture);
	cf_write_incident_list(&writer, capture);
	err = (saving->bulk->is_dump ? save_dump : save_whole)(saving, &trim, &writer) ?:
	      save_incidents(saving, &writer);
	return cf_writer_close(&writer, err);
}

int cf_save_code(struct cf_capture *capture, FILE *file)
{
	static const struct cf_cpu_set none;

	capture->notes |= CPUFLIGHT_NOTE_CODE_ONLY;
	capture->log.count = 0;
	capture->sleepers.count = 0;
	forget_message(&capture->trigger);
	return cf_capture_write(capture, &none, file);
}
