// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes a system call fail in the way that its argument names. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

static void *seek_in_pipe(void *unused)
{
	int ends[2];

	if (!pipe(ends))
		lseek(ends[0], 0, SEEK_SET);
	return NULL;
}

/* ESPIPE */
static int in_thread(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, seek_in_pipe, NULL) ?: pthread_join(thread, NULL);
}

/* EDOM, after another call that succeeds */
static int by_seccomp(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDOM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(code) / sizeof(*code), code };

	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) || syscall(SYS_getppid) != -1;
}

static void do_nothing(int number)
{
}

/* The call ends with one of the kernel's own errors, and it is sigreturn() that leaves EINTR. */
static int by_signal(void)
{
	const struct itimerval often = { { .tv_usec = 50000 }, { .tv_usec = 50000 } };

	return sigaction(SIGALRM, &(struct sigaction) { .sa_handler = do_nothing }, NULL) ||
	       setitimer(ITIMER_REAL, &often, NULL) || pause() != -1;
}

/* EAGAIN, after half a second */
static int by_timeout(void)
{
	const struct timeval patience = { .tv_usec = 500000 };
	int ends[2];
	char byte;

	return socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) ||
	       setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	       recv(ends[0], &byte, 1, 0) != -1;
}

/* EFAULT */
static int by_fault(void)
{
	int ends[2];

	return pipe(ends) || ioctl(ends[0], FIONBIO, NULL) != -1;
}

/* ENODEV, which the kernel returns as an unsigned long */
static int by_mapping(void)
{
	return mmap(NULL, 1, PROT_READ, MAP_SHARED, open("/dev/null", O_RDONLY), 0) != MAP_FAILED;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*fail)(void);
	} ways[] = {
		{ "thread", in_thread }, { "seccomp", by_seccomp }, { "signal", by_signal },
		{ "timeout", by_timeout }, { "fault", by_fault }, { "mapping", by_mapping },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (!strcmp(argv[1], ways[i].name))
			return ways[i].fail();
	}
	return 2;
}
