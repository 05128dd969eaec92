# SPDX-License-Identifier: GPL-2.0-or-later
# make integration: see Documentation/development/testing.rst. Included by tests.mk.

INTEGRATION ?= $(addprefix selftests/integration/,packages_test.py extension_test.py newest_test.py \
	debuggers_test.py debian13_test.py)

.PHONY: integration

integration:
	@scripts/install-deps tools lab deb integration
	@$(MAKE) -j$(shell nproc) tools
	@selftests/run_tests $(INTEGRATION)
