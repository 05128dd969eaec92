// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads and unloads the module: the file that $CPUFLIGHT_MODULE names, or else modprobe's. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib.h"

#define MAX_WORDS	32

static const char *hook_at_baseline;

static const char *module_file(void)
{
	const char *path = getenv("CPUFLIGHT_MODULE");

	return path && *path ? path : NULL;
}

/* modprobe gives the kernel's error only in words, at the end of its message. */
static int error_in(const char *message)
{
	for (int error = 1; error <= EHWPOISON; error++) {
		if (strstr(message, format(": %s\n", strerror(error))))
			return -error;
	}
	return -ENOEXEC;
}

static void exec_modprobe(const char *words)
{
	char *argv[MAX_WORDS + 2] = { "modprobe" }, *copy = format("%s", words);

	for (int i = 1; i <= MAX_WORDS; i++)
		argv[i] = strtok(i == 1 ? copy : NULL, " ");
	/* The machine's own options for the module are not the ones under test. */
	setenv("MODPROBE_OPTIONS", "-C /dev/null", 1);
	execvp(argv[0], argv);
	_exit(127);
}

static int modprobe(const char *words)
{
	struct bytes output;
	int ends[2], result;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	child = fork();
	if (!child) {
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		exec_modprobe(words);
	}
	close(ends[1]);
	output = read_all(ends[0]);
	close(ends[0]);
	if (child < 0 || waitpid(child, &result, 0) < 0)
		return -ECHILD;
	return result ? error_in(output.data) : 0;
}

bool module_is_available(void)
{
	return module_file() || !modprobe("-D cpuflight");
}

bool module_is_loaded(void)
{
	return exists("/sys/module/cpuflight");
}

int module_load(const char *parameters)
{
	int fd, err;

	if (!module_file())
		return modprobe(format("cpuflight %s", parameters));

	fd = open(module_file(), O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = syscall(SYS_finit_module, fd, parameters, 0) ? -errno : 0;
	close(fd);
	return err;
}

/* Succeeds if it is not loaded. */
int module_unload(void)
{
	return syscall(SYS_delete_module, "cpuflight", O_NONBLOCK) && errno != ENOENT ? -errno : 0;
}

/* Whether loading fails with @error, and logs one line, which has the pattern @cause */
bool module_is_refused(const char *parameters, int error, const char *cause)
{
	const char *line = format("[^\n]*%s[^\n]*", cause), *said;
	int klog = klog_open(), result = module_load(parameters);

	said = klog_ours(klog);
	close(klog);
	if (result != error)
		ksft_print_msg("loading with '%s' gives %d, not %d\n", parameters, result, error);

	/* BusyBox's modprobe offers a refused module to the kernel a second time. */
	return matches(said, format(module_file() ? "^%s$" : "^(%s)(\n\\1)?$", line)) &&
	       result == error;
}

/* Others may use ftrace too, so this looks at one function that the module always hooks. */
static const char *hook(void)
{
	return line_after("/sys/kernel/tracing/enabled_functions", "oops_enter ");
}

void module_note_baseline(void)
{
	hook_at_baseline = hook();
}

static const char *leftover(void)
{
	const char *states = read_file(CPUS "hotplug/states").data;

	if (module_is_loaded())
		return "the module itself";
	if (exists(FILES))
		return "its directory in debugfs";
	if (exists("/sys/bus/*/drivers/cpuflight"))
		return "a driver";
	if (strstr(states, "cpuflight"))
		return "a CPU hotplug state";
	if (strcmp(hook(), hook_at_baseline) != 0)
		return "an ftrace hook";
	if (perf_try(first_cpu) == -EBUSY || perf_try(last_cpu) == -EBUSY)
		return "a claim on perf's trace PMU";
	return NULL;
}

bool module_left_nothing(void)
{
	const char *what = leftover();

	if (what)
		ksft_print_msg("left behind: %s\n", what);
	return !what;
}
