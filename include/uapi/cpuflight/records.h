/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The records that describe a recording, in kernel memory (anchor.h) and in
 * files (capture.h) alike. All are little-endian, with no implicit padding.
 *
 * Wherever a record is stored, so is its size. A record grows only at its end,
 * by fields for which zero means "not known": a reader ignores the excess of a
 * longer record and fills a shorter one with zeros.
 *
 * Times are readings of the counter that the trace's timestamps come from. Sleep may
 * restart that counter, which begins a new epoch. All of a recording's trace is of one.
 */
#ifndef _UAPI_CPUFLIGHT_RECORDS_H
#define _UAPI_CPUFLIGHT_RECORDS_H

#include <linux/types.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "cpuflight supports only little-endian machines"
#endif

/* The upper half of a CPU's flags, and of a change's, is the epoch of its times. */
#define CPUFLIGHT_EPOCH_SHIFT		32

enum cpuflight_arch {
	CPUFLIGHT_ARCH_X86_64		= 1,
	CPUFLIGHT_ARCH_ARM64		= 2,
};

/* Where to find modules' names and symbols, without knowing struct module. */
struct cpuflight_modules {
	__u64 list_head;
	__u32 list;			/* offsets in struct module */
	__u32 name;
	__u32 kallsyms;
	__u32 symtab;			/* offsets in struct mod_kallsyms */
	__u32 num_symtab;
	__u32 strtab;
};

/* Offsets in struct bpf_ksym, of which the kernel's bpf_kallsyms is a list. Zeros if unknown. */
struct cpuflight_bpf {
	__u32 list;
	__u32 start;
	__u32 end;
	__u32 name;
};

/*
 * Three instructions by which the recorder spells a time in the trace itself. It
 * runs @start, and then @zero or @one for each of 64 bits, the highest first.
 */
struct cpuflight_mark {
	__u64 start;
	__u64 zero;
	__u64 one;
};

/* Patches to the code went unseen, so the log of changes is not complete. */
#define CPUFLIGHT_SYSTEM_NO_FTRACE	(1U << 0)
/*
 * Only the code of some modules is traced. The probe on sched_switch is not, and instead the
 * trace has a timestamp from just after each cpuflight_switch.
 */
#define CPUFLIGHT_SYSTEM_FILTERED	(1U << 1)
/* The CPUs log their allocations and frees. With the second, no slab allocation goes unseen. */
#define CPUFLIGHT_SYSTEM_OBJECTS	(1U << 2)
#define CPUFLIGHT_SYSTEM_ALL_OBJECTS	(1U << 3)

#define CPUFLIGHT_ONLY_SIZE		128
#define CPUFLIGHT_MAX_COUNTERS		4
#define CPUFLIGHT_COUNTER_NAME_SIZE	24

struct cpuflight_system {
	__u8 boot_id[16];
	__u8 load_id[16];		/* differs for each load of the module */
	char release[68];
	__u32 arch;
	__u64 clock_hz;
	__u64 recorder_text;		/* the module's own code */
	__u64 recorder_text_size;
	__u64 switch_probe;		/* runs once for each cpuflight_switch */
	struct cpuflight_modules modules;
	__u64 flags;
	struct cpuflight_mark mark;
	__u32 module_rodata;		/* offsets in struct module of a pointer and a __u32, */
	__u32 module_rodata_size;	/* which span its build ID's ELF note */
	struct cpuflight_bpf bpf;
	char only[CPUFLIGHT_ONLY_SIZE];	/* the names of those modules, with commas between */
	/* The events that are counted, by perf's names. The first that is empty ends them. */
	char counters[CPUFLIGHT_MAX_COUNTERS][CPUFLIGHT_COUNTER_NAME_SIZE];
};

/* Which build of a module was loaded, or with no name, of the kernel */
struct cpuflight_build {
	char module[60];
	__u8 id[20];			/* zeros if it has none of this length */
};

struct cpuflight_thread {
	__u32 pid;
	__u32 tgid;
	char comm[16];			/* any bytes; need not end in a NUL */
};

