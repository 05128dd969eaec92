// SPDX-License-Identifier: GPL-2.0-or-later
/* What we tell the user in words, since gdb's protocol has no place for it. */
#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "gdb/target.h"
#include "view/strings.h"

#define DEFAULT_SIZE	8
#define MAX_SIZE	MIB

static const char help[] =
	"monitor registers              each register of this thread, with its grade\n"
	"monitor memory ADDRESS [SIZE]  the grades of some bytes\n"
	"monitor where                  this thread's CPU, time and function\n"
	"monitor certain on|off         whether assumed values are left out\n"
	"monitor goto TIME [CPU]        go to a time of cpuflight show, such as -20us\n"
	"monitor goto end               go back to where the session began\n"
	"After certain or goto, have gdb read everything again:\n"
	"    maintenance flush register-cache\n"
	"    maintenance flush dcache\n";

#define refuse(target, ...)	(cf_link_print((target)->link, __VA_ARGS__) ?: CF_DONE)

static bool parse_number(const char *word, int base, u64 *number)
{
	char *end;

	errno = 0;
	*number = strtoull(word, &end, base);
	return isxdigit((u8)*word) && !*end && !errno;
}

static int print_grades(struct cf_target *target, char **words)
{
	u64 address, size = DEFAULT_SIZE, run;
	int err = 0;

	if (!words[0] || !parse_number(words[0], 16, &address) ||
	    (words[1] && !parse_number(words[1], 0, &size)) || !size || size > MAX_SIZE ||
	    address + size < address)
		return refuse(target, "Give an address in hexadecimal, and at most %llu bytes.\n",
			      MAX_SIZE);

	for (; !err && size; address += run, size -= run) {
		enum cf_grade grade = cf_read_byte(target, address).grade;

		run = 1;
		while (run < size && cf_read_byte(target, address + run).grade == grade)
			run++;
		err = cf_link_print(target->link, "%#llx  %llu byte%s  %s\n", address, run,
				    run == 1 ? "" : "s", cf_grade_word(grade));
	}
	return err;
}

static void put_site(struct cf_bytes *to, const struct cf_function *function, u64 address)
{
	char text[CF_TEXT_SIZE];

	if (!function || address < function->address) {
		cf_put(to, "%#llx", address);
		return;
	}
	cf_put(to, "%s+%#llx", cf_escape(text, function->name, SIZE_MAX),
	       address - function->address);
	if (*function->module)
		cf_put(to, " [%s]", cf_escape(text, function->module, SIZE_MAX));
}

static int print_bytes(const struct cf_target *target, struct cf_bytes *text)
{
	int err = cf_check_memory();

	if (!err && text->count)
		err = cf_link_print(target->link, "%.*s", (int)text->count, text->data);
	free(text->data);
	return err;
}

static int print_place(const struct cf_target *target, const struct cf_task *task)
{
	u64 zero = target->position.recording->zero_time;
	u64 time = cf_step_now(&target->position).time;
	struct cf_bytes line = {};
	char text[CF_TEXT_SIZE];

	cf_put(&line, "CPU %u", task->spot.history->trace.cpu->desc.cpu);
	if (task->thread)
		cf_put(&line, "  %s", cf_thread_text(text, task->thread));
	if (time && target->capture->system.clock_hz && !task->spot.history->trace.foreign_clock)
		cf_put(&line, "  %s%s", time < zero ? "-" : "",
		       cf_duration_text(text, target->capture,
					time < zero ? zero - time : time - zero));
	cf_put(&line, "  at ");
	put_site(&line, cf_function_of_task(target, task), task->spot.address);
	cf_put(&line, "\n");
	return print_bytes(target, &line);
}

static int set_certain(struct cf_target *target, char **words)
{
	if (!words[0] || (strcmp(words[0], "on") != 0 && strcmp(words[0], "off") != 0))
		return refuse(target, "Give on or off.\n");
	target->only_certain = !strcmp(words[0], "on");
	return 0;
}

