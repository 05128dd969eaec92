// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * poller TICKS: polls the counter with no system call, as on an isolated core. At SIGTERM
 * it prints its values before and after each of the first delays of more than TICKS.
 */
#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_DELAYS	4096

static bool is_over;

static unsigned long long counter(void)
{
#ifdef __aarch64__
	unsigned long long value;

	asm volatile("yield; mrs %0, cntvct_el0" : "=r" (value));
	return value;
#else
	__builtin_ia32_pause();
	return __builtin_ia32_rdtsc();
#endif
}

static void end(int number)
{
	__atomic_store_n(&is_over, true, __ATOMIC_RELAXED);
}

int main(int argc, char **argv)
{
	static unsigned long long delays[MAX_DELAYS][2];
	unsigned long long least, before, now;
	size_t count;

	if (argc != 2)
		errx(2, "usage: poller TICKS");
	least = strtoull(argv[1], NULL, 0);
	signal(SIGTERM, end);

	/* Or they would fault later. */
	for (count = MAX_DELAYS; count; count--)
		delays[count - 1][0] = counter();

	for (before = counter(); !__atomic_load_n(&is_over, __ATOMIC_RELAXED); before = now) {
		now = counter();
		if (now - before > least && count < MAX_DELAYS) {
			delays[count][0] = before;
			delays[count++][1] = now;
		}
	}
	for (size_t i = 0; i < count; i++)
		printf("%llu %llu\n", delays[i][0], delays[i][1]);
	return 0;
}