/* Why tracing stopped. */
enum cpuflight_cause {
	CPUFLIGHT_CAUSE_NONE		= 0,
	CPUFLIGHT_CAUSE_PANIC		= 1,
	CPUFLIGHT_CAUSE_OOPS		= 2,
	CPUFLIGHT_CAUSE_SNAPSHOT	= 3,
	CPUFLIGHT_CAUSE_DISABLED	= 4,
	CPUFLIGHT_CAUSE_OFFLINE		= 5,
	CPUFLIGHT_CAUSE_SUSPEND		= 6,
	CPUFLIGHT_CAUSE_SHUTDOWN	= 7,
	CPUFLIGHT_CAUSE_IDLE		= 8,	/* the CPU was to be powered down */
	CPUFLIGHT_CAUSE_UNANSWERED	= 9,	/* it was asked to stop, and ran on */
	/* The kernel may well survive these. */
	CPUFLIGHT_CAUSE_WARN		= 10,
	CPUFLIGHT_CAUSE_SOFTLOCKUP	= 11,
	CPUFLIGHT_CAUSE_HARDLOCKUP	= 12,
	CPUFLIGHT_CAUSE_RCU_STALL	= 13,
	CPUFLIGHT_CAUSE_CORRUPTION	= 14,
	CPUFLIGHT_CAUSE_FUNCTION	= 15,
	CPUFLIGHT_CAUSE_REQUEST		= 16,
	/* These stop one CPU, for KVM. */
	CPUFLIGHT_CAUSE_GUEST		= 17,	/* it was about to run a guest */
	CPUFLIGHT_CAUSE_VMX		= 18,	/* it cannot trace after VMXON */
	/* Nothing stopped it, and so no CPU is named. */
	CPUFLIGHT_CAUSE_RESET		= 19,
	/* The kernel may well survive these too. */
	CPUFLIGHT_CAUSE_BUG		= 20,
	CPUFLIGHT_CAUSE_HUNG_TASK	= 21,
	CPUFLIGHT_CAUSE_MESSAGE		= 22,
	/* It stops one CPU for a moment, to change its address filters. */
	CPUFLIGHT_CAUSE_FILTER		= 23,
	/* The function that is the trigger's reason has returned an error. */
	CPUFLIGHT_CAUSE_ERROR		= 24,
};

/*
 * So many low bits of an error's place are its errno. A snapshot has a place only if the tool took
 * it at a system call that failed. Then the call's number is above the errno, and the thread is the
 * accused, which is stopped on its way out of that call.
 */
#define CPUFLIGHT_PLACE_ERRNO_BITS	12

/* The recording was kept as an incident. */
#define CPUFLIGHT_TRIGGER_INCIDENT	(1U << 0)
/* For want of room, it has only the ends of some rings, or lacks some CPUs. */
#define CPUFLIGHT_TRIGGER_PARTIAL	(1U << 1)
/* A program has saved it, so it may give way to any new event. */
#define CPUFLIGHT_TRIGGER_SAVED		(1U << 2)

struct cpuflight_trigger {
	__u32 cause;
	__u32 cpu;
	__u64 time;
	struct cpuflight_thread thread;
	char reason[64];		/* a function's name, or a caller's words */
	__u64 serial;			/* of an incident: it rises from 1 in each load */
	__u64 place;			/* an incident with the same cause and place is a repeat */
	__u64 log_ns;			/* on the log's clock: next to @message, or else @time */
	/* If not 0, the trace goes on past the event. Just after @time, @cpu called this. */
	__u64 late_mark;
	__u32 flags;
	__u32 nr_accused_cpus;
	__u32 accused_cpus[7];		/* the first that the kernel's report names */
	__u32 last_cpu;			/* of @accused */
	struct cpuflight_thread accused;	/* a task that hangs or blocks RCU, unless PID 0 */
	char message[200];		/* how the first line of the kernel's report begins */
	__u64 count;			/* how often it has happened */
};

enum cpuflight_stream_state {
	CPUFLIGHT_STREAM_UNUSED		= 0,
	CPUFLIGHT_STREAM_STOPPED	= 1,
	/* In these two, nobody knows where the newest byte is. */
	CPUFLIGHT_STREAM_RUNNING	= 2,
	CPUFLIGHT_STREAM_LOST		= 3,
	/* The ring is being changed for another, and its record means nothing. */
	CPUFLIGHT_STREAM_TURNING	= 4,
};

