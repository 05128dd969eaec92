#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Each function and tracepoint that the module hooks has the prototype that the module assumes."""

import json
import re
from collections import defaultdict

from harness import CHECKOUT, ktap
from harness.guest import TRBE, GuestTest
from lablib.host import run
from lablib.kernel import Kernel
from lablib.machine import MACHINES

TABLE = (CHECKOUT / "module/core/hook_table.h").read_text()
AS_LINES = ["-DCF_FUNCTION(name, need, ...)=name|need|__VA_ARGS__",
            "-DCF_TRACEPOINT(name, ...)=name|tracepoint|__VA_ARGS__",
            "-DCF_ARG(type, name)=type", "-DCF_VA_ARG(type, name)=...",
            "-DCF_REQUIRED_IF(feature)=CF_OPTIONAL"]


def hooks(table, arch, probes):
    """Each one's name, whether it is needed, and the types of its arguments"""
    text = run(["cpp", "-P", *AS_LINES, f"-DCONFIG_{arch}", "-DCONFIG_DEBUG_FS",
                "-include", probes, table])
    for name, need, types in re.findall(r"(\w+) *\| *(\w+) *\|(.*);", text):
        yield name, need, re.findall(r"[^,;\s][^,;]*", types.replace("const ", ""))


class Btf:
    def __init__(self, path):
        dump = json.loads(run(["/usr/sbin/bpftool", "-j", "btf", "dump", "file", path]))
        self.types = {each["id"]: each for each in dump["types"]}
        self.named = defaultdict(list)
        for each in self.types.values():
            if each["kind"] == "FUNC" or each["name"].startswith("btf_trace_"):
                self.named[each["name"]].append(each)

    def spelling(self, number):
        """As C has it, less the qualifiers"""
        if not number:
            return "void"
        found = self.types[number]
        if found["kind"] in ("CONST", "VOLATILE", "TYPE_TAG"):
            return self.spelling(found["type_id"])
        if found["kind"] == "TYPEDEF" and found["name"].endswith("_callback_t"):
            return "void *"
        if found["kind"] == "PTR":
            return f"{self.spelling(found['type_id'])} *".replace("* *", "**")
        tag = {"STRUCT": "struct ", "FWD": "struct ", "ENUM": "enum "}.get(found["kind"], "")
        return tag + found["name"].replace("long unsigned int", "unsigned long")

    def prototypes(self, name):
        """The types of the arguments, of each that has this name"""
        for found in self.named[name]:
            while found["kind"] != "FUNC_PROTO":
                found = self.types[found["type_id"]]
            yield [self.spelling(each["type_id"]) if each["type_id"] else "..."
                   for each in found["params"]]


def agree(ours, theirs):
    return len(ours) <= len(theirs) and all(
        one == other or (one == "void *" and other.endswith("*"))
        or (one == "va_list *" and other in ("va_list", "struct __va_list_tag *"))
        for one, other in zip(ours, theirs))


class X86On61(GuestTest):
    scenario = "btf"
    options = ["--dump", "none"]
    arch = "X86_64"
    # Functions that Debian's kernel does not have
    absent = {"vpanic", "__slab_bug", "kfence_report_error", "kmem_cache_alloc_bulk_noprof",
              "vprintk_func"}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.btf = Btf(cls.out / "btf")
        cls.probes = Kernel(cls.kernel, MACHINES[cls.machine].arch).our_probes()

    def faults(self, table):
        (self.tmp / "table.h").write_text(table)
        faults = {}
        for name, need, ours in hooks(self.tmp / "table.h", self.arch, self.probes):
            if need == "tracepoint":
                found = [types[1:] for types in self.btf.prototypes(f"btf_trace_{name}")]
                is_right = found == [ours] or (not found and name in self.absent)
            else:
                found = list(self.btf.prototypes(name))
                is_right = all(agree(ours, types) for types in found) and (
                    found or name in self.absent)
            if not is_right:
                faults[name] = found
        return faults

    def test_each_prototype_is_the_kernels(self):
        self.assertEqual(self.faults(TABLE), {})

    def test_the_build_knows_the_form_of_the_allocators_tracepoints(self):
        """A probe that fails for a fault of its own would just turn the object log off."""
        self.assertRegex(self.probes.read_text(), "HAVE_KMEM_(CACHE|NODE)_EVENTS")

    def test_a_wrong_one_is_noticed(self):
        for name, right, wrong in [
                ("__warn", "CF_ARG(const char *, file); ", ""),
                ("bpf_jit_free", "program)", "program); CF_ARG(int, more)"),
                ("mm_page_free", "page *, unsigned int)", "page *)"),
                ("oops_entered", "oops_enter", "oops_entered")]:
            self.assertEqual([*self.faults(TABLE.replace(right, wrong))], [name])


class X86On612(X86On61):
    kernel, absent = "6.12", {"vpanic", "__slab_bug", "kmem_cache_alloc_bulk", "vprintk_func"}


class X86On510(X86On61):
    kernel = "5.10"
    # It has no NO_HZ_FULL, and its BTF leaves out what ftrace cannot reach.
    absent = X86On61.absent - {"vprintk_func"} | {
        "text_poke_copy", "text_poke_set", "user_enter", "user_exit", "perf_event_ksymbol",
        "perf_event_text_poke", "rcu_stall_warning"}


class X86On61Rt(X86On61):
    kernel = "6.1-rt"


class X86On612Rt(X86On612):
    kernel = "6.12-rt"


class Arm64On61(X86On61):
    machine, arch = TRBE, "ARM64"


class Arm64On510(X86On510):
    machine, arch = TRBE, "ARM64"
    # Its BTF lacks some static functions too.
    absent = X86On510.absent | {"amba_shutdown", "platform_shutdown", "panic_bad_stack", "slab_bug",
                                "die_kernel_fault", "write_enabled_file_bool"}


class Arm64On612(X86On612):
    machine, arch = TRBE, "ARM64"


if __name__ == "__main__":
    ktap.main()
