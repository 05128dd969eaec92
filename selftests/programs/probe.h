/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For the programs that try CPU 1's MSRs, and say whether each behaves as the Intel SDM says. */
#ifndef PROBE_H
#define PROBE_H

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include <linux/types.h>

static int msr_fd;

static inline void go_to_cpu1(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(1, &cpus);
	msr_fd = open("/dev/cpu/1/msr", O_RDWR);
	if (msr_fd < 0 || sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "CPU 1");
}

static inline bool write_msr(unsigned int msr, __u64 value)
{
	return pwrite(msr_fd, &value, sizeof(value), msr) == sizeof(value);
}

static inline __u64 read_msr(unsigned int msr)
{
	__u64 value;

	if (pread(msr_fd, &value, sizeof(value), msr) != sizeof(value))
		err(1, "MSR %#x", msr);
	return value;
}

static inline void say(const char *name, bool yes)
{
	printf("%s %s\n", name, yes ? "yes" : "no");
}

#endif
