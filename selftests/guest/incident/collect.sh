# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Collects three incidents of a busy machine by a command that fails once, and then to a directory.
. ./lib.sh

# has_lines FILE N
has_lines() {
	[ "$(grep -c . "$1")" -ge "$2" ]
}

# has_files DIRECTORY N
has_files() {
	[ "$(compgen -G "$1/incident-*.cpuflight" | wc -l)" -ge "$2" ]
}

# A wake-up for any reason is a context switch.
switches() {
	grep ctxt_switches "/proc/$1/status"
}

step unloaded cpuflight collect -o /tmp/kept
insmod crashtest.ko
insmod cpuflight.ko buffer_size=256K
mkdir /tmp/sent

cat >/tmp/send <<'END'
if [ -e /tmp/fail ]; then
	rm /tmp/fail
	cat /sys/kernel/debug/cpuflight/status >/tmp/while-failing
	exit 7
fi
cat >"/tmp/sent/$CPUFLIGHT_NAME"
END
cpuflight collect --exec 'sh /tmp/send' >/tmp/names 2>/tmp/errors &
collector=$!

while true; do busy 0 1; sleep 0.2; done &
load=$!
on 1 request
wait_for has_lines /tmp/names 1
touch /tmp/fail
on 1 warn
wait_for has_lines /tmp/names 2
on 1 request
wait_for has_lines /tmp/names 3
kill $load

wait_for grep -q '^State:.S' /proc/$collector/status
step idle switches $collector
sleep 3
step still-idle switches $collector
step threads ls /proc/$collector/task
kill $collector

# There is room for one capture, and no more.
size=$(($(stat -c %s "/tmp/sent/$(head -n 1 /tmp/names)") * 3 / 2048))
cpuflight collect -o /tmp/kept --max-size "${size}K" --interval 1s --cpu 1 >/tmp/kept-names \
	2>/tmp/kept-errors &
wait_for has_lines /tmp/kept-names 2
on 1 request
wait_for grep -q incident /tmp/kept-names
on 1 warn
wait_for grep -q 'incident again' /tmp/kept-errors
kill $!
wait $!
step full cat "$FILES/status"

put 1 "$PARAMETERS/rearm"
cpuflight collect -o /tmp/both --exec false 2>/dev/null &
for count in 1 2 3; do
	on 1 request
	wait_for has_files /tmp/both $count
	wait_for status_has '^incident: none'
done
kill $!
wait $!
step both ls /tmp/both

on 1 request
cpuflight collect --exec 'sleep 100' --timeout 1s 2>/tmp/slow-errors &
wait_for has_lines /tmp/slow-errors 1
kill $!
step slow state

cp -a /tmp/{sent,kept,names,errors,while-failing,kept-errors,slow-errors} /out
