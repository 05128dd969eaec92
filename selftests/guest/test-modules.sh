# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Prepares a guest that has the test modules, and is not yet recording.
insmod crashtest.ko
insmod peek.ko
