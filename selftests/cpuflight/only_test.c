// SPDX-License-Identifier: GPL-2.0-or-later
/* only=, with the name of a module that does not exist, so that no code at all is traced. */
#include <fcntl.h>

#include "../kselftest_harness.h"
#include "lib.h"

#define CALLS		2000

/* With page-table isolation, Intel PT has two packets of 8 bytes for each, whatever its filters. */
#define BYTES_PER_CALL	16UL

FIXTURE(only) {};

FIXTURE_SETUP(only)
{
	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, move_to_cpu(last_cpu));
}

FIXTURE_TEARDOWN_PARENT(only)
{
	EXPECT_EQ(0, module_unload());
	EXPECT_TRUE(module_left_nothing());
}

static size_t trace_so_far(void)
{
	return capture_trace(read_file(FILES "snapshot"), ring_of(last_cpu).stream).size;
}

TEST_F(only, the_rest_of_the_kernel_leaves_no_trace)
{
	int klog = klog_open(), fd = open("/proc/self/stat", O_RDONLY), i;
	int err = module_load(format("%s only=no-such.ko", recorder_parameters()));
	char text[1024];
	size_t before;

	if (err && strstr(klog_ours(klog), "no address filters"))
		SKIP(return, "this machine has no address filters");
	ASSERT_EQ(0, err);
	EXPECT_STREQ("no_such (not loaded)", status("only"));
	EXPECT_TRUE(is_recording());

	before = trace_so_far();
	for (i = 0; i < CALLS; i++)
		ASSERT_LT(0, pread(fd, text, sizeof(text), 0));
	EXPECT_LT(0, before);
	EXPECT_GT(RING_SIZE / 2, before);
	EXPECT_GT(before + BYTES_PER_CALL * 2 * CALLS, trace_so_far());
}

TEST_F(only, more_modules_than_ranges_are_refused)
{
	EXPECT_TRUE(module_is_refused(format("%s only=a,b,c,d,e,f,g,h", recorder_parameters()),
				      -EINVAL, "(have room for [1-7]|no address filters)"));
}

int main(int argc, char **argv)
{
	supervise();
	return test_harness_run(argc, argv);
}
