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

/* One slip of the hand must not cost the only dump. */
int check_not_output(const struct arguments *arguments, const char *input)
{
	struct stat in, out;

	if (!input || stat(input, &in) || stat(arguments->output, &out) ||
	    in.st_dev != out.st_dev || in.st_ino != out.st_ino)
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
	err = write(context, file);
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
static void remove_tree(int parent, const char *name)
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
		return cf_fail("out of memory");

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
static char *resolve(const char *path)
{
	struct stat followed, found;
	char *target;

	if (stat(path, &followed))
		return errno == ENOENT ? strdup(path) : NULL;
	target = realpath(path, NULL);
	if (!target || (!lstat(target, &found) && found.st_dev == followed.st_dev &&
			found.st_ino == followed.st_ino))
		return target;
	free(target);
	errno = ESTALE;
	return NULL;
}

int write_file(const struct arguments *arguments, file_writer *write, const void *context)
{
	const char *path = arguments->output;
	struct stat status;
	char *target;
	int fd, err;

	if (!strcmp(path, "-"))
		return write(context, stdout) ? cf_fail_in("standard output") : 0;

	if (!stat(path, &status) && !S_ISREG(status.st_mode)) {
		err = write_and_close(write, context, fopen(path, "we"), false);
	} else {
		target = resolve(path);
		fd = target ? create_partial(target, false) : cf_fail("%m");
		err = fd < 0 ? -1 : finish_partial(target,
				write_and_close(write, context, fdopen(fd, "w"), true));
		free(target);
	}
	return err ? cf_fail_in("%s", path) : 0;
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
	char *path = resolve(arguments->output);
	int fd, err = -1;

	if (!path)
		return cf_fail("%s: %m", arguments->output);
	for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
		path[end - 1] = '\0';

	fd = create_partial(path, true);
	if (fd >= 0) {
		err = finish_partial(path, write(context, fd));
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
