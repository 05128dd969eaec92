# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Loading the suites runs them.
insmod cpuflight_kunit.ko
cat /sys/kernel/debug/kunit/cpuflight_*/results >/out/results