/* One writer's trace. Several CPUs may share a writer. */
struct cpuflight_stream {
	__u32 id;
	__u32 state;
	__u64 ring_size;
};

enum cpuflight_protocol {
	CPUFLIGHT_PROTOCOL_NONE		= 0,
	CPUFLIGHT_PROTOCOL_INTEL_PT	= 1,
	CPUFLIGHT_PROTOCOL_ETM4		= 2,
	CPUFLIGHT_PROTOCOL_ETE		= 3,
};

enum cpuflight_timing {
	CPUFLIGHT_TIMING_UNKNOWN	= 0,
	CPUFLIGHT_TIMING_COARSE		= 1,
	CPUFLIGHT_TIMING_FINE		= 2,
	CPUFLIGHT_TIMING_CYCLES		= 3,
	CPUFLIGHT_TIMING_MEDIUM		= 4,	/* between the first two */
};

struct cpuflight_pt_settings {
	__u64 ctl;			/* IA32_RTIT_CTL */
	__u32 crystal_denominator;	/* CPUID.15H:EAX */
	__u32 crystal_numerator;	/* CPUID.15H:EBX */
	__u16 family;
	__u8 model;
	__u8 stepping;
	__u32 nominal_ratio;		/* MSR_PLATFORM_INFO[15:8] */
};

/* The stream is in CoreSight's 16-byte frames, among which @traceidr picks out this CPU. */
#define CPUFLIGHT_ETM_FRAMED		(1U << 0)
/* Timestamps are known to be of the CPU's own counter. Otherwise they may or may not be. */
#define CPUFLIGHT_ETM_CPU_COUNTER	(1U << 1)

/* For ETMv4 and ETE: the trace unit's registers, by their names less "TRC" */
struct cpuflight_etm_settings {
	__u32 flags;
	__u32 configr;
	__u32 traceidr;
	__u32 devarch;
	__u32 idr[14];
};

/* The general registers come first, by the numbers that instructions have for them. */
#define CPUFLIGHT_REGISTER_PC		32
#define CPUFLIGHT_REGISTER_FLAGS	33
#define CPUFLIGHT_NR_REGISTERS		34

struct cpuflight_registers {
	__u64 known;			/* a bit for each */
	__u64 harmless;			/* they hold a kernel address, or were printed */
	__u64 values[CPUFLIGHT_NR_REGISTERS];
};

/* Any register may hold a user's data, and captures are attached to bug reports. */
static inline void cpuflight_keep_harmless(struct cpuflight_registers *registers)
{
	unsigned int i;

	registers->known &= registers->harmless;
	for (i = 0; i < CPUFLIGHT_NR_REGISTERS; i++) {
		if (!(registers->known >> i & 1))
			registers->values[i] = 0;
	}
}

enum cpuflight_counts_kind {
	/* Its @time is that of the cpuflight_switch that ends it, or of the CPU's stop. */
	CPUFLIGHT_COUNTS_TIMESLICE	= 1,
	/* On an isolated core, from leaving user mode until the CPU is next about to enter it */
	CPUFLIGHT_COUNTS_ENTRY		= 2,
};

/* How often each of the system's events has happened on one CPU, from @since until @time */
struct cpuflight_counts {
	__u64 time;
	__u64 since;
	__u64 values[CPUFLIGHT_MAX_COUNTERS];
	__u32 known;			/* a bit for each; the other values mean nothing */
	__u32 kind;
};

/* It last stopped for a freeze that was not its own doing. */
#define CPUFLIGHT_CPU_ASKED		(1U << 0)
/* Its registers are those of a fault, and not of the interrupt that asked it to stop. */
#define CPUFLIGHT_CPU_FAULTED		(1U << 1)

