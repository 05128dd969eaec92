# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Boot the Debian system in /out/root as far as its lab.service, and after a crash its kdump.

cat >/out/boot <<'END'
cd /out/root
mount --bind . . && cd /out/root
mount --rbind /dev dev
mount --rbind /sys sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
container=lab unshare -m -p -f chroot . sh -c \
	"mount -t proc proc /proc && exec /lib/systemd/systemd --unit=$1 --log-target=console"
END

cat >/out/in-capture-kernel <<'END'
mount -t proc proc /out/root/initramfs/proc
mount --bind /out/root/initramfs/sysroot /out/root/initramfs/sysroot
chroot /out/root/initramfs /etc/kdump/pre.d/90-cpuflight
sh /out/boot kdump-tools-dump.service
END

sh /out/boot multi-user.target
