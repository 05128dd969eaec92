# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Runs the single instructions that the host has left in /out.
./run-trials /out/trials /out/results && sync
