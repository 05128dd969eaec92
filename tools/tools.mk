# SPDX-License-Identifier: GPL-2.0-or-later
# The library, the command and the extension for crash. Included by the top Makefile.

CFLAGS ?= -O2 -g
TOOL_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iinclude/uapi -Itools/lib \
	-DCF_VERSION=\"$(VERSION)\"
TOOL_WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers $(if $(filter 0,$(WERROR)),,-Werror)
TOOL_LIBS := -lkdumpfile -ldw -lelf -lZydis -linih -llzma -lzstd -lz

LIB_SOURCES := $(wildcard tools/lib/*/*.c tools/lib/*/*/*.c)
COMMAND_SOURCES := $(wildcard tools/cpuflight/*.c)

# The vendors' decoders are only for --decoder and the tests. Debian has libipt for x86 hosts only.
have_library = $(if $(filter /%,$(shell $(CC) -print-file-name=lib$(1).so 2>/dev/null)),1,0)

LIBIPT ?= $(call have_library,ipt)
ifeq ($(LIBIPT),1)
TOOL_CPPFLAGS += -DHAVE_LIBIPT
TOOL_LIBS += -lipt
else
LIB_SOURCES := $(filter-out tools/lib/decode/pt/libipt%,$(LIB_SOURCES))
endif

OPENCSD ?= $(call have_library,opencsd_c_api)
ifeq ($(OPENCSD),1)
TOOL_CPPFLAGS += -DHAVE_OPENCSD
TOOL_LIBS += -lopencsd_c_api
else
LIB_SOURCES := $(filter-out tools/lib/decode/etm/opencsd%,$(LIB_SOURCES))
endif

# For x86, GCC would clear each record of the flow with REP STOS, which is slow to start.
INLINE_MEMSET := -mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign
TUNING := $(shell $(CC) -Werror $(INLINE_MEMSET) -E -x c /dev/null >/dev/null 2>&1 && \
	echo $(INLINE_MEMSET))

COMPILE = $(CC) $(TOOL_CPPFLAGS) $(CPPFLAGS) $(TOOL_WARNINGS) -fPIC -fvisibility=hidden \
	$(TUNING) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(O)/obj/%.o)

$(O)/cpuflight: $(COMMAND_SOURCES:%.c=$(O)/obj/%.o) $(LIB_OBJECTS)
	$(call say,LD)$(LINK) $(TOOL_LIBS)

# The extension is built if crash's header is there. That wants to be told the machine.
CRASH ?= $(shell $(COMPILE) -M -include crash/defs.h $(CRASH_CPPFLAGS) -x c /dev/null \
	>/dev/null 2>&1 && echo 1)
CRASH_CPPFLAGS := -DGDB_10_2 -D$(if $(filter aarch64-%,$(shell $(CC) -dumpmachine)),ARM64,X86_64)

tools: $(if $(filter 1,$(CRASH)),$(O)/cpuflight.so)

$(O)/obj/tools/crash/extension.o: private TOOL_CPPFLAGS += $(CRASH_CPPFLAGS)

$(O)/cpuflight.so: $(O)/obj/tools/crash/extension.o $(LIB_OBJECTS) \
		$(filter-out %/main.o,$(COMMAND_SOURCES:%.c=$(O)/obj/%.o))
	$(call say,LD)$(LINK) -shared $(TOOL_LIBS)

$(O)/obj/%.o: %.c $(O)/obj/flags
	@mkdir -p $(@D)
	$(call say,CC)$(COMPILE) -MMD -MP -c -o $@ $<

# Other flags rebuild everything.
$(O)/obj/flags: FORCE
	@mkdir -p $(@D)
	@echo '$(COMPILE)' | cmp -s - $@ || echo '$(COMPILE)' >$@

-include $(wildcard $(addprefix $(O)/obj/,*/*.d */*/*.d */*/*/*.d */*/*/*/*.d))
