# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Runs in the guest.

insmod smash.ko
insmod cpuflight.ko

# A request that fits, and one that does not
echo 12 >/sys/module/smash/parameters/request
echo 384 >/sys/module/smash/parameters/request
