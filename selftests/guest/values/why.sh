# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# One $bug of the courier driver, on CPU 1, while both CPUs have other work.
. ./lib.sh

insmod courier.ko
insmod cpuflight.ko || exit
taskset -c 0 ./loads 1 files,pipes,network &
sleep 0.02
taskset -c 1 ./loads 2 files,faults 100 /sys/module/courier/parameters/provoke "${bug:?}" &
wait -n
exit 1
