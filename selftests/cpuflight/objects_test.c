// SPDX-License-Identifier: GPL-2.0-or-later
/* The object log has a program's allocations and frees, and is kept only if it is asked for. */
#include <stdint.h>
#include <sys/xattr.h>

#include "../kselftest_harness.h"
#include "lib.h"

#define CALLS	50

/* For each call, the kernel takes a buffer of this size from kmalloc(), and frees it. */
#define SIZE	2048

enum { ALLOC = 1, FREE };

struct object {
	uint64_t time, address, caller;
	uint32_t size, kind;
};

FIXTURE(objects) {};

FIXTURE_SETUP(objects)
{
	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, move_to_cpu(last_cpu));
}

FIXTURE_TEARDOWN_PARENT(objects)
{
	EXPECT_EQ(0, module_unload());
	EXPECT_TRUE(module_left_nothing());
}

static struct bytes log_of_some_calls(void)
{
	static char names[SIZE];

	for (int i = 0; i < CALLS; i++)
		listxattr("/proc", names, sizeof(names));
	return capture_objects(read_file(FILES "snapshot"), last_cpu);
}

TEST_F(objects, each_buffer_is_allocated_and_then_freed)
{
	const struct object *records, *buffer = NULL;
	struct bytes log;
	int pairs = 0;

	ASSERT_EQ(0, module_load(format("%s objects=1", recorder_parameters())));
	EXPECT_TRUE(matches(status("objects"), "^on, [0-9]+ for each CPU"));
	log = log_of_some_calls();
	records = (const struct object *)log.data;

	for (size_t i = 0; i < log.size / sizeof(*records); i++) {
		const struct object *record = &records[i];

		if (record->kind == ALLOC && record->size == SIZE) {
			buffer = record;
		} else if (buffer && record->kind == FREE && record->address == buffer->address) {
			pairs += buffer->caller && record->caller && buffer->time <= record->time;
			buffer = NULL;
		}
	}
	EXPECT_LE(CALLS, pairs);
}

TEST_F(objects, nothing_is_logged_by_default)
{
	ASSERT_EQ(0, module_load(recorder_parameters()));
	EXPECT_STREQ("off", status("objects"));
	EXPECT_EQ(0, log_of_some_calls().size);
}

int main(int argc, char **argv)
{
	supervise();
	return test_harness_run(argc, argv);
}
