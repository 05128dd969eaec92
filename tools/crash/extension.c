// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The cpuflight command, inside the crash utility. Each runs in a child process, so that
 * no failure, signal or leak of ours reaches the session. What is used of crash here has
 * stayed the same from 8.0.2 to 9.0.2.
 */
#include <crash/defs.h>
#include <elf.h>

#include "../cpuflight/host.h"

#define MAX_VMCOREINFO	65536

static bool read_memory(uint64_t address, int kind, void *to, size_t size)
{
	return readmem(address, kind, to, (long)size, "cpuflight", RETURN_ON_ERROR | QUIET);
}

static bool read_physical(uint64_t phys, void *to, size_t size)
{
	return read_memory(phys, PHYSADDR, to, size);
}

/* From the note: at a crash, vmcoreinfo_data moves to memory that no dump has. */
static char *read_vmcoreinfo(void)
{
	static char text[MAX_VMCOREINFO];
	struct {
		Elf64_Nhdr header;
		char name[12];
	} note;
	uint64_t address;

	if (!symbol_exists("vmcoreinfo_note") ||
	    !read_memory(symbol_value("vmcoreinfo_note"), KVADDR, &address, sizeof(address)) ||
	    !read_memory(address, KVADDR, &note, sizeof(note)) ||
	    note.header.n_descsz >= sizeof(text) ||
	    !read_memory(address + sizeof(note), KVADDR, text, note.header.n_descsz))
		return NULL;
	return text;
}

/* crash takes off only double quotes, and a glob is used to single ones. */
static char *unquoted(char *word)
{
	size_t size = strlen(word);

	if (size < 2 || word[0] != '\'' || word[size - 1] != '\'')
		return word;
	word[size - 1] = '\0';
	return word + 1;
}

static int run_in_child(void)
{
	char *words[MAXARGS + 2] = { args[0] };
	static struct cf_memory memory = { .size = INT64_MAX, .read = read_physical };
	struct stat status;
	int count = 1;

	if (argcnt == 1 || (args[1][0] == '-' && strcmp(args[1], "--version") != 0 &&
			    strcmp(args[1], "--help") != 0))
		words[count++] = "report";
	for (int i = 1; i < argcnt; i++)
		words[count++] = unquoted(args[i]);

	host.has_pager = true;
	if (DUMPFILE()) {
		if (pc->dumpfile && !stat(pc->dumpfile, &status) && S_ISREG(status.st_mode))
			memory.size = status.st_size;
		memory.vmcoreinfo = read_vmcoreinfo();
		host.memory = &memory;
		host.dump_path = pc->dumpfile;
	}
	if (CURRENT_CONTEXT()) {
		host.has_task = true;
		host.pid = CURRENT_CONTEXT()->pid;
		host.cpu = CURRENT_CONTEXT()->processor;
	}
	return run_command_line(count, words);
}

static void become_child(const sigset_t *mask)
{
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigprocmask(SIG_SETMASK, mask, NULL);

	/* After a fatal error of its own, crash would go back to its prompt: a second one. */
	if (setjmp(pc->main_loop_env) || dup2(fileno(fp), STDOUT_FILENO) < 0)
		_exit(EXIT_FAILURE);
	_exit(run_in_child());
}

/* Ctrl-C is crash's too, once the child has gone: it also ends a file of commands. */
static int wait_for(pid_t child, const sigset_t *signals)
{
	const struct timespec patience = { .tv_sec = 1 };
	bool interrupted = false;
	int status = 0;

	while (!waitpid(child, &status, WNOHANG)) {
		if (sigtimedwait(signals, NULL, &patience) == SIGINT) {
			kill(child, SIGINT);
			interrupted = true;
		}
	}
	if (interrupted)
		raise(SIGINT);
	return status;
}

static void run_command(void)
{
	sigset_t signals, old;
	int status = 0;
	pid_t child;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, &old);

	fflush(stdout);
	fflush(fp);
	child = fork();
	if (!child)
		become_child(&old);
	if (child > 0)
		status = wait_for(child, &signals);
	else
		error(INFO, "cannot start: %s\n", strerror(errno));
	sigprocmask(SIG_SETMASK, &old, NULL);

	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGINT && WTERMSIG(status) != SIGPIPE)
		error(INFO, "%s\n", strsignal(WTERMSIG(status)));
}

static char *help[] = {
	"cpuflight",
	"the last instructions of every CPU",
	"[report | why | incidents | show | stat | object | save | export] [option]...",
	"  This command reads what cpuflight.ko had recorded when the dump was taken.",
	"  Its commands, options and output are those of cpuflight(1), and each command",
	"  has --help.\n",
	"    report  what stopped the trace, and each CPU's last steps (the default)",
	"       why  where the bad pointer came from, or who last wrote to an address",
	" incidents  list the events that the kernel survived, whose trace was kept",
	"      show  each CPU's history, as calls, branches or instructions",
	"      stat  counts by thread, function or entry, and which call was different",
	"    object  who allocated and freed the memory at an address",
	"      save  write a small capture that decodes on any machine",
	"    export  write the history for perf, a timeline viewer, or a vendor's decoder\n",
	"  \"--pid current\" and \"--cpu current\" mean the task chosen with \"set\", and",
	"  the CPU that it was last on.",
	"\nEXAMPLES",
	"    crash> cpuflight",
	"    crash> set 412",
	"    crash> cpuflight show --pid current --last 40",
	"    crash> cpuflight show --merge --function kfree* | grep -w demo",
	"    crash> cpuflight save -o crash.cpuflight",
	NULL,
};

static struct command_table_entry commands[] = {
	{ "cpuflight", run_command, help, MINIMAL },
	{}
};

static void __attribute__((constructor)) load(void)
{
	register_extension(commands);
}
