# SPDX-License-Identifier: GPL-2.0-or-later
# The tests, quickest first. Included by the top Makefile.

TEST_GEN_PROGS := $(patsubst selftests/%.c,$(O)/sanitized/%,$(wildcard selftests/unit/*.c))
TEST_PROGS := $(addprefix selftests/, decode_test.py calls_test.py command_test.py \
	compat_test.py traces_test.py lint_test.py model_test.py module_test.py exact_test.py \
	crash_test.py dumps_test.py demo_test.py)
TEST_GEN_FILES := $(patsubst selftests/%.c,$(O)/%,$(wildcard selftests/programs/*.c))
TESTS ?= $(TEST_GEN_PROGS) $(TEST_PROGS)

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: test-programs units print-tool-flags

print-tool-flags:
	@echo $(TOOL_CPPFLAGS)

test-programs: tools $(TEST_GEN_FILES)
	@$(MAKE) O=$(O)/sanitized CFLAGS='$(SANITIZE)' tools units

units: $(patsubst selftests/%.c,$(O)/%,$(wildcard selftests/unit/*.c))
	@:

$(O)/unit/%: $(O)/obj/selftests/unit/%.o $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(call say,LD)$(LINK) $(TOOL_LIBS) -lcmocka

$(O)/programs/%: $(O)/obj/selftests/programs/%.o
	@mkdir -p $(@D)
	$(call say,LD)$(LINK)

.SECONDARY:
