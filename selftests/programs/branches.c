// SPDX-License-Identifier: GPL-2.0-or-later
/* A known number of branches: 5000 rounds of a call, a return and a conditional jump. */

__attribute__((noinline)) static void leaf(void)
{
	asm volatile("");
}

int main(void)
{
#pragma GCC unroll 1
	for (int i = 0; i < 5000; i++)
		leaf();
	return 0;
}
