# SPDX-License-Identifier: GPL-2.0-or-later
# make test and make test-full: see Documentation/development/testing.rst.
# Included by the top Makefile.

TEST_GEN_PROGS := $(patsubst selftests/%.c,$(O)/sanitized/%,$(wildcard selftests/unit/*.c))
TEST_PROGS := $(wildcard $(addprefix selftests/,lint/*_test.py framework/*_test.py fuzz/*_test.py \
	tool/*/*_test.py guest/*/*_test.py stress/stress_test.py))
GUEST_PROGRAMS := branches await bpf bpf-hook copy-vmcore counted fail-call fail-load hold-pmu \
	loads packets physical ping-pong poller run-guest run-trials seccomp \
	$(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),pmu-probe pt-probe)

# Besides every class that is not marked as slow, make test has these guests on each machine:
# the kselftests, crashes with and without kdump, an exactness run, and incidents. On x86 it
# also holds the switch log against ftrace.
# The hooks' prototypes are checked on one kernel of each architecture. A CATU, Linux 5.10 and
# PREEMPT_RT get one guest each. Each architecture has its semantics tried, and one dump's values
# scored, and one bad pointer followed back. One hard lockup has its counters read.
GATE_GUESTS := $(addprefix kselftest_test.,X86 Trbe Etr) \
	$(foreach class,X86On612 TrbeOn612 EtrOn61, \
		$(addprefix matrix_test.$(class).,null_* panic_no_kdump masked_no_kdump)) \
	matrix_test.EtrOn61.overflow_no_kdump matrix_test.PmuX86On61.*_no_kdump \
	$(addprefix insn_log_test.,Exact612 ExactTrbe612 ExactEtr61 Threads) \
	$(foreach class,X86 Trbe Etr,survival_test.$(class).*_in_one_system_call) \
	several_test.X86.who_gets_room hang_test.X86.why_each_task_sleeps \
	bugs_test.X86.a_call_through_a_freed_object object_log_test.Trbe \
	only_test.Trbe.modules_that_come_and_go \
	insn_log_test.ExactCatu61 oldest_test.DemoOn510.the_* \
	hang_test.Realtime.a_deadlock_of_spinlocks \
	$(addprefix semantics_test.,X86 Arm64) $(addprefix score_test.,X86 Arm64) \
	why_test.X86.*another_cpu* why_test.Trbe.*unchecked_null \
	$(addprefix prototypes_test.,X86On612 Arm64On61) pmu_test.X86 \
	nmi_test.X86On61.*while_we_count* \
	$(addprefix incident_test.,Incidents IncidentsTrbe IncidentsEtr)

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: test test-full kunit lint test-setup test-programs guest-programs units print-tool-flags

RUN_TESTS = selftests/run_tests $(TEST_GEN_PROGS) $(TEST_PROGS) $(addprefix --shard=,$(SHARD))

test: test-setup
	@$(RUN_TESTS) --pick '$(or $(TESTS),quick $(GATE_GUESTS))'

test-full: test-setup
	@scripts/install-deps stress
	@$(RUN_TESTS) --pick '$(TESTS)' --journal $(O)/selftests/journal $(if $(MEASURE),--measure)

kunit:
	@scripts/install-deps stress
	@$(MAKE) test TESTS=kunit_test

lint:
	@$(MAKE) test TESTS='$(wildcard selftests/lint/*_test.py)'

# A few chosen tests get only what they need of the lab, when they need it.
test-setup:
	@scripts/install-deps tools lab test
	@$(MAKE) -j$(shell nproc) test-programs
	@$(if $(TESTS),,selftests/lab/prepare)

print-tool-flags:
	@echo '$(TOOL_CPPFLAGS) $(CRASH_CPPFLAGS)' $(CRASH_CPPFLAGS)

guest-programs: $(addprefix $(O)/programs/,$(GUEST_PROGRAMS))

# With these, all that a program decodes is held equal to libipt's or OpenCSD's reading.
DIFFERENTIAL := $(patsubst %,$(O)/obj/selftests/differential/%.o,compare seams \
	$(if $(filter 1,$(LIBIPT)),pt) $(if $(filter 1,$(OPENCSD)),etm))
WRAPPED := cf_job_hand_over \
	$(if $(filter 1,$(LIBIPT)),cf_pt_follow_graph) $(if $(filter 1,$(OPENCSD)),cf_etm_follow)
WITH_DIFFERENTIAL := $(WRAPPED:%=-Wl,--wrap=%)

test-programs: tools $(O)/differential $(O)/fail-alloc.so $(O)/score $(O)/trials \
		guest-programs
	@$(MAKE) O=$(O)/sanitized CFLAGS='$(SANITIZE)' $(O)/sanitized/differential units

$(O)/differential: $(COMMAND_SOURCES:%.c=$(O)/obj/%.o) $(LIB_OBJECTS) $(DIFFERENTIAL)
	$(call say,LD)$(LINK) $(WITH_DIFFERENTIAL) $(TOOL_LIBS)

$(O)/fail-alloc.so: $(O)/obj/selftests/preload/fail-alloc.o
	$(call say,LD)$(LINK) -shared

units: $(patsubst selftests/%.c,$(O)/%,$(wildcard selftests/unit/*.c))
	@:

$(O)/unit/%: $(O)/obj/selftests/unit/%.o $(LIB_OBJECTS) $(DIFFERENTIAL)
	@mkdir -p $(@D)
	$(call say,LD)$(LINK) $(WITH_DIFFERENTIAL) $(TOOL_LIBS) -lcmocka

$(O)/programs/run-guest: $(O)/obj/selftests/cpuflight/run-guest.o
	@mkdir -p $(@D)
	$(call say,LD)$(LINK)

$(O)/programs/%: $(O)/obj/selftests/programs/%.o
	@mkdir -p $(@D)
	$(call say,LD)$(LINK)

.PHONY: hwtest
hwtest:
	@$(MAKE) -C selftests hwtest O=$(abspath $(O))

include selftests/bench/bench.mk
include selftests/stress/stress.mk
include selftests/values/values.mk
include selftests/integration/integration.mk

.SECONDARY:
