// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <string.h>

#include "base/errnos.h"
#include "stack/names.h"
#include "view/strings.h"

static char *escape_byte(char *to, u8 byte)
{
	if (byte < ' ' || byte > '~' || byte == '\\')
		return to + sprintf(to, "\\x%02x", byte);
	*to = (char)byte;
	return to + 1;
}

const char *cf_escape_all(char *text, const void *bytes, size_t size)
{
	char *to = text;

	for (const u8 *from = bytes; size; size--)
		to = escape_byte(to, *from++);
	*to = '\0';
	return text;
}

char *cf_put_escaped(char *to, const void *bytes, size_t size)
{
	const u8 *from = bytes;

	for (size = min_u64(size, CF_MAX_NAME); size && *from; size--)
		to = escape_byte(to, *from++);
	return to;
}

const char *cf_escape(char text[CF_TEXT_SIZE], const void *bytes, size_t size)
{
	*cf_put_escaped(text, bytes, size) = '\0';
	return text;
}

char *cf_put_hex_digits(char *to, u64 value)
{
	int digits = 16 - __builtin_clzll(value | 1) / 4;

	while (digits--)
		*to++ = "0123456789abcdef"[value >> 4 * digits & 0xf];
	return to;
}

char *cf_put_hex(char *to, u64 value)
{
	return cf_put_hex_digits(mempcpy(to, "0x", 2), value);
}

char *cf_put_decimal(char *to, u64 value, int least)
{
	int digits = 1;

	for (u64 rest = value; rest >= 10 || digits < least; rest /= 10)
		digits++;
	for (int i = digits; i--; value /= 10)
		to[i] = (char)('0' + value % 10);
	return to + digits;
}

const char *cf_thread_text(char text[CF_TEXT_SIZE], const struct cpuflight_thread *thread)
{
	cf_escape(text, thread->comm, sizeof(thread->comm));
	sprintf(text + strlen(text), " (%u)", thread->pid);
	return text;
}

/* It is called for each line, for which printf() would be too slow. */
char *cf_duration_text_before(char *end, const struct cf_capture *capture, u64 ticks)
{
	static const struct {
		const char *name;
		u64 parts;		/* of a second, that the last digit counts */
		int decimals;
	} units[] = {
		{ " us", 10000000, 1 }, { " ms", 1000000, 3 }, { " s", 1000, 3 }, { " ticks" },
	};
	u64 hz = capture->system.clock_hz, parts = ticks;
	typeof(units + 0) unit = units + (!hz ? 3 : ticks >= hz ? 2 : ticks > (hz - 1) / 1000);

	if (hz)
		parts = (min_u64(cf_scale(ticks, 2 * unit->parts, hz), UINT64_MAX - 1) + 1) / 2;
	end -= strlen(unit->name) + 1;
	memcpy(end, unit->name, strlen(unit->name) + 1);
	for (int digits = 0; parts || digits <= unit->decimals; digits++, parts /= 10) {
		if (digits && digits == unit->decimals)
			*--end = '.';
		*--end = (char)('0' + parts % 10);
	}
	return end;
}

const char *cf_duration_text(char text[CF_TEXT_SIZE], const struct cf_capture *capture, u64 ticks)
{
	const char *start = cf_duration_text_before(text + CF_TEXT_SIZE, capture, ticks);

	return memmove(text, start, text + CF_TEXT_SIZE - start);
}

const char *cf_branch_name(enum cf_branch branch)
{
	static const char * const names[] = {
		[CF_BRANCH_CONDITIONAL]		= "conditional jump",
		[CF_BRANCH_JUMP]		= "jump",
		[CF_BRANCH_INDIRECT_JUMP]	= "indirect jump",
		[CF_BRANCH_CALL]		= "call",
		[CF_BRANCH_INDIRECT_CALL]	= "indirect call",
		[CF_BRANCH_RETURN]		= "return",
		[CF_BRANCH_SYSTEM_CALL]		= "system call",
		[CF_BRANCH_SYSTEM_RETURN]	= "system return",
	};

	return names[branch];
}

const char *cf_errno_text(char text[CF_TEXT_SIZE], int error)
{
	sprintf(text, "error %d", error);
	return cf_errno_name(error) ?: text;
}

const char *cf_failure_name(char text[CF_TEXT_SIZE], const struct cf_failure *failure)
{
	const struct cpuflight_trigger *trigger = &failure->flow.recording->capture->trigger;
	const char *name = failure->function ? cf_system_call_name(failure->function->name) : NULL;

	return failure->is_system_call ? cf_escape(text, name ?: "", SIZE_MAX) :
					 cf_escape(text, trigger->reason, sizeof(trigger->reason));
}

const char *cf_filter_text(char text[CF_TEXT_SIZE], const struct cpuflight_system *system)
{
	return *system->only ? cf_escape(text, system->only, sizeof(system->only)) : "some modules";
}

const char *cf_register_name(char text[CF_REGISTER_NAME_SIZE], const struct cf_capture *capture,
			     int number)
{
	static const char * const x86[CPUFLIGHT_NR_REGISTERS] = {
		"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
		[CPUFLIGHT_REGISTER_PC] = "rip", "rflags",
	};
	static const char * const arm64[CPUFLIGHT_NR_REGISTERS] = { [31] = "sp", "pc", "pstate" };
	bool is_arm64 = capture->system.arch == CPUFLIGHT_ARCH_ARM64;
	const char *name = (is_arm64 ? arm64 : x86)[number];

	if (name)
		snprintf(text, CF_REGISTER_NAME_SIZE, "%s", name);
	else
		snprintf(text, CF_REGISTER_NAME_SIZE, "%c%d", is_arm64 ? 'x' : 'r', number);
	return text;
}

