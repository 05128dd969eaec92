# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The kselftest collection with an installed module, through BusyBox's modprobe and then kmod's.
. ./lib.sh
. ./kselftest-lib.sh

unset CPUFLIGHT_MODULE
installed=/lib/modules/$(uname -r)

# /lib is a link to what the host shares, read-only.
rm /lib
mkdir -p "$installed" /etc/modprobe.d
ln -s /lab/userland/lib/*-linux-gnu /lib
cp cpuflight.ko "$installed"
/lab/userland/sbin/depmod 2>/dev/null

step busybox kselftests --test cpuflight:perf_test

ln -sf /lab/userland/bin/kmod /bin/modprobe
echo "options cpuflight timing=unheard-of" >/etc/modprobe.d/cpuflight.conf
step kmod kselftests --test cpuflight:perf_test
step after leftovers
