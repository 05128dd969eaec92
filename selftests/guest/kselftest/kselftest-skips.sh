# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The kselftest collection where it cannot run, although the machine has trace hardware.
. ./lib.sh
. ./kselftest-lib.sh

mkdir -p /etc
echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd
chmod 1777 /tmp
chown -R 65534 "$KSELFTEST"
# The runner can open only a pipe that is the user's own.
step no-root su nobody -c "$KSELFTEST/run_kselftest.sh | cat"

CPUFLIGHT_MODULE='' step no-module kselftests

# As where containers have cpusets of cgroup v1
printf 'cpuset\t3\t12\t1\n' >/tmp/cgroups
mount --bind /tmp/cgroups /proc/cgroups
step cpusets kselftests --test cpuflight:hotplug_test
umount /proc/cgroups

insmod cpuflight.ko buffer_size=64K
step in-use-before state
step in-use kselftests
step in-use-after state
