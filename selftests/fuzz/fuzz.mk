# SPDX-License-Identifier: GPL-2.0-or-later
# libFuzzer on each parser. Included by the top Makefile.

FUZZ_TARGETS := capture dump import log options pt etm gdb
FUZZ ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 600

FUZZ_PROGRAMS := $(addprefix $(O)/fuzzers/,$(FUZZ_TARGETS))
FUZZ_OBJ := $(O)/obj/selftests/fuzz
# With C++'s run time, known-leaks can tell which of OpenCSD's allocations is which.
WITH_LIBFUZZER := -fsanitize=fuzzer -fsanitize-link-c++-runtime

.PHONY: fuzz fuzzers

fuzz:
	@scripts/install-deps tools lab fuzz
	@$(MAKE) -j$(shell nproc) tools
	@$(MAKE) -j$(shell nproc) O=$(O)/fuzz CC=clang LIBFUZZER=1 \
		CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' fuzzers
	@selftests/fuzz/run $(O)/fuzz $(FUZZ_SECONDS) $(FUZZ)

# Without libFuzzer a target only replays files, which is how make test keeps it working.
fuzzers: $(FUZZ_PROGRAMS)
	@:

units: $(FUZZ_PROGRAMS)

$(FUZZ_PROGRAMS): $(O)/fuzzers/%: $(FUZZ_OBJ)/%.o $(FUZZ_OBJ)/input.o $(FUZZ_OBJ)/views.o \
		$(FUZZ_OBJ)/tail-only.o $(if $(LIBFUZZER),,$(FUZZ_OBJ)/replay.o) \
		$(LIB_OBJECTS) $(DIFFERENTIAL)
	@mkdir -p $(@D)
	$(call say,LD)$(LINK) $(if $(LIBFUZZER),$(WITH_LIBFUZZER)) $(WITH_DIFFERENTIAL) $(TOOL_LIBS)

$(O)/fuzzers/options: $(addprefix $(O)/obj/tools/cpuflight/,input.o output.o query.o \
	show.o suggest.o terminal.o values.o)

# It opens a file tens of thousands of times, so it is built without sanitizers.
test-programs: $(O)/cut

$(O)/cut: $(FUZZ_OBJ)/cut.o $(LIB_OBJECTS)
	$(call say,LD)$(LINK) $(TOOL_LIBS)
