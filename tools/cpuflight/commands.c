// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the command, parses the options that several have, and runs it. */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli.h"
#include "view/json/json.h"
#include "view/text/text.h"

static const struct command * const commands[] = {
	&status_command, &report_command, &why_command, &incidents_command, &show_command,
	&stat_command, &object_command, &gdbserver_command, &run_command, &save_command,
	&export_command, &import_command, &collect_command, &selftest_command, NULL,
};

#define STACK_SIZE	(512 * KIB)

static const struct command *command;

enum status failed(void)
{
	cf_end_job(-1);
	cf_warn("%s", cf_error());
	return STATUS_FAILED;
}

enum status misused(void)
{
	if (cf_check_memory())
		return failed();
	cf_warn("%s (see cpuflight %s%s--help)", cf_error(), command ? command->name : "",
		command ? " " : "");
	return STATUS_USAGE;
}

static void print_overview(FILE *out)
{
	fputs("Usage: cpuflight COMMAND [OPTION]... [SOURCE]\n"
	      "\n"
	      "Shows the last instructions of every CPU, as recorded by cpuflight.ko.\n"
	      "SOURCE is a vmcore or its directory, a capture or a console log, compressed or\n"
	      "not, or - for standard input; without it, the running kernel.\n"
	      "\n", out);
	for (size_t i = 0; commands[i]; i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n"
	      "Each command has --help, and cpuflight --version says which this is.\n"
	      "\n"
	      "Example: cpuflight report /var/crash/vmcore\n", out);
}

static int refuse_option(const char *word)
{
	const char *name = word + strspn(word, "-");
	struct suggestion suggestion = suggest_for(name, strcspn(name, "="));

	for (const struct option *option = command->options; option->name; option++) {
		if (optopt == option->val)
			return cf_fail("--%s takes no value", option->name);
		suggest_consider(&suggestion, option->name);
	}
	/* A prefix of several is as good as a typing error. */
	for (const struct option *option = command->options; option->name; option++) {
		if (!suggestion.best && *name && cf_starts_with(option->name, name))
			suggestion.best = option->name;
	}
	cf_error_set("no such option: %s", word);
	return fail_suggesting(&suggestion, "--");
}

static int parse_format(const char *value, struct arguments *arguments)
{
	static const char * const names[] = { "text", "json", "addresses" };
	static const struct cf_formatter * const formatters[ARRAY_SIZE(names)] = {
		&cf_text_formatter, &cf_json_formatter, &cf_address_formatter,
	};
	int choice = parse_choice("--format", value, names, ARRAY_SIZE(names));

	if (choice < 0)
		return -1;
	arguments->formatter = formatters[choice];
	return 0;
}

static int parse_incident(const char *value, struct arguments *arguments)
{
	const char *rest = value;
	u64 number;

	if (parse_decimal(&rest, CF_MAX_INCIDENTS, &number) || *rest || !number)
		return cf_fail("--incident=%s: give a number that cpuflight incidents lists, from 1",
			       value);
	arguments->incident = number;
	return 0;
}

static int parse_option(struct arguments *arguments, int option, const char *word)
{
	static const char * const decoders[] = {
		[CF_DECODER_FAST] = "fast",
		[CF_DECODER_LIBIPT] = "libipt",
		[CF_DECODER_OPENCSD] = "opencsd",
	};
	int choice;

	switch (option) {
	case ':':
		return cf_fail("%s needs a value", word);
	case '?':
		if (optopt > 0 && optopt < OPTION_CPU && word[1] != '-')
			return cf_fail("no such option: -%c", optopt);
		return refuse_option(word);
	case OPTION_OUTPUT:
		arguments->output = optarg;
		return 0;
	case OPTION_CODE:
		arguments->code = optarg;
		return 0;
	case OPTION_VMLINUX:
		arguments->vmlinux = optarg;
		return 0;
	case OPTION_DEBUGINFO:
		arguments->debuginfo = optarg;
		return 0;
	case OPTION_INCIDENT:
		return parse_incident(optarg ?: "1", arguments);
	case OPTION_NO_PAGER:
		arguments->no_pager = true;
		return 0;
	case OPTION_CPU:
		arguments->cpu_list = optarg;
		return parse_cpu_list(optarg, &arguments->cpus);
	case OPTION_FORMAT:
		return parse_format(optarg, arguments);
	case OPTION_DECODER:
		choice = parse_choice("--decoder", optarg, decoders, ARRAY_SIZE(decoders));
		arguments->decoder = choice;
		return choice < 0 ? -1 : 0;
	default:
		return command->parse(option, optarg);
	}
}

