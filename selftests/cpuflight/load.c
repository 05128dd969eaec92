// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * load PARAMETERS: loads the module afresh, for the shell tests. If that is refused
 * it prints why, and exits with KSFT_SKIP if the hardware lacks what was asked for.
 */
#include <err.h>

#include "lib.h"

int main(int argc, char **argv)
{
	int klog = klog_open(), error;

	if (argc != 2 || !getenv("CPUFLIGHT_SUPERVISED"))
		errx(KSFT_FAIL, "usage, from a shell test only: load PARAMETERS");

	error = module_unload() ?: module_load(argv[1]);
	if (!error)
		return KSFT_PASS;
	printf("loading fails: %s: %s\n", strerror(-error), klog_ours(klog));
	return error == -EOPNOTSUPP ? KSFT_SKIP : KSFT_FAIL;
}
