# SPDX-License-Identifier: GPL-2.0-or-later

VERSION := $(shell sed -n 's/^PACKAGE_VERSION=//p' dkms.conf)

O := build
KDIR ?= /lib/modules/$(shell uname -r)/build
MACHINE := x86
KERNEL := 6.1
DEMO_DIR := build/demo

MAKEFLAGS += --no-print-directory
say = $(if $(V),,@printf '  %-7s %s\n' $(1) $@;)

.PHONY: all tools module demo clean FORCE

all: tools module

tools: $(O)/cpuflight

include tools/tools.mk
include selftests/tests.mk
include selftests/fuzz/fuzz.mk
include dist/install.mk

# Kbuild writes beside the source, so it gets a tree of links. It would take our O for the kernel's.
module:
	@test -e $(KDIR)/Makefile || { \
		echo "No kernel headers in $(KDIR): install them, or give KDIR=" >&2; exit 1; }
	@mkdir -p $(O)/module
	@cp -rsf $(addprefix $(CURDIR)/,Kbuild include module) $(O)/module
	$(MAKE) -C $(KDIR) M=$(abspath $(O)/module) O= modules
	@cp $(O)/module/cpuflight.ko $(O)

demo:
	@selftests/demo/run $(MACHINE) $(KERNEL) $(DEMO_DIR)

clean:
	rm -rf $(O)
