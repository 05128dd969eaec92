// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs a seccomp filter with an addition for each argument. The kernel compiles
 * it to code that has no symbol, and frees that when we exit. With $PROCESSES,
 * so many children do the same first, one after another.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

int main(int argc, char **argv)
{
	struct sock_filter filter[16];
	struct sock_fprog program = { .filter = filter };

	/* A filter that looks at an argument cannot be answered from the kernel's cache. */
	filter[program.len++] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16);
	for (int i = 1; i < argc && i < 15; i++)
		filter[program.len++] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_ADD, i);
	filter[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);

	for (long left = strtol(getenv("PROCESSES") ?: "", NULL, 10); left > 0 && fork(); left--)
		wait(NULL);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		err(1, "seccomp");
	getppid();
	return 0;
}
