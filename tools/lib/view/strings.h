/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names and durations, as every format writes them. */
#ifndef CF_VIEW_STRINGS_H
#define CF_VIEW_STRINGS_H

#include "failure/failure.h"
#include "listing/lines.h"
#include "values/trail.h"
#include "view/finding.h"

/* Room for a name, with every byte of it escaped */
#define CF_TEXT_SIZE	(4 * CF_MAX_NAME + 1)

/**
 * cf_escape() - make a string from a dump printable, with \xNN for a backslash and all else
 * @text: gets it
 * @bytes: the string
 * @size: at most so many bytes of it
 *
 * Return: @text.
 */
const char *cf_escape(char text[CF_TEXT_SIZE], const void *bytes, size_t size);

/* For what is written on every line. These add no NUL, and return the end of what they wrote. */
char *cf_put_escaped(char *to, const void *bytes, size_t size);
char *cf_put_hex_digits(char *to, u64 value);
char *cf_put_hex(char *to, u64 value);
char *cf_put_decimal(char *to, u64 value, int least);	/* so many digits */

/**
 * cf_thread_text() - write a thread as "name (PID)"
 * @text: gets it
 * @thread: the thread
 *
 * Return: @text.
 */
const char *cf_thread_text(char text[CF_TEXT_SIZE], const struct cpuflight_thread *thread);

/* Its name, or else "error N" in @text */
const char *cf_errno_text(char text[CF_TEXT_SIZE], int error);

/* The function or system call that failed. Returns @text, which is empty if that is not known. */
const char *cf_failure_name(char text[CF_TEXT_SIZE], const struct cf_failure *failure);

/* The modules of a filtered recording. Returns @text, or a constant if they are not known. */
const char *cf_filter_text(char text[CF_TEXT_SIZE], const struct cpuflight_system *system);

/**
 * cf_escape_all() - escape bytes as cf_escape() does, NULs too
 * @text: room for four times @size, and a NUL
 * @bytes: the bytes
 * @size: in bytes
 *
 * Return: @text.
 */
const char *cf_escape_all(char *text, const void *bytes, size_t size);

/**
 * cf_duration_text() - write a duration, such as "3.1 us"
 * @text: gets it
 * @capture: with the clock's rate
 * @ticks: a duration
 *
 * Return: @text.
 */
const char *cf_duration_text(char text[CF_TEXT_SIZE], const struct cf_capture *capture, u64 ticks);

/**
 * cf_duration_text_before() - write a duration at the end of a buffer
 * @end: just past the buffer
 * @capture: with the clock's rate
 * @ticks: a duration
 *
 * Return: where the string begins.
 */
char *cf_duration_text_before(char *end, const struct cf_capture *capture, u64 ticks);

/**
 * cf_branch_name() - name a kind of branch
 * @branch: any but CF_BRANCH_NONE
 *
 * Return: the words that the output has.
 */
const char *cf_branch_name(enum cf_branch branch);

/**
 * cf_cause_name() - name the cause of a stop
 * @cause: any value
 *
 * Return: the word that the output has.
 */
const char *cf_cause_name(enum cpuflight_cause cause);

/* The words that the output has. There is no name for CF_BAD_NOTHING. */
const char *cf_bad_value_name(enum cf_bad_value bad);
const char *cf_hop_name(enum cf_hop_kind kind);

#define CF_REGISTER_NAME_SIZE	16

/**
 * cf_register_name() - name a register
 * @text: gets the name
 * @capture: with the machine's architecture
 * @number: its index in a struct cpuflight_registers
 *
 * Return: @text.
 */
const char *cf_register_name(char text[CF_REGISTER_NAME_SIZE], const struct cf_capture *capture,
			     int number);

/**
 * cf_state_name() - name the state of a task that is not on a CPU
 * @state: of CPUFLIGHT_TASK_*
 *
 * Return: the word that the output has.
 */
const char *cf_state_name(u32 state);

/**
 * cf_departure_name() - say how a thread left a CPU
 * @record: the switch
 *
 * Return: the word that the output has, or NULL if the record does not say.
 */
const char *cf_departure_name(const struct cpuflight_switch *record);

/**
 * cf_lock_name() - name a kind of lock
 * @kind: any value
 *
 * Return: the word that the output has.
 */
const char *cf_lock_name(enum cpuflight_lock_kind kind);

/**
 * cf_verdict_name() - name a finding's verdict
 * @verdict: the verdict
 *
 * Return: the word that the output has.
 */
const char *cf_verdict_name(enum cf_verdict verdict);

/**
 * cf_fate_name() - say how a function went
 * @fate: any but CF_FATE_PRESENT
 *
 * Return: the word that the output has.
 */
const char *cf_fate_name(enum cf_fate fate);

/**
 * cf_interrupt_name_of() - name the interrupt on a line
 * @line: the line
 *
 * Return: the name, or NULL if it has none.
 */
const char *cf_interrupt_name_of(const struct cf_line *line);

/**
 * cf_counter_name() - give the name of a hardware event that was counted
 * @text: room for the name
 * @capture: the capture
 * @index: below cf_nr_counters()
 *
 * Return: @text.
 */
const char *cf_counter_name(char text[CF_TEXT_SIZE], const struct cf_capture *capture, int index);

#endif