/* One traced CPU. */
struct cpuflight_cpu {
	__u32 cpu;
	__u32 stream;
	__u32 protocol;
	__u32 timing;
	__u32 sync_period;
	__u32 stop_cause;		/* these three describe the last stop */
	__u64 stop_time;
	struct cpuflight_thread stop_thread;
	union {
		struct cpuflight_pt_settings pt;
		struct cpuflight_etm_settings etm;
		__u64 words[12];
	} settings;
	__u64 flags;
	__u64 log_time;			/* at its last start or stop, */
	__u64 log_ns;			/* and the same instant on the kernel log's clock */
	__u64 objects_since;		/* from this time until its stop, it has logged them all */
	__u64 nr_online;		/* how many CPUs there were at its last stop */
	struct cpuflight_registers registers;	/* at that stop */
	struct cpuflight_counts counts;	/* of the timeslice that it has cut short */
};

/* Not a context switch: tracing stopped here, and started again later. */
#define CPUFLIGHT_SWITCH_PAUSE		(1U << 0)
/* The upper half of the flags is the state of @prev, as the kernel has it. */
#define CPUFLIGHT_SWITCH_HAS_STATE	(1U << 1)
#define CPUFLIGHT_SWITCH_PREEMPTED	(1U << 2)
#define CPUFLIGHT_SWITCH_STATE_SHIFT	16

/* The bits of a task's state that readers know. A runnable task has none. */
#define CPUFLIGHT_TASK_INTERRUPTIBLE	0x0001
#define CPUFLIGHT_TASK_UNINTERRUPTIBLE	0x0002
#define CPUFLIGHT_TASK_STOPPED		0x0004
#define CPUFLIGHT_TASK_TRACED		0x0008
#define CPUFLIGHT_TASK_PARKED		0x0040
#define CPUFLIGHT_TASK_DEAD		0x0080
#define CPUFLIGHT_TASK_WAKING		0x0200
#define CPUFLIGHT_TASK_NOLOAD		0x0400
#define CPUFLIGHT_TASK_RTLOCK_WAIT	0x1000	/* for a spinlock_t, with PREEMPT_RT */
#define CPUFLIGHT_TASK_BLOCKED	(CPUFLIGHT_TASK_UNINTERRUPTIBLE | CPUFLIGHT_TASK_RTLOCK_WAIT)

/* A thread is named as it leaves the CPU, which is after any exec(). */
struct cpuflight_switch {
	__u64 time;
	struct cpuflight_thread prev;
	__u32 next_pid;
	__u32 flags;
	__u32 prev_turns;		/* how many turns each has ended, on any CPU */
	__u32 next_turns;
};

enum cpuflight_object_kind {
	CPUFLIGHT_OBJECT_ALLOC		= 1,	/* from a slab, or by kmalloc() */
	CPUFLIGHT_OBJECT_FREE		= 2,
	CPUFLIGHT_OBJECT_PAGE_ALLOC	= 3,	/* these two have no caller */
	CPUFLIGHT_OBJECT_PAGE_FREE	= 4,
	CPUFLIGHT_OBJECT_RCU_FREE	= 5,	/* it is to be freed after a grace period */
	/* Objects of @size are about to be allocated, at addresses that will not be logged. */
	CPUFLIGHT_OBJECT_BULK_ALLOC	= 6,
};

/* An allocation is logged just after it, and a free just before. */
struct cpuflight_object {
	__u64 time;
	__u64 address;
	__u64 caller;			/* a return address, or 0 */
	__u32 size;			/* 0 if it is not known */
	__u32 kind;
};

/* Each call of this function of the recorder's writes one cpuflight_object. */
#define CPUFLIGHT_OBJECT_WRITER		"cf_log_object"

/*
 * The onset of a stall: a piece of a stream's trace, from about when @cpu last switched threads,
 * idled or returned to user mode. It begins and ends anywhere within a segment.
 */
struct cpuflight_onset {
	__u32 stream;
	__u32 cpu;
	__u64 epoch;
	__u64 stalled;			/* the CPU did none of those from this time on */
	__u64 kept;			/* the piece had been copied by then; 0 if there is none */
	__u64 ended;			/* the CPU was seen to go on; 0 if it has not been */
};

