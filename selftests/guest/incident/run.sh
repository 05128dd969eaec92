# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Calls that fail, for cpuflight run and for error: in trigger_on.
. ./lib.sh

FAILING=/sys/module/failing/parameters

# run NAME ERRNO ARGUMENT...
run() {
	step "$1" cpuflight run --format json --errno "${@:2}"
}

# triggers WORD VALUE...: prints how often the event has fired after each value is returned
triggers() {
	put "$1" "$PARAMETERS/trigger_on" || return
	for value in "${@:2}"; do
		put "$value" "$FAILING/run"
		sed -n 's/^triggers: //p' "$FILES/status"
		! has_incident || put 1 "$PARAMETERS/rearm"
	done
}

insmod cpuflight.ko buffer_size=1M || exit
mkdir -p /mnt
step mount cpuflight run --errno EINVAL -o /out/mount.cpuflight -- \
	mount -t tmpfs -o huge=bogus x /mnt
run thread espipe sh -c './fail-call thread; exit 5'
run seccomp 33 ./fail-call seccomp
run signal EINTR ./fail-call signal
run timeout EWOULDBLOCK ./fail-call timeout
run fault -EFAULT ./fail-call fault
run skip ENODEV --skip 1 --full sh -c './fail-call mapping; exec ./fail-call mapping'
run skip-all ENODEV --skip 1 ./fail-call mapping
run killed EDOM sh -c 'kill $$'
run not-a-program EDOM /dev/null
step namespace unshare -pf cpuflight run true
$READS
step paths cpuflight run --format json --function read_zero --function read_null -- \
	sh -c 'cat /dev/null; exit 3'

step waiting put error:failing:failing_probe/int "$PARAMETERS/trigger_on"
insmod failing.ko width=65
insmod failing.ko || exit
put 65 "$FAILING/width"
put probe "$FAILING/run"
step list cpuflight incidents
step probe cpuflight save --incident -o /out/probe.cpuflight
put 1 "$PARAMETERS/rearm"

step no-type put error:failing_probe "$PARAMETERS/trigger_on"
step void put error:kfree "$PARAMETERS/trigger_on"
step int triggers error:failing_return/int 0 0xfffff000 0xffffffff00000000 0xffffffea 0x12fffffffb
step long triggers error:failing_return/long 0xffffffea 0xfffffffffffff000 0xffffffffffffffea
step pointer triggers error:failing_return/pointer 0 0xffff8880fffff040 0xfffffffffffffdfb

put error:failing_move/int "$PARAMETERS/trigger_on"
taskset 1 sh -c "echo move >$FAILING/run"
step moved-function cpuflight report --incident --format json
put 1 "$PARAMETERS/rearm"

# The first takes the spares, and the others come too soon to have any.
put error:failing_check_width/int,error:param_attr_store,error:vfs_write "$PARAMETERS/trigger_on"
put probe "$FAILING/run"
wait_for has_incidents 3
put oops "$PARAMETERS/trigger_on"
step late cpuflight report --incident=3 --format json
run moved ERANGE taskset 1 sh -c "echo move >$FAILING/run"
run request EREMOTEIO sh -c "echo request >$FAILING/run"

# Its earlier calls are in the trace, and the one that fails is not.
rmmod cpuflight
insmod cpuflight.ko buffer_size=1M cpus=0
run unrecorded ERANGE taskset 1 sh -c "echo move >$FAILING/run"
rmmod cpuflight
insmod cpuflight.ko only=failing
run filtered ERANGE true
sync