static bool parse_time(const struct cf_recording *recording, const char *word, u64 *time)
{
	static const char * const units[] = { "ns", "us", "ms", "s" };
	char *unit;
	double ns = strtod(word, &unit);

	for (size_t i = 0; unit != word && i < ARRAY_SIZE(units); i++, ns *= 1000) {
		u64 ticks;

		if ((ns && strcmp(unit, units[i]) != 0) || !(fabs(ns) < (double)BIT(62)))
			continue;
		ticks = cf_ticks_in(recording->capture, (u64)fabs(ns));
		*time = ns < 0 ? cf_time_minus(recording->zero_time, ticks) :
				 recording->zero_time + ticks;
		return true;
	}
	return false;
}

/* gdb is not told, since it takes the target to be stopped. */
static int jump(struct cf_target *target, struct cf_spot spot)
{
	int result = cf_position_go_near(&target->position, spot) ?:
		     cf_position_settle(&target->position);
	struct cf_task task = cf_task_at(&target->position, target->position.now);

	if (result)
		return result;
	target->stop = (struct cf_stop) { .task = task.id };
	target->skipped.is_valid = false;
	return print_place(target, &task);
}

static int go_to_time(struct cf_target *target, const struct cf_task *task, char **words)
{
	const struct cf_recording *recording = target->position.recording;
	u64 time, cpu = task->spot.history->trace.cpu->desc.cpu;
	struct cf_spot spot;
	int result = CF_DONE;

	if (!words[0] || !parse_time(recording, words[0], &time) ||
	    (words[1] && !parse_number(words[1], 10, &cpu)))
		return refuse(target, "Give a time in ns, us, ms or s, and perhaps a CPU.\n");
	if (cf_recording_check_clock(recording, "so a time cannot be found"))
		return refuse(target, "%s\n", cf_error());

	vec_for_each(history, &recording->cpus) {
		if (history->trace.cpu->desc.cpu == cpu)
			result = cf_find_spot(history, time, &spot) ?: jump(target, spot);
	}
	return result == CF_DONE ? refuse(target, "CPU %llu has no history then.\n", cpu) : result;
}

int cf_monitor(struct cf_target *target, const struct cf_task *task, char *line)
{
	const char *command = strtok_r(line, " \t", &line) ?: "help";
	char *words[3];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = strtok_r(NULL, " \t", &line);

	if (!strcmp(command, "help"))
		return cf_link_print(target->link, "%s", help);
	if (!strcmp(command, "registers") && !words[0])
		return cf_print_registers(target, task);
	if (!strcmp(command, "memory") && !words[2])
		return print_grades(target, words);
	if (!strcmp(command, "where") && !words[0])
		return print_place(target, task);
	if (!strcmp(command, "certain") && !words[1])
		return set_certain(target, words);
	if (!strcmp(command, "goto") && words[0] && !strcmp(words[0], "end") && !words[1])
		return jump(target, target->home);
	if (!strcmp(command, "goto") && !words[2])
		return go_to_time(target, task, words);
	return refuse(target, "%s", help);
}

int cf_explain_stop(struct cf_target *target, const struct cf_task *task)
{
	const struct cf_function *function = cf_function_of_task(target, task);
	const struct cf_stop *stop = &target->stop;
	struct cf_bytes text = {};

	if (stop->unplaced)
		cf_put(&text, "cpuflight: passed %llu access%s whose address or size is not %s\n",
		       stop->unplaced, stop->unplaced == 1 ? "" : "es",
		       target->only_certain ? "certain" : "known");
	if (stop->cause == CF_STOP_END && !task->spot.is_ending)
		cf_put(&text, "cpuflight: this path ends here; \"monitor goto end\" goes past that\n");
	if (stop->is_partial)
		cf_put(&text, "cpuflight: some of what other CPUs ran meanwhile was not watched\n");
	if (stop->cause == CF_STOP_POINT && stop->is_assumed)
		cf_put(&text, "cpuflight: the address of this access is assumed\n");
	if (function && function->fate != CF_FATE_PRESENT && function != target->last_function) {
		cf_put(&text, "cpuflight: this is ");
		put_site(&text, function, task->spot.address);
		cf_put(&text, ", which was %s later, so gdb's name for it may be wrong\n",
		       cf_fate_name(function->fate));
	}
	target->last_function = function;
	return print_bytes(target, &text);
}
