// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * counted ROUNDS: runs a loop that has six instructions, of which one is a branch
 * and one a PAUSE or YIELD. On x86 another is a REP.
 *
 * counted ROUNDS read: also prints how many instructions the loop took, by a
 * counter that is read without entering the kernel.
 *
 * counted ROUNDS poll: does that again and again. At SIGTERM it prints how often, and the least.
 */
#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/perf_event.h>

#ifdef __aarch64__
/* The attribute "rdpmc". The sysctl kernel.perf_user_access must allow it. */
#define USER_ACCESS	2

__attribute__((noinline)) static void counted_loop(unsigned long rounds)
{
	asm volatile("1: yield; nop; nop; isb; subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc");
}

static __u64 read_counter(__u64 number)
{
	__u64 count;

	asm volatile("msr pmselr_el0, %1; isb; mrs %0, pmxevcntr_el0" : "=r"(count) : "r"(number));
	return count;
}
#else
#define USER_ACCESS	0

__attribute__((noinline)) static void counted_loop(unsigned long rounds)
{
	static char bytes[3];

	asm volatile("1: pause; mov %1, %%rdi; mov $3, %%ecx; rep stosb; dec %0; jnz 1b"
		     : "+r"(rounds) : "r"(bytes) : "rdi", "rcx", "cc", "memory");
}

static __u64 read_counter(__u64 number)
{
	return __builtin_ia32_rdpmc((int)number);
}
#endif

static bool is_over;

static const struct perf_event_mmap_page *open_counter(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.config1 = USER_ACCESS,
		.exclude_kernel = 1,
	};
	const struct perf_event_mmap_page *page;

	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED,
		    (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0), 0);
	if (page == MAP_FAILED)
		err(1, "opening a counter");
	if (!page->cap_user_rdpmc || !page->index)
		errx(1, "the counter cannot be read in user mode");
	return page;
}

static __u64 count_loop(const struct perf_event_mmap_page *page, unsigned long rounds)
{
	__u64 before = read_counter(page->index - 1);

	counted_loop(rounds);
	return (read_counter(page->index - 1) - before) & (~0ULL >> (64 - page->pmc_width));
}

static void end(int number)
{
	__atomic_store_n(&is_over, true, __ATOMIC_RELAXED);
}

static void poll_counter(const struct perf_event_mmap_page *page, unsigned long rounds)
{
	__u64 reads, least = ~0ULL;

	signal(SIGTERM, end);
	for (reads = 0; !__atomic_load_n(&is_over, __ATOMIC_RELAXED); reads++) {
		__u64 count = count_loop(page, rounds);

		least = count < least ? count : least;
	}
	printf("%llu %llu\n", reads, least);
}

int main(int argc, char **argv)
{
	unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;

	if (!rounds)
		errx(2, "usage: counted ROUNDS [read|poll]");
	if (argc > 2 && !strcmp(argv[2], "poll"))
		poll_counter(open_counter(), rounds);
	else if (argc > 2)
		printf("%llu\n", count_loop(open_counter(), rounds));
	else
		counted_loop(rounds);
	return 0;
}
