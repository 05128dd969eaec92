# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# With the defaults, a system call and then so many $seconds of user mode.
. ./lib.sh

keep_to 0
insmod cpuflight.ko || exit
taskset -c 1 sh -c 'echo loop >/sys/module/crashtest/parameters/run; exec ./poller 1000000000' &
sleep "${seconds:-20.1}"
cpuflight save --cpu 1 -o /out/capture
