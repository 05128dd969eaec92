// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes what -o asks for: whole or not at all, and for its owner alone. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* One slip of the hand must not cost the only dump. */
int check_not_output(const struct arguments *arguments, const char *input)
{
	struct stat in, out;

	if (!input || (strcmp(input, "-") ? stat(input, &in) : fstat(STDIN_FILENO, &in)) ||
	    stat(arguments->output, &out) || !is_same_file(&in, &out))
		return 0;
	return cf_fail("%s: the output would replace an input", arguments->output);
}

int check_no_input_is_output(const struct arguments *arguments)
{
	return check_not_output(arguments, arguments->source ?: host.dump_path) ?:
	       check_not_output(arguments, arguments->code);
}

static int write_and_close(file_writer *write, const void *context, FILE *file, bool sync)
{
	int err;

	if (!file)
		return cf_fail("%m");
	err = write(context, file) ?: cf_check_memory();
	if (!err && (fflush(file) || ferror(file) || (sync && fsync(fileno(file)))))
		err = cf_fail("%m");
	if (fclose(file) && !err)
		err = cf_fail("%m");
	return err;
}

/* It runs once. A signal that we were told to ignore stays ignored. */
void on_fatal_signals(void (*handler)(int))
{
	static const int signals[] = {
		SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU, SIGXFSZ,
	};
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESETHAND }, old;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		if (!sigaction(signals[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	}
}

static char *partial;

/* With nothing but system calls, since a signal's handler uses it. */
void remove_tree(int parent, const char *name)
{
	int fd = openat(parent, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	u64 entries[128];
	ssize_t size;

	while (fd >= 0 && (size = getdents64(fd, entries, sizeof(entries))) > 0) {
		const struct dirent64 *entry;

		for (ssize_t at = 0; at < size; at += entry->d_reclen) {
			entry = (void *)entries + at;
			if (entry->d_name[0] != '.')
				remove_tree(fd, entry->d_name);
		}
	}
	if (fd >= 0)
		close(fd);
	unlinkat(parent, name, fd >= 0 ? AT_REMOVEDIR : 0);
}

static void remove_partial(int number)
{
	remove_tree(AT_FDCWD, partial);
	raise(number);
}

/* Beside @path. Returns its descriptor, and then the caller calls finish_partial(). */
static int create_partial(const char *path, bool is_directory)
{
	sigset_t all, old;
	int fd;

	if (asprintf(&partial, "%s.XXXXXX", path) < 0)
		return cf_no_memory();

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	if (is_directory)
		fd = mkdtemp(partial) ? open(partial, O_DIRECTORY | O_CLOEXEC) : -1;
	else
		fd = mkstemp(partial);
	if (fd < 0) {
		cf_error_set("%m");
		free(partial);
	} else {
		on_fatal_signals(remove_partial);
	}
	sigprocmask(SIG_SETMASK, &old, NULL);
	return fd;
}

static int finish_partial(const char *path, int err)
{
	if (!err && rename(partial, path))
		err = cf_fail("%m");
	if (err)
		remove_tree(AT_FDCWD, partial);
	on_fatal_signals(SIG_DFL);
	free(partial);
	return err;
}

/*
 * Where the @path leads, through a symbolic link and not over it. The kernel refuses to follow
 * some links, such as another user's in /tmp, and realpath() alone would not ask it.
 */
static char *resolve_path(const char *path)
{
	struct stat followed, found;
	char *target;

	if (stat(path, &followed))
		return errno == ENOENT ? strdup(path) : NULL;
	target = realpath(path, NULL);
	if (!target || (!lstat(target, &found) && is_same_file(&found, &followed)))
		return target;
	free(target);
	errno = ESTALE;
	return NULL;
}

/*
 * Opens it as a shell's > would, but truncates nothing, so that the kernel refuses us what it
 * would refuse the shell. A link that leads nowhere yet is followed too.
 */
static char *resolve_file(const char *path)
{
	struct stat status;
	char *target;
	bool is_new;
	int fd;

	if (lstat(path, &status))
		return resolve_path(path);
	is_new = stat(path, &status);
	fd = open(path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, 0600);
	if (fd < 0)
		return NULL;
	close(fd);
	target = resolve_path(path);
	if (target && is_new)
		unlink(target);
	return target;
}

static int replace_file(const char *path, file_writer *write, const void *context)
{
	char *target = resolve_file(path);
	int fd = target ? create_partial(target, false) : cf_fail("%m");
	int err = fd < 0 ? -1 :
		  finish_partial(target, write_and_close(write, context, fdopen(fd, "w"), true));

	free(target);
	return err;
}

/* Such as /dev/stdout, which may well be a log that is being added to. Otherwise it is -1. */
static int descriptor_named(const char *path, const struct stat *file)
{
	struct stat status;
	u64 fd;

	for (fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if (!fstat((int)fd, &status) && is_same_file(&status, file))
			return (int)fd;
	}
	if (!cf_starts_with(path, "/dev/fd/") && !cf_starts_with(path, "/proc/self/fd/"))
		return -1;
	path = strrchr(path, '/') + 1;
	return parse_decimal(&path, INT_MAX, &fd) ? -1 : (int)fd;
}

static int check_not_dump(const char *path, const struct stat *status)
{
	bool has_content = S_ISBLK(status->st_mode) ||
			   (S_ISREG(status->st_mode) && status->st_size);
	int is_dump = has_content ? cf_file_is_dump(path) : false;

	return is_dump > 0 ? cf_fail("it is a dump or another ELF file, which is never replaced") :
			     is_dump;
}

static int write_to_path(const char *path, file_writer *write, const void *context)
{
	struct stat status;
	int fd;

	if (stat(path, &status))
		return replace_file(path, write, context);
	if (check_not_dump(path, &status))
		return -1;
	fd = descriptor_named(path, &status);
	if (fd >= 0) {
		fd = dup(fd);
		return write_and_close(write, context, fd < 0 ? NULL : fdopen(fd, "w"), false);
	}
	return S_ISREG(status.st_mode) ? replace_file(path, write, context) :
	       write_and_close(write, context, fopen(path, "we"), false);
}

int write_file(const struct arguments *arguments, file_writer *write, const void *context)
{
	const char *path = arguments->output;

	if (!strcmp(path, "-"))
		return write(context, stdout) ? cf_fail_in("standard output") : 0;
	return write_to_path(path, write, context) ? cf_fail_in("%s", path) : 0;
}

/* We replace nothing but an empty directory: another may hold anything. */
int check_new_directory(const char *path)
{
	struct dirent **entries;
	int count = scandir(path, &entries, NULL, NULL);

	if (count < 0)
		return errno == ENOENT ? 0 : cf_fail("%s: %m", path);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return count > 2 ? cf_fail("%s: the directory is not empty: give a new one", path) : 0;
}

int write_directory(const struct arguments *arguments, directory_writer *write,
		    const void *context)
{
	char *path = resolve_path(arguments->output);
	int fd, err = -1;

	if (!path)
		return cf_fail("%s: %m", arguments->output);
	for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
		path[end - 1] = '\0';

	fd = create_partial(path, true);
	if (fd >= 0) {
		err = finish_partial(path, write(context, fd) ?: cf_check_memory());
		close(fd);
	}
	free(path);
	return err ? cf_fail_in("%s", arguments->output) : 0;
}

int check_not_terminal(const struct arguments *arguments)
{
	if (!strcmp(arguments->output, "-") && isatty(STDOUT_FILENO))
		return cf_fail("a capture is not for a terminal: redirect it, or give -o FILE");
	return 0;
}
