/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command line. */
#ifndef CF_CLI_H
#define CF_CLI_H

#include <getopt.h>

#include "host.h"
#include "source/bulk.h"
#include "source/source.h"
#include "view/formatter.h"

enum status {
	STATUS_DONE,
	STATUS_FAILED,
	STATUS_USAGE,
	STATUS_NO_HARDWARE,
};

/* The codes of the options that several commands have; a command's own follow. */
enum {
	OPTION_HELP = 'h',
	OPTION_OUTPUT = 'o',
	OPTION_CPU = 256,
	OPTION_CODE,
	OPTION_INCIDENT,
	OPTION_FORMAT,
	OPTION_VMLINUX,
	OPTION_DEBUGINFO,
	OPTION_NO_PAGER,
	OPTION_DECODER,
	OPTION_OWN,
};

/* Their rows in a command's table for getopt_long() */
#define CPU_ROW		{ "cpu", required_argument, NULL, OPTION_CPU }
#define CODE_ROW	{ "code", required_argument, NULL, OPTION_CODE }
#define INCIDENT_ROW	{ "incident", optional_argument, NULL, OPTION_INCIDENT }
#define DECODER_ROW	{ "decoder", required_argument, NULL, OPTION_DECODER }
#define FORMAT_ROW	{ "format", required_argument, NULL, OPTION_FORMAT }
#define VMLINUX_ROW	{ "vmlinux", required_argument, NULL, OPTION_VMLINUX }
#define DEBUGINFO_ROW	{ "debuginfo", required_argument, NULL, OPTION_DEBUGINFO }
#define NO_PAGER_ROW	{ "no-pager", no_argument, NULL, OPTION_NO_PAGER }
#define OUTPUT_ROW	{ "output", required_argument, NULL, OPTION_OUTPUT }
#define HELP_ROW	{ "help", no_argument, NULL, OPTION_HELP }

#define CODE_HELP \
	"  --code FILE|DIR  the code for a snapshot or a log: from that boot's capture or vmcore\n" \
	"  --incident[=N]   the oldest event that the kernel survived, or the Nth\n"

#define SOURCE_HELP \
	"  --cpu LIST       only these CPUs, such as 0,4-7\n" \
	CODE_HELP

#define DEBUGINFO_HELP \
	"  --vmlinux FILE   add source lines from this kernel, and from a build tree round it\n" \
	"  --debuginfo DIR  or from the kernel and modules in DIR; /usr/lib/debug is searched too\n"

#define DECODER_HELP \
	"  --decoder NAME   fast (the default), or the slow reference: libipt or opencsd\n"

#define PAGER_HELP \
	"  --no-pager       print straight to the terminal\n"

struct arguments {
	const char *source;
	char **words;		/* of a command to run */
	const char *code;
	const char *output;
	const char *vmlinux;
	const char *debuginfo;
	const char *cpu_list;
	struct cf_cpu_set cpus;
	const struct cf_formatter *formatter;
	enum cf_decoder decoder;
	u32 incident;		/* from 1, or 0 for none */
	bool no_pager;
};

struct command {
	const char *name;
	const char *summary;
	const char *help;
	const struct option *options;
	bool takes_source;
	bool takes_words;	/* the first of which ends our options */
	bool writes_file;	/* and so needs -o, */
	bool may_write;		/* or only takes it */
	/* One of the command's own options. A failure is wrong usage. */
	int (*parse)(int option, const char *value);
	enum status (*run)(const struct arguments *arguments);
};

extern const struct command status_command, report_command, show_command, save_command;
extern const struct command why_command;
extern const struct command stat_command, export_command, import_command, collect_command;
extern const struct command incidents_command, object_command, run_command, selftest_command;
extern const struct command gdbserver_command;

/* commands.c: each prints cf_error() */
enum status failed(void);
enum status misused(void);

/* values.c */
int parse_choice(const char *option, const char *value, const char * const *choices, size_t count);
int parse_cpu_list(const char *text, struct cf_cpu_set *cpus);
int parse_decimal(const char **text, u64 max, u64 *value);
int parse_duration(const char *text, u64 *ns);
int parse_address(const char *value, u64 *address);
int parse_size(const char *text, u64 *bytes);
int parse_instant(const char *text, struct cf_instant *instant);

/* suggest.c: of the words that it is given to consider, the nearest that is near enough */
struct suggestion {
	const char *typed;
	size_t size;
	size_t too_far;
	const char *best;
};

struct suggestion suggest_for(const char *typed, size_t size);
void suggest_consider(struct suggestion *suggestion, const char *word);
int fail_suggesting(const struct suggestion *suggestion, const char *prefix);

/* terminal.c */
bool wants_colour(void);
unsigned int screen_width(void);
void show_progress(void);
FILE *open_screen(bool pages);
void wait_for_pager(void);

/* input.c */
int check_current_task(const char *option);
int read_source(const struct arguments *arguments, struct cf_capture *capture,
		struct cf_bulk *bulk);
enum status check_for_source(const struct arguments *arguments);
enum status open_source(const struct arguments *arguments, struct cf_capture *capture,
			struct cf_bulk *bulk);

typedef int view_printer(struct cf_view *view);

enum status view_whole(const struct arguments *arguments, const struct cf_capture *capture,
		       view_printer *print);
enum status view_source(const struct arguments *arguments, view_printer *print);
/* Reads only the tails of long streams, and all of them only if @print finds that too little. */
enum status view_tail_of_source(const struct arguments *arguments, view_printer *print);

/* save.c */
struct cf_saving;

int save_capture(const struct arguments *arguments, const struct cf_saving *saving);

/* output.c */
typedef int file_writer(const void *context, FILE *file);
typedef int directory_writer(const void *context, int directory);

void on_fatal_signals(void (*handler)(int));
void remove_tree(int parent, const char *name);
int check_not_output(const struct arguments *arguments, const char *input);
int check_no_input_is_output(const struct arguments *arguments);
int check_not_terminal(const struct arguments *arguments);
int check_new_directory(const char *path);
int write_file(const struct arguments *arguments, file_writer *write, const void *context);
int write_directory(const struct arguments *arguments, directory_writer *write,
		    const void *context);

#endif