static int check_rest(struct arguments *arguments, char **rest)
{
	if (command->takes_words) {
		arguments->words = rest;
		return *rest ? 0 : cf_fail("give a command to run");
	}
	if (command->takes_source && *rest)
		arguments->source = *rest++;
	/* Its value is optional, so getopt_long() takes a number after a space for the source. */
	if (arguments->incident && arguments->source &&
	    !arguments->source[strspn(arguments->source, "0123456789")] &&
	    access(arguments->source, F_OK))
		return cf_fail("--incident %s: write --incident=%s", arguments->source,
			       arguments->source);
	if (*rest)
		return cf_fail("unexpected argument: %s", *rest);
	if (command->writes_file && !arguments->output)
		return cf_fail("give -o FILE, or -o - for standard output");
	return 0;
}

static enum status parse_and_run(int argc, char **argv)
{
	const char *short_options = command->takes_words ? "+:ho:" :
				    command->writes_file || command->may_write ? ":ho:" : ":h";
	struct arguments arguments = { .formatter = &cf_text_formatter };
	char source[PATH_MAX];
	int option;

	memset(&arguments.cpus, true, sizeof(arguments.cpus));
	optind = 0;
	while ((option = getopt_long(argc, argv, short_options, command->options, NULL)) != -1) {
		if (option == OPTION_HELP) {
			fputs(command->help, stdout);
			return STATUS_DONE;
		}
		if (parse_option(&arguments, option, argv[optind - 1]))
			return misused();
	}
	if (check_rest(&arguments, argv + optind))
		return misused();
	if (arguments.source && cf_look_in_directory(&arguments.source, source))
		return failed();
	return command->run(&arguments);
}

static enum status dispatch_command(int argc, char **argv)
{
	struct suggestion suggestion;

	if (argc < 2) {
		print_overview(stderr);
		return STATUS_USAGE;
	}
	if (!strcmp(argv[1], "help") && argc == 3 && strcmp(argv[2], "help") != 0)
		return dispatch_command(argc, (char *[]) { argv[0], argv[2], "--help", NULL });
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_overview(stdout);
		return STATUS_DONE;
	}
	if (!strcmp(argv[1], "--version")) {
		puts("cpuflight " CF_VERSION);
		return STATUS_DONE;
	}

	suggestion = suggest_for(argv[1], strlen(argv[1]));
	for (size_t i = 0; commands[i]; i++) {
		if (!strcmp(argv[1], commands[i]->name)) {
			command = commands[i];
			return parse_and_run(argc - 1, argv + 1);
		}
		suggest_consider(&suggestion, commands[i]->name);
	}
	cf_error_set("no such command: %s", argv[1]);
	fail_suggesting(&suggestion, "");
	return misused();
}

static __attribute__((noinline)) void grow_stack(void)
{
	u8 room[STACK_SIZE];

	explicit_bzero(room, 1);
}

/* Now, since a stack that cannot grow later is a signal */
static enum status reserve_stack(void)
{
	void *trial = cf_map_table(STACK_SIZE);

	if (!trial)
		return failed();
	munmap(trial, STACK_SIZE);
	grow_stack();
	return STATUS_DONE;
}

int run_command_line(int argc, char **argv)
{
	enum status status;

	/* A reader that has had enough is no error, even if our parent has us ignore the signal. */
	signal(SIGPIPE, SIG_DFL);
	show_progress();
	status = reserve_stack() ?: dispatch_command(argc, argv);
	if (fflush(stdout) && !status) {
		cf_error_set("cannot write the output: %m");
		status = failed();
	}
	if (cf_check_memory())
		status = failed();
	wait_for_pager();
	return status;
}
