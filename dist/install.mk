# SPDX-License-Identifier: GPL-2.0-or-later
# make install, uninstall, deb and rpm: see Documentation/getting-started/installing.rst.
# Included by the top Makefile.

PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
# Where the system's Python looks under PREFIX, if it does
SITES = $(shell /usr/bin/python3 -c 'import site; print(*site.getsitepackages())' 2>/dev/null)
PYTHONDIR ?= $(firstword $(filter $(PREFIX)/lib/%,$(SITES)) $(PREFIX)/lib/python3/dist-packages)

ROOT = $(DESTDIR)$(PREFIX)
MODULE_SOURCES := Kbuild dkms.conf $(shell find include module -name '*.[ch]')
DOCS := README.md CONTRIBUTING.md Documentation/index.rst \
	$(wildcard $(addprefix Documentation/,*/*.rst */*.png */*.svg ABI/*))
HAS_HEADERS = $(or $(wildcard $(KDIR)/Makefile),$(filter-out file,$(origin KDIR)))
RELEASE = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' $(KDIR)/include/generated/utsrelease.h)

# Kbuild skips depmod if the headers have no System.map, as Debian's have not.
DEPMOD = $(if $(DESTDIR),,PATH="$$PATH:/sbin" depmod $(RELEASE))

# $(call configure,MODE,FILE,DIRECTORY)
configure = sed 's|@PREFIX@|$(PREFIX)|g; s|@VERSION@|$(VERSION)|g' $(2) | \
	install -D -m $(1) /dev/stdin "$(3)/$(notdir $(2))"

.PHONY: install install-tools install-selftests install-boot install-source install-module \
	uninstall deb rpm

install: install-tools install-selftests install-boot install-source \
		$(if $(HAS_HEADERS),install-module)
	@$(if $(HAS_HEADERS),,echo "No kernel headers in $(KDIR), so the module is installed only as source" >&2)

install-tools: tools
	install -D -t "$(ROOT)/bin" $(O)/cpuflight
	$(if $(CRASH),install -D -m 644 -t "$(ROOT)/lib/crash/extensions" $(O)/cpuflight.so)
	install -D -m 644 -t "$(DESTDIR)$(PYTHONDIR)" tools/python/cpuflight.py
	$(call configure,644,Documentation/man/cpuflight.1,$(ROOT)/share/man/man1)
	$(call configure,644,Documentation/man/cpuflight.4,$(ROOT)/share/man/man4)
	install -D -m 644 dist/completion.bash "$(ROOT)/share/bash-completion/completions/cpuflight"
	@for file in $(DOCS); do \
		install -D -m 644 $$file "$(ROOT)/share/doc/cpuflight/$$file" || exit; done
	install -D -m 644 -t "$(ROOT)/share/doc/cpuflight/examples" dist/modprobe.conf
	install -D -t "$(ROOT)/share/doc/cpuflight/examples/90cpuflight" dist/dracut/*

install-selftests: selftest-programs
	@for file in $(SELFTEST_FILES); do \
		mode=755; [ -x $(O)/standalone/$$file ] || mode=644; \
		install -D -m $$mode $(O)/standalone/$$file \
			"$(ROOT)/libexec/cpuflight/selftests/$$file" || exit; done

install-boot:
	$(call configure,755,dist/load,$(ROOT)/libexec/cpuflight)
	$(call configure,755,dist/unload,$(ROOT)/libexec/cpuflight)
	$(call configure,755,dist/save-at-crash,$(ROOT)/libexec/cpuflight)
	$(call configure,755,dist/keep-code,$(ROOT)/libexec/cpuflight)
	$(call configure,644,dist/cpuflight-code.service,$(DESTDIR)$(UNITDIR))
	$(call configure,644,dist/cpuflight-code.timer,$(DESTDIR)$(UNITDIR))
	$(call configure,644,dist/cpuflight-collect.service,$(DESTDIR)$(UNITDIR))
	$(call configure,644,dist/cpuflight.service,$(DESTDIR)$(UNITDIR))
	$(call configure,644,dist/cpuflight-kdump.service,$(DESTDIR)$(UNITDIR))
	install -d "$(DESTDIR)$(UNITDIR)/cpuflight.service.wants"
	ln -sf ../cpuflight-code.service ../cpuflight-code.timer ../cpuflight-collect.service \
		"$(DESTDIR)$(UNITDIR)/cpuflight.service.wants"
	install -d "$(DESTDIR)$(UNITDIR)/kdump-tools-dump.service.wants"
	ln -sf ../cpuflight-kdump.service "$(DESTDIR)$(UNITDIR)/kdump-tools-dump.service.wants"

install-source:
	@for file in $(MODULE_SOURCES); do \
		install -D -m 644 $$file "$(ROOT)/src/cpuflight-$(VERSION)/$$file" || exit; done

install-module: module
	$(MAKE) -C $(KDIR) M=$(abspath $(O)/module) O= INSTALL_MOD_PATH="$(DESTDIR)" modules_install
	$(DEPMOD)

# $(call remove,DIRECTORY,FILES)
remove = for file in $(2); do rm -f "$(1)/$$file" || exit; done
# $(call prune,DIRECTORY): one of our own, unless somebody has put a file there
prune = [ ! -d "$(1)" ] || find "$(1)" -depth -type d -empty -delete

EXAMPLE = $(ROOT)/share/doc/cpuflight/examples/modprobe.conf

uninstall:
	@$(call remove,$(ROOT),bin/cpuflight lib/crash/extensions/cpuflight.so \
		share/man/man1/cpuflight.1 share/man/man4/cpuflight.4 \
		share/bash-completion/completions/cpuflight)
	@rm -f "$(DESTDIR)$(PYTHONDIR)"/cpuflight.py \
		"$(DESTDIR)$(PYTHONDIR)"/__pycache__/cpuflight.*.pyc
	@$(call remove,$(ROOT)/share/doc/cpuflight,$(DOCS) \
		$(patsubst dist/dracut/%,examples/90cpuflight/%,$(wildcard dist/dracut/*)))
	@! cmp -s dist/modprobe.conf "$(EXAMPLE)" || rm "$(EXAMPLE)"
	@$(call prune,$(ROOT)/share/doc/cpuflight)
	@$(call remove,$(ROOT)/libexec/cpuflight,load unload save-at-crash keep-code \
		$(addprefix selftests/,$(SELFTEST_FILES)))
	@$(call prune,$(ROOT)/libexec/cpuflight)
	@$(call remove,$(DESTDIR)$(UNITDIR),$(notdir $(wildcard dist/*.service dist/*.timer)) \
		cpuflight.service.wants/cpuflight-code.service \
		cpuflight.service.wants/cpuflight-code.timer \
		cpuflight.service.wants/cpuflight-collect.service \
		kdump-tools-dump.service.wants/cpuflight-kdump.service)
	@$(call prune,$(DESTDIR)$(UNITDIR)/cpuflight.service.wants)
	@$(call prune,$(DESTDIR)$(UNITDIR)/kdump-tools-dump.service.wants)
	@$(call remove,$(ROOT)/src/cpuflight-$(VERSION),$(MODULE_SOURCES))
	@$(call prune,$(ROOT)/src/cpuflight-$(VERSION))
	@# Kbuild's folder depends on the kernel's version, and it may have compressed the module.
	@$(if $(HAS_HEADERS),for folder in extra updates; do \
		rm -f "$(DESTDIR)/lib/modules/$(RELEASE)/$$folder"/cpuflight.ko* || exit; done)
	@$(if $(HAS_HEADERS),$(DEPMOD))

# From a copy, since dpkg-buildpackage cleans the tree and writes beside it.
deb:
	@scripts/install-deps tools deb
	rm -rf $(O)/deb
	mkdir -p $(O)/deb/source
	cp -a $(filter-out build $(O),$(wildcard *)) $(O)/deb/source
	cd $(O)/deb/source && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --no-sign --build=binary
	rm -rf $(O)/deb/source
	@ls $(O)/deb/*.deb

# On Debian, the libraries that the spec asks for are not in rpm's database.
rpm:
	@! command -v apt-get >/dev/null || scripts/install-deps tools rpm
	rm -rf $(O)/rpm
	install -D -m 644 -t $(O)/rpm/work dist/cpuflight.spec
	tar -czf $(O)/rpm/work/cpuflight-$(VERSION).tar.gz --owner=0 --group=0 \
		--transform 'flags=r;s,^,cpuflight-$(VERSION)/,' $(filter-out build $(O),$(wildcard *))
	cd $(O)/rpm && env -u MAKEFLAGS -u MAKELEVEL rpmbuild -ba work/cpuflight.spec \
		$$(! command -v apt-get >/dev/null || echo --nodeps) \
		--define "_topdir $$PWD/work" --define "_sourcedir $$PWD/work" \
		--define "_rpmdir $$PWD" --define "_srcrpmdir $$PWD" \
		--define '_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm'
	rm -rf $(O)/rpm/work
	@ls $(O)/rpm/*.rpm
