# SPDX-License-Identifier: GPL-2.0-or-later
"""The lab's machines, and the variants of their hardware."""

from collections.abc import Sequence
from dataclasses import dataclass

from .debian import Archive
from .host import LabError


@dataclass(frozen=True)
class Arch:
    kernel: str     # its name in the kernel's source, and that of our model's directory
    debian: str
    gnu: str
    qemu_source: str
    qemu_devices: Sequence[str]
    command_line: str

    @property
    def tool_prefix(self) -> str:
        return "" if self is X86 else f"{self.gnu}-linux-gnu-"


# Without tsc=reliable the guest may give up on its TSC at any time, and patch itself.
X86 = Arch("x86", "amd64", "x86_64", "target/i386", ["I440FX"],
           "console=ttyS0 tsc=reliable no_timer_check")
ARM64 = Arch("arm64", "arm64", "aarch64", "target/arm", ["ARM_VIRT", "ARM_V7M", "ARM_GICV3_TCG"],
             "console=ttyAMA0")
ARCHES = [X86, ARM64]

# Pointer authentication, as QEMU does it, halves a guest's speed.
CPU_FLAGS = {"wrap-errata": "midr=0x410fd490", "pauth": "pauth=on,pauth-impdef=on",
             "single-topa": "model=61"}
# No processor has this number, so the kernel expects only the architectural counters and events.
UNKNOWN_MODEL = "model=27"
PMU_VARIANTS = ["few-counters", "narrow-counters"]
ANY_ARM64 = ["claimed", "eager-time", "fused", "idle-loss", "no-trace", "overflow", "slow-start",
             "vhe", "warm-debug", "pmu", "few-counters"]
CORESIGHT_DRIVERS = ["coresight_etm4x", "coresight_funnel", "coresight_replicator", "coresight_tmc",
                     "coresight_catu"]


@dataclass(frozen=True)
class Machine:
    name: str
    arch: Arch
    cpu: str
    variants: Sequence[str] = ()
    drivers: Sequence[str] = ()     # those that udev would load
    model: str = ""

    def qemu_options(self, hardware: Sequence[str], cpu_flags: str) -> list[str]:
        for word in hardware:
            if word not in self.variants:
                raise LabError(f"{self.name} has no variant '{word}', "
                               f"but {', '.join(self.variants) or 'none at all'}")
            if word in PMU_VARIANTS and "pmu" not in hardware:
                raise LabError(f"the variant '{word}' needs 'pmu' too")
        pmu = UNKNOWN_MODEL if "pmu" in hardware and self.arch is X86 else None
        cpu = [self.cpu, pmu, *(CPU_FLAGS.get(word) for word in hardware), cpu_flags]
        options = ["-cpu", ",".join(filter(None, cpu))]
        if self.arch is ARM64:
            vhe = "on" if "vhe" in hardware else "off"
            # Otherwise the kernel puts the GIC to sleep with a CPU, and QEMU's never wakes.
            secure = "on" if {"idle-loss", "cluster-power"} & {*hardware} else "off"
            # QEMU's ACPI tables have an ITS, even if the machine has none.
            its = "on" if "acpi" in hardware else "off"
            options += ["-machine",
                        f"virt,gic-version=3,its={its},virtualization={vhe},secure={secure}"]
        if "acpi" in hardware:
            uefi = Archive().unpack("uefi", lambda: ["qemu-efi-aarch64"])
            options += ["-bios", str(uefi / "usr/share/qemu-efi-aarch64/QEMU_EFI.fd")]
        return options


MACHINES = {machine.name: machine for machine in [
    Machine("x86", X86, "Nehalem,+intel-pt,level=0x15",
            ["deferred-tips", "full-entry", "long-tnt", "loose-timing", "overflow", "padding",
             "single-topa", "skl014", "smi", "vmx-root", "pmu", *PMU_VARIANTS]),
    # coresight_trbe is left out, as on a machine that is set up for cpuflight.
    Machine("arm64-trbe", ARM64, "max,pauth=off,lpa2=off,sve=off,sme=off",
            [*ANY_ARM64, "acpi", "ecv", "etr", "firmware-owned", "markers", "no-interrupt", "pauth",
             "source-address", "wrap-errata"], CORESIGHT_DRIVERS, "trbe"),
    Machine("arm64-etr", ARM64, "neoverse-n1",
            [*ANY_ARM64, "catu", "cluster-power", "ctcu", "no-etr", "os-lock", "own-clock",
             "two-sinks"], CORESIGHT_DRIVERS),
]}
