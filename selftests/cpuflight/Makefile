# SPDX-License-Identifier: GPL-2.0-or-later

CFLAGS += -O2 -g -Wall $(KHDR_INCLUDES)

TEST_GEN_PROGS := load_test files_test snapshot_test incident_test hang_test only_test \
	objects_test counters_test perf_test hotplug_test parameters_test
TEST_PROGS := trace_test.sh wrap_test.sh report_test.sh run_test.sh history_test.sh kvm_test.sh
TEST_GEN_FILES := load run-guest supervised workload
TEST_PROGS_EXTENDED := describe.sh
TEST_FILES := lib.sh
TEST_INCLUDES := ../kselftest/ktap_helpers.sh

LIB_OBJECTS = $(addprefix $(OUTPUT)/,capture.o klog.o machine.o module.o recorder.o \
	supervise.o text.o)
LOCAL_HDRS := lib.h
EXTRA_CLEAN = $(LIB_OBJECTS)

include ../lib.mk

$(TEST_GEN_PROGS) $(TEST_GEN_FILES): $(LIB_OBJECTS)

$(LIB_OBJECTS): $(OUTPUT)/%.o: %.c $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(CFLAGS) $(CPPFLAGS) -c $< -o $@
