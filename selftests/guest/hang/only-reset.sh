# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# A filtered recording in reserved RAM, which the next boot reads with no filter of its own.
. ./lib.sh

if [ ! -e /out/code ]; then
	insmod crashtest.ko
	insmod cpuflight.ko buffer_size=512K reserved="16M@${spare:?}" only=crashtest || exit
	cpuflight save --code-only -o /out/code
	sync
	on 1 errands loop vanish
fi
insmod cpuflight.ko buffer_size=512K reserved="16M@${spare:?}" || exit
cp "$FILES/previous" /out
