# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Both CPUs are busy, each with its own loads. After $rounds, CPU $cpu writes $text to a $parameter
# of a test $module, and that leads to a crash.
. ./lib.sh

# shellcheck disable=SC2086 # a list of words
insmod "${module:?}.ko" ${options?} || exit
insmod cpuflight.ko || exit

taskset -c $((1 - ${cpu:?})) ./loads "${seed:?}" "${other_loads:?}" &
sleep 0.02
taskset -c "$cpu" ./loads $((seed + 1)) "${loads:?}" "${rounds:?}" \
	"/sys/module/$module/parameters/${parameter:?}" "${text:?}" &
wait -n
exit 1
