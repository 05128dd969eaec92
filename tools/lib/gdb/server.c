// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The packets, as in the appendix "GDB Remote Serial Protocol" of gdb's manual. One that we do not
 * know gets an empty reply, and one that is malformed or refused gets an error.
 */
#include <errno.h>

#include "gdb/server.h"
#include "gdb/target.h"
#include "view/strings.h"

#define MAX_POINTS	4096
#define GDB_SIGINT	2
#define GDB_SIGTRAP	5

/* The thread IDs that stand for several */
#define ANY_TASK	0
#define ALL_TASKS	UINT32_MAX

struct server {
	struct cf_target target;
	u32 selected;		/* for reading registers, */
	u32 resumed;		/* and for running, or one of those that stand for several */
	u32 left_behind;	/* gdb's own thread after a jump of which it does not know, or 0 */
	struct cf_bytes reply;
	struct cf_bytes object;	/* that gdb is reading piece by piece */
	const void *object_kind;
	bool is_over, is_silent;
};

/* Each handler gets what follows the packet's name. It returns -1 only if we cannot go on. */
typedef int handler(struct server *server, const char *rest);

static int reply(struct server *server, const char *text)
{
	cf_put(&server->reply, "%s", text);
	return 0;
}

static int refuse(struct server *server, int error)
{
	server->reply.count = 0;
	cf_put(&server->reply, "E%02x", error);
	return 0;
}

static int agree(struct server *server, const char *rest)
{
	return reply(server, "OK");
}

static int refuse_write(struct server *server, const char *rest)
{
	return refuse(server, EROFS);
}

static bool take_id(const char **text, u32 *id)
{
	u64 number = ALL_TASKS;

	if (!cf_take(text, "-1") && (!cf_take_number(text, &number) || number >= ALL_TASKS))
		return false;
	*id = number;
	return true;
}

/* "NUMBER,NUMBER", and nothing more */
static bool take_range(const char *text, u64 *start, u64 *size)
{
	return cf_take_number(&text, start) && cf_take(&text, ",") &&
	       cf_take_number(&text, size) && !*text;
}

static bool is_one(u32 id)
{
	return id != ANY_TASK && id != ALL_TASKS;
}

static int find_task(struct server *server, u32 id, struct cf_task *task)
{
	struct cf_target *target = &server->target;

	return cf_tasks_find(&target->tasks, &target->position, is_one(id) ? id : server->selected,
			     task);
}

/* For the result of find_task(), if that is not 0 */
static int no_task(struct server *server, int result)
{
	return result < 0 ? -1 : refuse(server, ESRCH);
}

static int tell_features(struct server *server, const char *rest)
{
	cf_put(&server->reply, "PacketSize=%x;QStartNoAckMode+;ReverseContinue+;ReverseStep+;"
	       "swbreak+;hwbreak+;qXfer:features:read+;qXfer:threads:read+;qXfer:exec-file:read+;"
	       "qXfer:libraries:read+", CF_PACKET_SIZE);
	return 0;
}

static int stop_acks(struct server *server, const char *rest)
{
	server->target.link->has_acks = false;
	return reply(server, "OK");
}

static int tell_stop(struct server *server, const char *rest)
{
	static const char * const points[] = { "swbreak", "hwbreak", "watch", "rwatch", "awatch" };
	const struct cf_stop *stop = &server->target.stop;

	cf_put(&server->reply, "T%02xthread:%x;",
	       stop->cause == CF_STOP_INTERRUPTED ? GDB_SIGINT : GDB_SIGTRAP, stop->task);
	if (stop->cause == CF_STOP_BEGINNING || stop->cause == CF_STOP_END)
		cf_put(&server->reply, "replaylog:%s;", stop->cause == CF_STOP_END ? "end" : "begin");
	else if (stop->cause == CF_STOP_POINT && stop->point.kind < CF_WATCH_WRITES)
		cf_put(&server->reply, "%s:;", points[stop->point.kind]);
	else if (stop->cause == CF_STOP_POINT)
		cf_put(&server->reply, "%s:%llx;", points[stop->point.kind], stop->point.address);
	return 0;
}

static int select_task(struct server *server, const char *rest)
{
	bool is_for_running = cf_take(&rest, "c");
	struct cf_task task;
	int result;
	u32 id;

	if ((!is_for_running && !cf_take(&rest, "g")) || !take_id(&rest, &id) || *rest)
		return refuse(server, EINVAL);
	result = is_one(id) ? find_task(server, id, &task) : 0;
	if (result)
		return no_task(server, result);
	if (is_for_running)
		server->resumed = id;
	else if (is_one(id))
		server->selected = id;
	return reply(server, "OK");
}

