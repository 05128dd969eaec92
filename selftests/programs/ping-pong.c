// SPDX-License-Identifier: GPL-2.0-or-later
/* ping-pong COUNT: two processes pass a byte to and fro so often, and do nothing else. */
#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int there[2], back[2];
	char ball = 0;
	pid_t child;

	if (argc != 2)
		errx(2, "usage: ping-pong COUNT");
	if (pipe(there) || pipe(back))
		err(1, "cannot make a pipe");
	child = fork();
	if (child < 0)
		err(1, "cannot fork");

	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		bool ok = child ? write(there[1], &ball, 1) == 1 && read(back[0], &ball, 1) == 1 :
				  read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1;

		if (!ok)
			err(1, "cannot pass the byte");
	}
	return 0;
}