const char *cf_cause_name(enum cpuflight_cause cause)
{
	static const char * const names[] = {
		[CPUFLIGHT_CAUSE_NONE]		= "none",
		[CPUFLIGHT_CAUSE_PANIC]		= "panic",
		[CPUFLIGHT_CAUSE_OOPS]		= "oops",
		[CPUFLIGHT_CAUSE_SNAPSHOT]	= "snapshot",
		[CPUFLIGHT_CAUSE_DISABLED]	= "disabled",
		[CPUFLIGHT_CAUSE_OFFLINE]	= "offline",
		[CPUFLIGHT_CAUSE_SUSPEND]	= "suspend",
		[CPUFLIGHT_CAUSE_SHUTDOWN]	= "shutdown",
		[CPUFLIGHT_CAUSE_IDLE]		= "idle",
		[CPUFLIGHT_CAUSE_UNANSWERED]	= "unanswered",
		[CPUFLIGHT_CAUSE_WARN]		= "warn",
		[CPUFLIGHT_CAUSE_SOFTLOCKUP]	= "softlockup",
		[CPUFLIGHT_CAUSE_HARDLOCKUP]	= "hardlockup",
		[CPUFLIGHT_CAUSE_RCU_STALL]	= "rcu_stall",
		[CPUFLIGHT_CAUSE_CORRUPTION]	= "corruption",
		[CPUFLIGHT_CAUSE_FUNCTION]	= "function",
		[CPUFLIGHT_CAUSE_REQUEST]	= "request",
		[CPUFLIGHT_CAUSE_GUEST]		= "guest",
		[CPUFLIGHT_CAUSE_VMX]		= "vmx",
		[CPUFLIGHT_CAUSE_RESET]		= "reset",
		[CPUFLIGHT_CAUSE_BUG]		= "bug",
		[CPUFLIGHT_CAUSE_HUNG_TASK]	= "hung_task",
		[CPUFLIGHT_CAUSE_MESSAGE]	= "message",
		[CPUFLIGHT_CAUSE_FILTER]	= "filter",
		[CPUFLIGHT_CAUSE_ERROR]		= "error",
	};

	return cause < ARRAY_SIZE(names) ? names[cause] : "unknown";
}

const char *cf_state_name(u32 state)
{
	static const struct {
		u32 bit;
		const char *name;
	} states[] = {
		{ CPUFLIGHT_TASK_DEAD, "exited" },
		{ CPUFLIGHT_TASK_WAKING, "waking" },
		{ CPUFLIGHT_TASK_PARKED, "parked" },
		{ CPUFLIGHT_TASK_TRACED, "traced" },
		{ CPUFLIGHT_TASK_STOPPED, "stopped" },
		{ CPUFLIGHT_TASK_NOLOAD, "idle" },
		{ CPUFLIGHT_TASK_BLOCKED, "blocked" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		if (state & states[i].bit)
			return states[i].name;
	}
	return state ? "sleeping" : "runnable";
}

const char *cf_departure_name(const struct cpuflight_switch *record)
{
	if (record->flags & CPUFLIGHT_SWITCH_PAUSE)
		return "paused";
	if (!(record->flags & CPUFLIGHT_SWITCH_HAS_STATE))
		return NULL;
	return record->flags & CPUFLIGHT_SWITCH_PREEMPTED ? "preempted" :
	       cf_state_name(record->flags >> CPUFLIGHT_SWITCH_STATE_SHIFT);
}

const char *cf_lock_name(enum cpuflight_lock_kind kind)
{
	return kind == CPUFLIGHT_LOCK_MUTEX ? "mutex" :
	       kind == CPUFLIGHT_LOCK_RWSEM ? "rwsem" :
	       kind == CPUFLIGHT_LOCK_SPINLOCK ? "spinlock" : "lock";
}

const char *cf_verdict_name(enum cf_verdict verdict)
{
	static const char * const names[] = {
		[CF_OK]		= "ok",
		[CF_UNSURE]	= "unknown",
		[CF_WARNING]	= "warning",
		[CF_PROBLEM]	= "problem",
	};

	return names[verdict];
}

const char *cf_fate_name(enum cf_fate fate)
{
	return fate == CF_FATE_UNLOADED ? "unloaded" : "freed";
}

const char *cf_interrupt_name_of(const struct cf_line *line)
{
	if (line->exception)
		return cf_exception_name(line->exception);
	if (line->handler)
		return cf_handler_name(line->handler->name);
	return line->function ? cf_interrupt_name(line->function->name) : NULL;
}

const char *cf_bad_value_name(enum cf_bad_value bad)
{
	static const char * const names[] = {
		[CF_BAD_POINTER]	= "pointer",
		[CF_BAD_INDEX]		= "index",
		[CF_BAD_CALL_TARGET]	= "function pointer",
		[CF_BAD_RETURN_ADDRESS]	= "return address",
		[CF_BAD_CANARY]		= "stack canary",
	};

	return names[bad];
}

const char *cf_hop_name(enum cf_hop_kind kind)
{
	static const char * const names[] = {
		[CF_HOP_READ]		= "read",
		[CF_HOP_WRITTEN]	= "written",
		[CF_HOP_RETURNED]	= "returned",
		[CF_HOP_SET]		= "set",
		[CF_HOP_COMPUTED]	= "computed",
	};

	return names[kind];
}

const char *cf_counter_name(char text[CF_TEXT_SIZE], const struct cf_capture *capture, int index)
{
	return cf_escape(text, capture->system.counters[index], CPUFLIGHT_COUNTER_NAME_SIZE);
}
