// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs a command, and holds the thread whose system call has failed. That takes nothing but
 * ptrace, which the kernel undoes however we end. The command then goes on without us.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tracee.h"

#define OPTIONS		(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE | \
			 PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK)
#define SYSCALL_STOP	(SIGTRAP | 0x80)

/* As a shell has them */
#define CANNOT_RUN	126
#define NOT_FOUND	127
#define SIGNALLED	128

/* Of the fields in /proc/PID/stat, counted from the one after the name */
#define CPU_FIELD	37

static __attribute__((noreturn)) void become_command(int parent, char **words)
{
	int error;
	char go;

	if (read(parent, &go, 1) != 1)
		_exit(CANNOT_RUN);
	execvp(*words, words);
	error = errno;
	send(parent, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(error == ENOENT ? NOT_FOUND : CANNOT_RUN);
}

/* While the command runs, Ctrl-C is for it alone. We go on, to show what it has done. */
static void ignore_terminal(struct tracee *tracee)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };

	sigaction(SIGINT, &ignore, &tracee->interrupt);
	sigaction(SIGQUIT, &ignore, &tracee->quit);
}

static void heed_terminal(const struct tracee *tracee)
{
	sigaction(SIGINT, &tracee->interrupt, NULL);
	sigaction(SIGQUIT, &tracee->quit, NULL);
}

int tracee_start(struct tracee *tracee, char **words)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return cf_fail("%m");
	tracee->pid = fork();
	if (!tracee->pid) {
		close(ends[0]);
		become_command(ends[1], words);
	}
	close(ends[1]);
	tracee->pipe = ends[0];
	if (tracee->pid < 0)
		return cf_fail("%m");
	if (ptrace(PTRACE_SEIZE, tracee->pid, 0L, (long)OPTIONS))
		return cf_fail("ptrace: %m (is cpuflight itself being traced, or kernel.yama.ptrace_scope 3?)");

	ignore_terminal(tracee);
	signal(SIGCHLD, SIG_DFL);
	if (vec_append(&tracee->threads, &(u64) { tracee->pid }, 1))
		return -1;
	return send(tracee->pipe, "", 1, MSG_NOSIGNAL) == 1 ? 0 : cf_fail("%m");
}

/* Returns the thread that has stopped, or 0 once the command has ended. */
static pid_t wait_for_stop(struct tracee *tracee, int *status)
{
	while (!tracee->has_ended) {
		pid_t pid = waitpid(-1, status, __WALL);

		if (pid > 0 && WIFSTOPPED(*status))
			return pid;
		if (pid == tracee->pid)
			tracee->status = WIFEXITED(*status) ? WEXITSTATUS(*status) :
							      SIGNALLED + WTERMSIG(*status);
		tracee->has_ended = pid == tracee->pid || (pid < 0 && errno != EINTR);
	}
	heed_terminal(tracee);
	return 0;
}

/* The signal that the thread was about to get, or 0 if it has stopped only for us */
static long signal_of(int status)
{
	return status >> 16 || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
}

static int read_proc(pid_t pid, const char *name, char *text, size_t size)
{
	char path[64];
	ssize_t count;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, pid, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	count = fd < 0 ? -1 : read(fd, text, size - 1);
	if (count < 0)
		cf_error_set("%s: %m", path);
	else
		text[count] = '\0';
	if (fd >= 0)
		close(fd);
	return count < 0 ? -1 : 0;
}

static bool has_failed(struct tracee *tracee, pid_t pid)
{
	struct __ptrace_syscall_info info;
	char text[32];
	const char *digits = text;
	u64 call;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(info), &info) < 0 ||
	    info.op != PTRACE_SYSCALL_INFO_EXIT || info.exit.rval != -tracee->error)
		return false;

	/* sigreturn() leaves any value in the register, and the call's number at -1. */
	if (read_proc(pid, "syscall", text, sizeof(text)) ||
	    parse_decimal(&digits, INT32_MAX, &call))
		return false;
	tracee->call = call;
	return tracee->failures++ >= tracee->skip;
}

static int check_begun(const struct tracee *tracee)
{
	int error;

	if (tracee->has_begun || read(tracee->pipe, &error, sizeof(error)) != sizeof(error))
		return 0;
	return cf_fail("%s", strerror(error));
}

int tracee_watch(struct tracee *tracee)
{
	int status;
	pid_t pid;

	while ((pid = wait_for_stop(tracee, &status))) {
		int event = status >> 16;

		if (WSTOPSIG(status) == SYSCALL_STOP && has_failed(tracee, pid)) {
			tracee->held = pid;
			heed_terminal(tracee);
			return 0;
		}
		tracee->has_begun |= event == PTRACE_EVENT_EXEC;

		/* Job control has stopped it. Each new thread begins with this event too. */
		if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP)
			ptrace(PTRACE_LISTEN, pid, 0L, 0L);
		else
			ptrace(tracee->error && tracee->has_begun ? PTRACE_SYSCALL : PTRACE_CONT,
			       pid, 0L, signal_of(status));
		if (event == PTRACE_EVENT_STOP && vec_append(&tracee->threads, &(u64) { pid }, 1))
			return -1;
	}
	return check_begun(tracee);
}

static u32 number_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at ? strtoul(at + strlen(key), NULL, 10) : 0;
}

int tracee_describe_held(const struct tracee *tracee, struct held_thread *held)
{
	const char *name, *field;
	char text[16 * KIB];

	if (read_proc(tracee->held, "status", text, sizeof(text)))
		return -1;
	*held = (struct held_thread) {
		.thread = { tracee->held, number_after(text, "\nTgid:") },
		.turns = number_after(text, "\nvoluntary_ctxt_switches:") +
			 number_after(text, "\nnonvoluntary_ctxt_switches:"),
	};

	if (read_proc(tracee->held, "stat", text, sizeof(text)))
		return -1;
	name = strchr(text, '(');
	field = strrchr(text, ')');
	if (name && field)
		memcpy(held->thread.comm, name + 1,
		       min_u64(field - name - 1, sizeof(held->thread.comm)));
	for (int i = 0; field && i < CPU_FIELD; i++)
		field = strchr(field + 1, ' ');
	held->cpu = field ? number_after(field, " ") : 0;
	return 0;
}

void tracee_finish(struct tracee *tracee)
{
	int status;
	pid_t pid;

	if (tracee->has_ended)
		return;
	ignore_terminal(tracee);
	ptrace(PTRACE_DETACH, tracee->held, 0L, 0L);
	while ((pid = wait_for_stop(tracee, &status)))
		ptrace(PTRACE_DETACH, pid, 0L, signal_of(status));
}
