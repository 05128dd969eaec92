# SPDX-License-Identifier: GPL-2.0-or-later
# make bench: see Documentation/internals/performance.rst. Included by tests.mk.

.PHONY: bench

bench:
	@scripts/install-deps tools lab test
	@$(MAKE) -j$(shell nproc) tools $(O)/count $(O)/replay
	@PYTHONPATH=selftests selftests/bench/run $(BENCH)

$(O)/count: $(patsubst %.c,$(O)/obj/%.o,$(wildcard selftests/bench/*.c)) $(LIB_OBJECTS)
	$(call say,LD)$(LINK) $(TOOL_LIBS)
