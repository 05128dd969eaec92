# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Keep an incident and stop recording. Then overrun the history, with seccomp filters and by ftrace.
. ./lib.sh

# save NAME: both recordings, with the code as it is now
save() {
	cpuflight save --no-log -o "/out/rings-$1"
	cpuflight save --no-log --incident -o "/out/incident-$1"
}

insmod cpuflight.ko buffer_size=256K history_size="${history:?}"
insmod smash.ko
put 8 /sys/module/smash/parameters/request
on 1 branch request
wait_for has_incident
on 1 branch loop
put 0 "$PARAMETERS/enable"
save before

rmmod smash
crashtest flip
PROCESSES=${processes:?} ./seccomp
save after-filters

put 'acpi_*' "$TRACING/set_ftrace_filter"
for _ in $(seq "${rounds:?}"); do
	put function "$TRACING/current_tracer"
	put nop "$TRACING/current_tracer"
done
save after-ftrace
crashtest panic
