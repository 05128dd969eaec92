# SPDX-License-Identifier: GPL-2.0-or-later
"""Intel PT packets, from which tests spell out their traces."""

import struct

PSB = b"\x02\x82" * 8
PSBEND = b"\x02\x23"
MODE_64 = b"\x99\x01"
OVF = b"\x02\xf3"
PGD = b"\x01"


def _ip(opcode, address):
    return struct.pack("<BQ", 0xc0 | opcode, address)


def tip(address):
    return _ip(0x0d, address)


def fup(address):
    return _ip(0x1d, address)


def pge(address):
    return MODE_64 + _ip(0x11, address)


def pgd(address):
    return _ip(0x01, address)


def tsc(time):
    return b"\x19" + (time % 2**56).to_bytes(7, "little")


def mtc(tick):
    return bytes([0x59, tick % 256])


def sync(time, address=None):
    """A PSB+ in Skylake's order, with the CPU at the address or else in untraced code."""
    stamp = b"" if time is None else tsc(time)
    return PSB + (MODE_64 + fup(address) if address else b"") + stamp + PSBEND


def tnt(outcomes):
    """From a string of t (taken) and n."""
    bits = outcomes.replace("t", "1").replace("n", "0")
    return bytes(int(f"1{bits[at:at + 6]}0", 2) for at in range(0, len(bits), 6))


def long_tnt(outcomes):
    bits = outcomes.replace("t", "1").replace("n", "0")
    return b"".join(b"\x02\xa3" + int(f"1{bits[at:at + 47]}", 2).to_bytes(6, "little")
                    for at in range(0, len(bits), 47))


def interrupt(at, handler):
    return fup(at) + tip(handler)


def stop(at):
    return fup(at) + PGD


def tma(crystal, fast=0):
    return b"\x02\x73" + struct.pack("<HxH", crystal, fast)


def cyc(count):
    """Below 4,096"""
    return bytes([count % 32 << 3 | 7, count >> 5 << 1])