static int check_task(struct server *server, const char *rest)
{
	struct cf_task task;
	int result;
	u32 id;

	if (!take_id(&rest, &id) || *rest)
		return refuse(server, EINVAL);
	result = find_task(server, id, &task);
	return result ? no_task(server, result) : reply(server, "OK");
}

static int tell_task(struct server *server, const char *rest)
{
	cf_put(&server->reply, "QC%x", server->selected);
	return 0;
}

static int tell_attached(struct server *server, const char *rest)
{
	return reply(server, "0");
}

static int read_registers(struct server *server, const char *rest)
{
	unsigned int count = cf_count_registers(&server->target);
	struct cf_task task;
	int result = find_task(server, ANY_TASK, &task);

	for (unsigned int i = 0; !result && i < count; i++)
		cf_put_register(&server->reply, &server->target, &task, i);
	return result ? no_task(server, result) : 0;
}

static int read_register(struct server *server, const char *rest)
{
	struct cf_task task;
	u64 number;
	int result;

	if (!cf_take_number(&rest, &number) || *rest ||
	    number >= cf_count_registers(&server->target))
		return refuse(server, EINVAL);
	result = find_task(server, ANY_TASK, &task);
	if (result)
		return no_task(server, result);
	cf_put_register(&server->reply, &server->target, &task, number);
	return 0;
}

static int read_memory(struct server *server, const char *rest)
{
	u8 bytes[CF_PACKET_SIZE / 2];
	u64 address, size;

	if (!take_range(rest, &address, &size) || !size)
		return refuse(server, EINVAL);
	size = cf_read_memory(&server->target, address, bytes, min_u64(size, sizeof(bytes)));
	if (!size)
		return refuse(server, EFAULT);
	cf_put_bytes(&server->reply, bytes, size);
	return 0;
}

/* The manual asks that to do either twice be the same as once. */
static int change_point(struct server *server, const char *rest, bool is_wanted)
{
	typeof(server->target.points) *points = &server->target.points;
	struct cf_point point;
	u64 kind;

	if (!cf_take_number(&rest, &kind) || !cf_take(&rest, ",") ||
	    !take_range(rest, &point.address, &point.size))
		return refuse(server, EINVAL);
	if (kind >= CF_NR_POINT_KINDS)
		return 0;
	if (kind >= CF_WATCH_WRITES && !point.size)
		return refuse(server, EINVAL);
	point.kind = kind;

	vec_for_each(old, points) {
		if (old->kind != point.kind || old->address != point.address ||
		    old->size != point.size)
			continue;
		if (!is_wanted)
			*old = points->data[--points->count];
		return reply(server, "OK");
	}
	if (is_wanted && points->count == MAX_POINTS)
		return refuse(server, ENOSPC);
	return is_wanted && vec_append(points, &point, 1) ? -1 : reply(server, "OK");
}

static int insert_point(struct server *server, const char *rest)
{
	return change_point(server, rest, true);
}

static int remove_point(struct server *server, const char *rest)
{
	return change_point(server, rest, false);
}

/* After the position has changed. gdb now takes the stop's thread to be selected. */
static int take_up_stop(struct server *server, struct cf_task *task)
{
	struct cf_target *target = &server->target;
	int result = find_task(server, target->stop.task, task);

	if (result == CF_DONE) {
		*task = cf_task_at(&target->position, target->position.now);
		target->stop.task = task->id;
	}
	server->selected = target->stop.task;
	server->left_behind = 0;
	return result < 0 ? -1 : cf_tasks_remember(&target->tasks, task);
}

static int resume(struct server *server, u32 id, bool is_step, bool backwards, bool is_alone)
{
	struct cf_target *target = &server->target;
	struct cf_task task;
	int result = find_task(server, id, &task);

	if (result)
		return no_task(server, result);
	return cf_tasks_remember(&target->tasks, &task) ?:
	       (is_step ? cf_step_task(target, &task, backwards, is_alone) :
			  cf_continue(target, &task, backwards, is_alone)) ?:
	       cf_position_settle(&target->position) ?: take_up_stop(server, &task) ?:
	       cf_explain_stop(target, &task) ?: tell_stop(server, "");
}

/* c, s, bc and bs. With Hc0 gdb does not say which thread steps, but it has just read that one. */
static int resume_plainly(struct server *server, const char *rest)
{
	const char *name = server->target.link->packet;
	bool backwards = cf_take(&name, "b");

	if (*rest)
		return refuse(server, EROFS);
	return resume(server, server->resumed, *name == 's', backwards, is_one(server->resumed));
}

