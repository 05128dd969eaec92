# SPDX-License-Identifier: GPL-2.0-or-later
"""A toy kernel, in which every call is indirect, so that tests can write its traces as stories."""

import textwrap

from . import capture
from .program import Program
from .pt import OVF, fup, interrupt, stop, sync, tip
from .tool import ToolTest

FUNCTIONS = """main a b c kthread __schedule probe ret_from_fork handle_softirqs return_to_handler
    asm_sysvec_apic_timer_interrupt asm_exc_nmi asm_exc_page_fault asm_exc_int3
    handle_softirqs.isra.0 ftrace_caller own_entry own_work own_stop""".split()

# From NAME_go the trace picks what a function does next.
K = Program("".join(f"""
.globl {name}
{name}:
{name}_go: jmp *%rax
{name}_call: call *%rax
{name}_back: jmp *%rax
{name}_ret: ret
{name}_iret: iretq
{name}_again: jnz {name}_again
    jmp *%rax
{name}_spin: pause
    jmp {name}_spin
""" for name in FUNCTIONS))
TICK = "asm_sysvec_apic_timer_interrupt"
RECORDER = K.own_entry, K.own_stop_spin - K.own_entry
END = capture.Chunk(capture.END, count=0)


def at(name, label="go"):
    return getattr(K, f"{name}_{label}")


class Story:
    """One CPU's trace. It starts in the last of the functions, which the others have called."""

    def __init__(self, time, *stack):
        self.stack = [at(name, "back") for name in stack[:-1]]
        self.name, self.ip = stack[-1], at(stack[-1])
        self.trace = sync(time, self.ip)

    def go(self, address):
        self.trace += tip(address)
        self.ip = address
        self.name = max((at(name), name) for name in FUNCTIONS if at(name) <= address)[1]
        return self

    def call(self, *names):
        for name in names:
            self.stack.append(at(self.name, "back"))
            self.go(at(self.name, "call")).go(at(name))
        return self

    def ret(self, times=1, label="ret"):
        for _ in range(times):
            self.go(at(self.name, label)).go(self.stack.pop())
        return self

    def leaf(self, *names):
        for name in names:
            self.call(name).ret()
        return self

    def interrupt(self, handler):
        self.stack.append(self.ip)
        self.trace += interrupt(self.ip, at(handler))
        self.name, self.ip = handler, at(handler)
        return self

    def iret(self):
        return self.ret(label="iret")

    def switch(self, *stack):
        """To a thread that is in __schedule(), called from those"""
        self.call("__schedule").leaf("probe")
        self.stack = [at(name, "back") for name in stack]
        return self

    def overflow(self, name):
        """The trace goes on in that function."""
        self.trace += OVF + fup(at(name))
        self.name, self.ip, self.stack = name, at(name), []
        return self

    def time(self, time):
        self.trace += sync(time, self.ip)
        return self

    def add(self, packets):
        self.trace += packets
        return self

    def cpu(self, number=0, **fields):
        return capture.cpu(number, self.trace + stop(self.ip), **fields)


class StoryTest(ToolTest):
    def write(self, *chunks):
        system = capture.system(K.probe, recorder=RECORDER)
        return capture.write(self.tmp / "capture", [system, *chunks, *K.chunks(), END])

    def assert_shows(self, path, expected, *args):
        lines = [line[14:] for line in self.output("show", path, *args).splitlines()[1:]]
        self.assertEqual("\n".join(line for line in lines if line != "-- init (1) --"),
                         textwrap.dedent(expected).strip("\n"))
