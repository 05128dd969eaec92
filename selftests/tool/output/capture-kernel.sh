# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Crash, and save the trace from the capture kernel, in 64 MB of address space.
. ./lib.sh

cat >/out/in-capture-kernel <<'END'
ulimit -v 62500
/lab/stage/cpuflight save /proc/vmcore -o /out/saved
END

insmod crashtest.ko
insmod cpuflight.ko
busy 1 3
on 1 null