static int tell_actions(struct server *server, const char *rest)
{
	return reply(server, "vCont;c;C;s;S");
}

/* There is nobody to take a signal. */
static int resume_by_actions(struct server *server, const char *rest)
{
	bool is_step = false, is_alone = true;
	u32 chosen = ANY_TASK;
	size_t count = 0;

	for (; cf_take(&rest, ";"); count++) {
		char action = *rest;
		u32 id = ALL_TASKS;
		u64 signal;

		if (!action || !strchr("cCsS", *rest++) ||
		    (action < 'a' && !cf_take_number(&rest, &signal)) ||
		    (cf_take(&rest, ":") && !take_id(&rest, &id)))
			return refuse(server, EINVAL);
		is_alone &= !count && is_one(id);
		if (!is_step && (!count || strchr("sS", action)))
			chosen = id;
		is_step |= action == 's' || action == 'S';
	}
	if (*rest || !count)
		return refuse(server, EINVAL);
	return resume(server, chosen, is_step, false, is_alone);
}

static void put_task(struct cf_bytes *to, const struct cf_task *task)
{
	u32 cpu = task->spot.history->trace.cpu->desc.cpu;
	char name[CF_TEXT_SIZE];

	cf_put(to, "<thread id=\"%x\"", task->id);
	if (task->thread) {
		cf_put(to, " name=\"");
		cf_put_xml(to, cf_escape(name, task->thread->comm, sizeof(task->thread->comm)));
		cf_put(to, "\"");
	}
	if (task->is_running)
		cf_put(to, " core=\"%u\">CPU %u%s</thread>\n", cpu, cpu,
		       task->is_untraced ? ", in untraced code until here" : "");
	else
		cf_put(to, ">not running</thread>\n");
}

static bool is_among(const u32 *ids, size_t count, u32 id)
{
	while (count && ids[count - 1] != id)
		count--;
	return count;
}

/* gdb forgets a thread that is not listed. The one that we began in thus stays its number 1. */
static int list_tasks(struct server *server, struct cf_bytes *to)
{
	struct cf_target *target = &server->target;
	const u32 kept[] = { target->first_task, target->stop.task, server->left_behind };

	cf_put(to, "<?xml version=\"1.0\"?>\n<threads>\n");
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		struct cf_task task;

		if (!kept[i] || is_among(kept, i, kept[i]))
			continue;
		if (find_task(server, kept[i], &task))
			return -1;
		put_task(to, &task);
	}
	if (cf_tasks_list(&target->tasks, &target->position))
		return -1;
	vec_for_each(task, &target->tasks.running) {
		if (!is_among(kept, ARRAY_SIZE(kept), task->id))
			put_task(to, task);
	}
	cf_put(to, "</threads>\n");
	return 0;
}

static int describe_target(struct server *server, struct cf_bytes *to)
{
	cf_put_description(to, &server->target);
	return 0;
}

static int name_kernel(struct server *server, struct cf_bytes *to)
{
	return cf_put_kernel_path(to, server->target.images);
}

static int list_modules(struct server *server, struct cf_bytes *to)
{
	return cf_put_modules(to, server->target.images);
}

static int transfer(struct server *server, const char *rest)
{
	static const struct object {
		const char *name, *annex;
		int (*put)(struct server *server, struct cf_bytes *to);
	} objects[] = {
		{ "features:read:", "target.xml:", describe_target },
		{ "threads:read:", ":", list_tasks },
		{ "exec-file:read:", ":", name_kernel },
		{ "libraries:read:", ":", list_modules },
		{}
	};
	const struct object *object = objects;
	struct cf_bytes *whole = &server->object;
	u64 offset, size;

	while (object->name && !cf_take(&rest, object->name))
		object++;
	if (!object->name)
		return 0;
	if (!cf_take(&rest, object->annex) || !take_range(rest, &offset, &size))
		return refuse(server, 0);
	if (!offset || object != server->object_kind) {
		whole->count = 0;
		server->object_kind = object;
		if (object->put(server, whole))
			return -1;
	}
	if (offset > whole->count)
		return refuse(server, EINVAL);

	size = min_u64(min_u64(size, CF_PACKET_SIZE / 2), whole->count - offset);
	reply(server, offset + size < whole->count ? "m" : "l");
	return size ? vec_append(&server->reply, whole->data + offset, size) : 0;
}

static int tell_offsets(struct server *server, const char *rest)
{
	u64 start = cf_kernel_start(server->target.images);

	if (start)
		cf_put(&server->reply, "TextSeg=%llx", start);
	return 0;
}

