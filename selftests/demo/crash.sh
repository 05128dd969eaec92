# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Runs in the guest.

insmod smash.ko
insmod cpuflight.ko

# A label of 384 bytes, for a buffer of 16
echo 384 >/sys/module/smash/parameters/request
