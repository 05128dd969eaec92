# SPDX-License-Identifier: GPL-2.0-or-later
# The judges of recovered values. Included by tests.mk.

$(O)/score: $(patsubst %,$(O)/obj/selftests/values/%.o,score register-log) $(LIB_OBJECTS)
	$(call say,LD)$(LINK) $(TOOL_LIBS)
