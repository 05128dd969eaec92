# SPDX-License-Identifier: GPL-2.0-or-later
# The judges of recovered values: see Documentation/development/judging-values.rst.
# Included by tests.mk.

$(O)/score: $(patsubst %,$(O)/obj/selftests/values/%.o,score register-log) $(LIB_OBJECTS)
	$(call say,LD)$(LINK) $(TOOL_LIBS)

# Two of its files include the library's, for the sake of their tables.
$(O)/trials: $(patsubst %,$(O)/obj/selftests/values/%.o,trials operands interpreter x86-trials \
		a64-trials) $(filter-out %/x86-semantics.o %/a64-semantics.o,$(LIB_OBJECTS))
	$(call say,LD)$(LINK) $(TOOL_LIBS)

$(O)/replay: $(O)/obj/selftests/values/replay.o $(LIB_OBJECTS)
	$(call say,LD)$(LINK) $(TOOL_LIBS)
