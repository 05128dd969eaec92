# SPDX-License-Identifier: GPL-2.0-or-later
# make install and make deb: see Documentation/installing.rst. Included by the top Makefile.

PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system

ROOT = $(DESTDIR)$(PREFIX)
MODULE_SOURCES := Kbuild dkms.conf $(shell find include module -name '*.[ch]')
HAS_HEADERS = $(or $(wildcard $(KDIR)/Makefile),$(filter-out file,$(origin KDIR)))

# $(call configure,MODE,FILE,DIRECTORY)
configure = sed 's|@PREFIX@|$(PREFIX)|g; s|@VERSION@|$(VERSION)|g' $(2) | \
	install -D -m $(1) /dev/stdin "$(3)/$(notdir $(2))"

.PHONY: install install-tools install-boot install-source install-module deb

install: install-tools install-boot install-source $(if $(HAS_HEADERS),install-module)
	@$(if $(HAS_HEADERS),,echo "No kernel headers in $(KDIR), so the module is installed only as source" >&2)

install-tools: tools
	install -D -t "$(ROOT)/bin" $(O)/cpuflight
	$(if $(CRASH),install -D -m 644 -t "$(ROOT)/lib/crash/extensions" $(O)/cpuflight.so)
	$(call configure,644,Documentation/man/cpuflight.1,$(ROOT)/share/man/man1)
	$(call configure,644,Documentation/man/cpuflight.4,$(ROOT)/share/man/man4)
	install -D -m 644 dist/completion.bash "$(ROOT)/share/bash-completion/completions/cpuflight"
	install -D -m 644 -t "$(ROOT)/share/doc/cpuflight" README.md
	install -D -m 644 -t "$(ROOT)/share/doc/cpuflight/Documentation" Documentation/*.*
	install -D -m 644 -t "$(ROOT)/share/doc/cpuflight/Documentation/ABI" Documentation/ABI/*
	install -D -m 644 -t "$(ROOT)/share/doc/cpuflight/examples" dist/modprobe.conf
	install -D -t "$(ROOT)/share/doc/cpuflight/examples/90cpuflight" dist/dracut/*

install-boot:
	$(call configure,755,dist/load,$(ROOT)/libexec/cpuflight)
	$(call configure,755,dist/save-at-crash,$(ROOT)/libexec/cpuflight)
	$(call configure,755,dist/keep-code,$(ROOT)/libexec/cpuflight)
	$(call configure,644,dist/cpuflight-code.service,$(DESTDIR)$(UNITDIR))
	$(call configure,644,dist/cpuflight-code.timer,$(DESTDIR)$(UNITDIR))
	$(call configure,644,dist/cpuflight.service,$(DESTDIR)$(UNITDIR))
	$(call configure,644,dist/cpuflight-kdump.service,$(DESTDIR)$(UNITDIR))
	install -d "$(DESTDIR)$(UNITDIR)/cpuflight.service.wants"
	ln -sf ../cpuflight-code.service ../cpuflight-code.timer \
		"$(DESTDIR)$(UNITDIR)/cpuflight.service.wants"
	install -d "$(DESTDIR)$(UNITDIR)/kdump-tools-dump.service.wants"
	ln -sf ../cpuflight-kdump.service "$(DESTDIR)$(UNITDIR)/kdump-tools-dump.service.wants"

install-source:
	@for file in $(MODULE_SOURCES); do \
		install -D -m 644 $$file "$(ROOT)/src/cpuflight-$(VERSION)/$$file" || exit; done

install-module: module
	$(MAKE) -C $(KDIR) M=$(abspath $(O)/module) O= INSTALL_MOD_PATH="$(DESTDIR)" modules_install

# From a copy, since dpkg-buildpackage cleans the tree and writes beside it.
deb:
	@scripts/install-deps tools deb
	rm -rf $(O)/deb
	mkdir -p $(O)/deb/source
	cp -a $(filter-out build $(O),$(wildcard *)) $(O)/deb/source
	cd $(O)/deb/source && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --no-sign --build=binary
	rm -rf $(O)/deb/source
	@ls $(O)/deb/*.deb
