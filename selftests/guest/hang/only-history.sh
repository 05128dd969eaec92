# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# A little of a module's code, and then work that would go round an unfiltered ring many times.
. ./lib.sh

leave_cpu0
insmod cpuflight.ko only=crashtest || exit
crashtest errands
busy 0 50 &
busy 1 50
wait
cpuflight save -o /out/capture
