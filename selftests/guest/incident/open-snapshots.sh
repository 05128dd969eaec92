# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Open as many snapshots as will open, in a control group of their own.
. ./lib.sh

hoard() (
	put $BASHPID /cgroup/reader/cgroup.procs
	# shellcheck disable=SC2034 # each stays open
	for ((count = 0; count < 40; count++)); do
		{ exec {fd}<"$FILES/snapshot"; } 2>/dev/null || break
	done
	echo "$count $(</cgroup/reader/memory.current)"
)

insmod cpuflight.ko
mkdir /cgroup
mount -t cgroup2 none /cgroup
put +memory /cgroup/cgroup.subtree_control
mkdir /cgroup/reader
step hoard hoard
step after cat "$FILES/status"