static int run_monitor(struct server *server, const char *rest)
{
	char line[CF_PACKET_SIZE / 2 + 1];
	size_t size = cf_take_bytes(rest, line, sizeof(line) - 1);
	u32 stopped = server->target.stop.task;
	struct cf_task task;
	int result;

	if (size == SIZE_MAX)
		return refuse(server, EINVAL);
	line[size] = '\0';
	result = find_task(server, ANY_TASK, &task);
	if (result)
		return no_task(server, result);

	result = cf_tasks_remember(&server->target.tasks, &task) ?:
		 cf_monitor(&server->target, &task, line);
	if (result)
		return result < 0 ? -1 : refuse(server, EINVAL);
	if (server->target.stop.task != stopped) {
		result = take_up_stop(server, &(struct cf_task) {});
		server->selected = task.id;
		server->left_behind = task.id;
	}
	return result ?: reply(server, "OK");
}

static int detach(struct server *server, const char *rest)
{
	server->is_over = true;
	server->is_silent = *server->target.link->packet == 'k';
	return reply(server, "OK");
}

static int answer(struct server *server)
{
	static const struct {
		const char *name;
		handler *handle;
		bool is_prefix;
	} packets[] = {
		{ "?", tell_stop },
		{ "bc", resume_plainly }, { "bs", resume_plainly },
		{ "c", resume_plainly, true }, { "s", resume_plainly, true },
		{ "D", detach, true }, { "k", detach }, { "vKill;", detach, true },
		{ "g", read_registers }, { "p", read_register, true }, { "m", read_memory, true },
		{ "G", refuse_write, true }, { "P", refuse_write, true },
		{ "M", refuse_write, true }, { "X", refuse_write, true },
		{ "H", select_task, true }, { "T", check_task, true },
		{ "Z", insert_point, true }, { "z", remove_point, true },
		{ "qAttached", tell_attached }, { "qC", tell_task },
		{ "qOffsets", tell_offsets }, { "qRcmd,", run_monitor, true },
		{ "qSupported", tell_features }, { "qSupported:", tell_features, true },
		{ "qSymbol:", agree, true }, { "qXfer:", transfer, true },
		{ "QStartNoAckMode", stop_acks },
		{ "vCont?", tell_actions }, { "vCont", resume_by_actions, true },
	};
	const struct cf_link *link = server->target.link;

	/* Only X has binary data. */
	if (link->is_malformed)
		return refuse(server, *link->packet == 'X' ? EROFS : EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
		const char *rest = link->packet;

		if (cf_take(&rest, packets[i].name) && (packets[i].is_prefix || !*rest))
			return packets[i].handle(server, rest);
	}
	return 0;
}

/* The CPU that crashed or took the snapshot, or else the first that has any history */
static int open_position(struct cf_position *position, const struct cf_recording *recording)
{
	const struct cpuflight_trigger *trigger = &recording->capture->trigger;

	for (int is_fallback = 0; is_fallback < 2; is_fallback++) {
		vec_for_each(history, &recording->cpus) {
			bool is_other = history->trace.cpu->desc.cpu != trigger->cpu;
			int result;

			if (is_other != is_fallback)
				continue;
			result = cf_position_open(position, recording, history);
			if (result != CF_DONE)
				return result;
			cf_position_close(position);
		}
	}
	return cf_fail("no CPU's trace decodes up to its end, so there is nowhere to begin");
}

static int begin(struct server *server, const struct cf_recording *recording)
{
	struct cf_target *target = &server->target;
	struct cf_task task;

	if (open_position(&target->position, recording))
		return -1;
	task = cf_task_at(&target->position, target->position.now);
	target->home = task.spot;
	target->first_task = task.id;
	target->stop.task = task.id;
	if (!target->only_certain)
		cf_warn("some values are assumed, and gdb cannot mark them: see \"monitor help\"");
	return take_up_stop(server, &task);
}

int cf_gdb_serve(struct cf_link *link, const struct cf_recording *recording,
		 const struct cf_gdb_options *options)
{
	struct cf_images images = {
		&recording->decoding.functions, options->debuginfo, options->directory,
	};
	struct server server = { { link, recording->capture, &images, options->only_certain } };
	int result = begin(&server, recording);

	while (!result && !server.is_over) {
		server.reply.count = 0;
		result = cf_link_receive(link) ?: answer(&server) ?: cf_check_memory();
		if (!result && !server.is_silent)
			result = cf_link_send(link, &server.reply);
	}

	cf_position_close(&server.target.position);
	cf_tasks_free(&server.target.tasks);
	cf_images_free(&images);
	free(server.target.points.data);
	free(server.reply.data);
	free(server.object.data);
	return result < 0 ? -1 : 0;
}