enum cpuflight_lock_kind {
	CPUFLIGHT_LOCK_NONE		= 0,
	CPUFLIGHT_LOCK_MUTEX		= 1,
	CPUFLIGHT_LOCK_RWSEM		= 2,
	CPUFLIGHT_LOCK_SPINLOCK		= 3,
};

/* It is on a CPU, and so has no frames. */
#define CPUFLIGHT_SLEEPER_RUNNING	(1U << 0)
/* Its lock has no @owner, because readers hold it, or because the owner has exited. */
#define CPUFLIGHT_SLEEPER_READERS	(1U << 1)
#define CPUFLIGHT_SLEEPER_OWNER_GONE	(1U << 2)
/* Other tasks are blocked too, for which there was no room or no time. */
#define CPUFLIGHT_SLEEPER_MORE		(1U << 3)

/* A task that is blocked, or that holds the lock for which such a task waits */
struct cpuflight_sleeper {
	struct cpuflight_thread thread;
	__u32 state;			/* CPUFLIGHT_TASK_* */
	__u32 cpu;			/* where it last ran */
	__u64 slept_ns;
	__u32 flags;
	__u32 alike;			/* so many more tasks have the same frames and lock */
	__u64 lock;			/* that it waits for; 0 if none, or not known */
	__u32 lock_kind;
	__u32 owner;			/* the PID of the lock's owner, or 0 */
	char lock_name[64];		/* its symbol, if it has one */
	__u64 frames[32];		/* return addresses, the innermost first; then zeros */
};

enum cpuflight_change_kind {
	CPUFLIGHT_CHANGE_PATCHED	= 1,
	CPUFLIGHT_CHANGE_LOADED		= 2,
	CPUFLIGHT_CHANGE_FREED		= 3,
};

#define CPUFLIGHT_CHANGE_UNDATED	(~0ULL)		/* the old code may still be running */

/* The old bytes are in @old, or begin what is @kept. */
#define CPUFLIGHT_CHANGE_OLD_INLINE	(1U << 0)
#define CPUFLIGHT_CHANGE_OLD_KEPT	(1U << 1)
/* Each CPU spells a mark, later than @time, before it runs the new code. */
#define CPUFLIGHT_CHANGE_MARKED		(1U << 2)
/* The new code is a breakpoint. Its removal has no record if the old code comes back. */
#define CPUFLIGHT_CHANGE_BREAKPOINT	(1U << 3)
/* The range is filled with traps, and will have a record before it holds code again. */
#define CPUFLIGHT_CHANGE_WIPED		(1U << 4)
/* It was a module's text, other than the part that is freed after loading. */
#define CPUFLIGHT_CHANGE_UNLOADED	(1U << 5)
/* The new bytes are in the second half of @old. */
#define CPUFLIGHT_CHANGE_NEW_INLINE	(1U << 6)
#define CPUFLIGHT_CHANGE_NEW_AT		8

/*
 * An entry of the attic. After any old bytes it may have a cpuflight_build, and then
 * symbols: each a cpuflight_kept_symbol and a NUL-terminated name, with no padding.
 */
struct cpuflight_kept {
	__u64 position;
	__u32 size;
	__u32 crc;			/* zlib's CRC-32 */
};

struct cpuflight_kept_symbol {
	__u32 offset;			/* from the change's address */
	__u32 size;
};

struct cpuflight_change {
	__u64 time;			/* the old code did not run after this, */
	__u64 address;
	__u32 size;
	__u32 kind;
	__u64 since;			/* nor the new code before this */
	__u64 forgotten;		/* the latest @time that the log has dropped by now */
	__u64 flags;
	union {
		__u8 old[16];
		struct cpuflight_kept kept;
	};
};

/* Each change since the module was loaded, forgotten or not, lies within one of these. */
struct cpuflight_area {
	__u64 address;
	__u64 end;
	__u64 changes;			/* one more than the number of the newest in it */
};

/* Each change that the log has dropped lies within one of these. */
struct cpuflight_forgotten {
	__u64 address;
	__u64 end;
	__u64 changes;			/* as above */
	__u64 time;			/* no old code of theirs ran after this, */
	__u64 epoch;			/* in this epoch */
};

#endif
