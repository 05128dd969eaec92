# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The installed kselftest collection, whole.
. ./lib.sh
. ./kselftest-lib.sh

step whole kselftests
step whole-after leftovers
step machine machine
