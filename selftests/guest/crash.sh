# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Crash on the last CPU, by the actions that $crash lists.
. ./lib.sh

insmod crashtest.ko
insmod cpuflight.ko buffer_size="${ring:-4M}"
# To free a module's init sections, the kernel waits for every CPU, a stuck one too.
crashtest settle
# shellcheck disable=SC2086 # a list of words
on $(($(nproc) - 1)) ${crash:?}
