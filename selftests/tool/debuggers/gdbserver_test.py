#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""gdb's remote protocol, packet by packet, and the real gdb and Python on constructed captures."""

import os
import pty
import random
import re
import signal
import subprocess

from harness import capture, etm, ktap, pt, tool
from harness.capture import switch, thread
from harness.gdb import Debuggers, frame, functions_of, monitor, replies
from harness.program import ARM64, Program
from harness.tool import ToolTest

DATA, STACK = 0xffff888000001000, 0xffffc90000004000
RSP, RIP, RAX, RCX, RDX, ASSUMED = 7, 16, 0, 2, 3, 40
END = capture.Chunk(capture.END, count=0)
ONE, TWO = thread(7, b"one"), thread(8, b"two")

X = Program(f"""
.globl main, middle, leaf, handler, other, spin, sleeper, probe, __switch_to_asm, fault, recorder
main:       movabs ${DATA}, %rbx
set:        mov $0x1234, %eax
store:      mov %rax, (%rbx)
calling:    call middle
load:       mov (%rbx), %rcx
unplaced:   mov %rdx, (%rdx)
forget:     mov $0, %edx
last:       nop
stopped:    jmp stopped

middle:     push %rbp
            sub $40, %rsp
inner:      call leaf
resumed:    add $40, %rsp
            pop %rbp
leaving:    ret
leaf:       nop
leaf_ret:   ret

handler:    nop
iret:       iretq

other:      movabs ${DATA + 0x40}, %rsi
other_store: movl $5, 4(%rsi)
other_next: nop
other_end:  jmp other_end

spin:       nop
round:      .fill 59, 1, 0x90
again:      jnz round
spun:       nop
spin_end:   jmp spin_end

sleeper:    call probe
switching:  call __switch_to_asm
woken:      nop
awake:      jmp awake
probe:      ret
__switch_to_asm: nop
exchange:   ret

fault:      call recorder
            nop
recorder:   nop
recorded:   nop
""")

A = Program(f"""
.globl main, middle, leaf, fault, recorder
main:       stp x29, x30, [sp, #-16]!
            movz x1, #{DATA & 0xffff}
            movk x1, #{DATA >> 32 & 0xffff}, lsl 32
            movk x1, #{DATA >> 48}, lsl 48
set:        mov x0, #0x1234
store:      str x0, [x1]
calling:    bl middle
load:       ldr x2, [x1]
last:       b stopped
stopped:    b stopped
middle:     stp x29, x30, [sp, #-48]!
inner:      bl leaf
resumed:    ldp x29, x30, [sp], #48
leaving:    ret
leaf:       nop
leaf_ret:   ret
fault:      bl recorder
            nop
recorder:   cbz x9, recorder
            nop
""", ARM64)

SYSTEM = capture.system(X.probe, recorder=(X.recorder, 2))
RETURNS = pt.tip(X.resumed) + pt.tip(X.load)


def crashed(chunks, registers):
    """CPU 0, whose record is the last of its chunks"""
    return [capture.trigger(capture.OOPS, 0, 10**6 - 1, ONE), *chunks[:-1],
            capture.with_registers(chunks[-1], registers, capture.FAULTED)]


def word(value):
    return value.to_bytes(8, "little").hex()


class Server(Debuggers, ToolTest):
    def write(self, *chunks, program=X, system=None):
        return capture.write(self.tmp / "capture", [
            system or SYSTEM, *chunks, *program.chunks(), END])

    def main(self, trace=RETURNS, who=ONE, begin=pt.sync(100, X.main)):
        trace = begin + trace + pt.interrupt(X.stopped, X.fault) + pt.stop(X.recorded)
        return crashed(capture.cpu(0, trace, who, cause=capture.OOPS),
                       {4: STACK, capture.PC: X.stopped})

    def other(self, number, time, who=TWO):
        return capture.cpu(number, pt.sync(time, X.other) + pt.stop(X.other_end), who)

    def raw(self, source, data, *options):
        result = self.run_tool("gdbserver", source, *options, input=data, text=False,
                               env={"TMPDIR": self.tmp})
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(list(self.tmp.glob("cpuflight-*")), [])
        return result.stdout

    def talk(self, source, *packets, options=()):
        """The replies. self.texts gets what was printed with each."""
        pairs = replies(self.raw(source, b"".join(map(frame, packets)), *options))
        self.assertEqual(len(pairs), len(packets))
        self.texts = [text for _, text in pairs]
        return [reply for reply, _ in pairs]

    def stops(self, source, *packets, program=X, options=()):
        """For each packet that resumes: the label where it stops, the thread unless 7, and why"""
        names = {word(value): name for name, value in vars(program).items()
                 if isinstance(value, int) and name not in ("_end", "_edata", "__bss_start")}
        pc = f"p{RIP if program is X else 32:x}"
        answers = self.talk(source, *(each for packet in packets for each in (packet, pc)),
                            options=options)
        self.assertNotIn("E", {answer[:1] for answer in answers})
        return [" ".join(filter(None, [names.get(address, address), stop[1] != "7" and stop[1],
                                       *re.findall(r"[^:;]+", stop[2])]))
                for answer, address in zip(answers[::2], answers[1::2])
                if (stop := re.fullmatch(r"T05thread:(\w+);(.*)", answer))]


class Packets(Server):
    def test_acknowledgements_and_checksums(self):
        good = frame("qC")
        output = self.raw(self.write(*self.main()), b"+junk$qC#00$qC#zz$half" + good + b"-"
                          + frame("QStartNoAckMode") + b"+" + good + b"-$qC#00$qC")
        self.assertEqual(output.replace(b"%cpuflight:busy#c3", b""),
                         b"--+" + 2 * frame("QC7") + b"+" + frame("OK") + frame("QC7")
                         + frame("E16"))

    def test_a_malformed_packet_gets_an_error(self):
        bad = ["m", "m1", "m1,", "mz,1", "m1,1x", f"m{X.main:x},0", f"m{'1' * 17},1", "p", "p29",
               "p-1", "H", "Hx1", "Hg", "Hg1x", "Hg100000007", "Hg9", "T", "T9", "Z", "Z0", "Z0,1",
               "Z2,1,0", "z2,x,1", "vCont", "vCont;", "vCont;x", "vCont;C", "vCont;s:", "vCont;s:9",
               "vCont;c,", "qRcmd,1", "qRcmd,zz", "qXfer:features:read:other.xml:0,1",
               "qXfer:threads:read::0", "qXfer:threads:read::ffffff,1", b"g\0", "m" * 20000,
               *map(monitor, ["no", "memory", "memory x", "memory 1 0", "memory 1 99999999",
                              "certain", "goto", "goto 1", "goto nanus", "goto 1e999s",
                              "goto 0 9", "where am I"])]
        *answers, stop = self.talk(self.write(*self.main()), *bad, "?")
        for packet, answer in zip(bad, answers):
            self.assertRegex(answer, r"\AE[0-9a-f]{2}\Z", packet[:40])
        self.assertEqual(stop, "T05thread:7;")

    def test_an_unknown_packet_gets_an_empty_reply(self):
        unknown = ["", "vMustReplyEmpty", "qTStatus", "qCRC:0,1", "Z9,1,1", "qXfer:auxv:read::0,1"]
        self.assertEqual(self.talk(self.write(*self.main()), *unknown), [""] * len(unknown))

    def test_writes_are_refused(self):
        writes = [f"M{DATA:x},1:00", b"X%x,1:\0" % DATA, f"X{DATA:x},0:", f"P0={word(1)}",
                  "G" + word(1), f"c{X.main:x}"]
        self.assertEqual(self.talk(self.write(*self.main()), *writes, "p0"),
                         ["E1e"] * len(writes) + [word(0x1234)])

    def test_registers_and_memory_are_those_of_the_moment(self):
        reads = [f"p{RAX:x}", f"p{RSP:x}", f"m{DATA:x},10", f"m{X.main:x},2"]
        answers = self.talk(self.write(*self.main()), f"Z0,{X.leaf:x},1", "bc", *reads,
                            f"m{STACK - 8:x},8", f"Z0,{X.set:x},1", "bc", *reads, "g")
        self.assertEqual(answers[2:7], [word(0x1234), word(STACK - 64), word(0x1234), "48bb",
                                        word(X.load)])
        self.assertEqual(answers[9:13], ["x" * 16, word(STACK), "E0e", "48bb"])
        self.assertEqual(answers[13][:32], "x" * 16 + word(DATA))

    def test_assumed_values_are_named_or_left_out(self):
        """A store to an unknown address comes between that of the word and its load."""
        source = self.write(*self.main())
        asked = [f"p{RCX:x}", f"p{ASSUMED:x}", f"m{DATA:x},8", f"p{RAX:x}"]
        self.assertEqual(self.talk(source, *asked, monitor("registers"),
                                   monitor(f"memory {DATA:x} 9"), monitor("certain on"), *asked),
                         [word(0x1234), word(1 << RCX), word(0x1234), word(0x1234), "OK", "OK",
                          "OK", "x" * 16, word(0), "E0e", word(0x1234)])
        self.assertRegex(self.texts[4], r"rax +0x0+1234  certain, proven\n.*\n"
                                        r"rcx +0x0+1234  assumed\n.*\nrsi +unknown\n")
        self.assertEqual(self.texts[5],
                         f"{DATA:#x}  8 bytes  assumed\n{DATA + 8:#x}  1 byte  unknown\n")
        self.assertEqual(self.talk(source, *asked, options=["--certain"]),
                         ["x" * 16, word(0), "E0e", word(0x1234)])
        for options, is_warned in ([], True), (["--certain"], False):
            said = self.run_tool("gdbserver", source, *options, input="").stderr
            self.assertEqual("assumed" in said, is_warned)

    def test_code_is_as_it_ran(self):
        history = capture.History().patched(150, X.other + 1, b"\x99")
        trace = pt.sync(200, X.leaf) + RETURNS
        read = f"m{X.other:x},2"
        answers = self.talk(self.write(*self.main(trace), *history.chunks()), read, "bc", read)
        self.assertEqual(answers[::2], ["48be", "4899"])

    def test_names_stay_text(self):
        name = b"<a&\"#}*$\x1b\xff"
        source = self.write(*self.main(who=thread(7, name)))
        self.assertIn(r'name="&#60;a&#38;&#34;#}*$\x1b\xff"',
                      self.talk(source, "qXfer:threads:read::0,fff", monitor("where"))[0])
        self.assertIn(r'<a&"#}*$\x1b\xff (7)', self.texts[1])
        self.assertIn(r'Thread 7 "<a&"#}*$\x1b\xff" (CPU 0)', self.gdb(source, ["info threads"])[0])

    def test_a_modules_name_is_no_path(self):
        names, symbols = capture.symbols([(X.main, 9, b"driver_\x1b"), (X.leaf, 2, b"leaf")])
        names.payload = names.payload.replace(b"\0driver\0", b"\0../x<y\0")
        source = capture.write(self.tmp / "capture", [
            SYSTEM, *self.main(), X.chunks()[0], names, symbols, END])
        self.assertRegex(self.gdb(source, [f"info symbol {X.main}"])[0],
                         r"\Adriver_\\x1b in section .text of .*/cpuflight-\w+/%2e%2e%2fx%3cy\n")

    def test_an_object_is_read_in_pieces(self):
        whole, first, rest = self.talk(self.write(*self.main()), *(
            f"qXfer:features:read:target.xml:{part}" for part in ("0,ffff", "0,10", "10,ffff")))
        self.assertEqual((whole[0], first, rest), ("l", "m" + whole[1:17], "l" + whole[17:]))

    def test_gdb_is_kept_waiting_while_a_source_opens(self):
        os.mkfifo(self.tmp / "pipe")
        with subprocess.Popen([self.tool, "gdbserver", self.tmp / "pipe", "--certain"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            notification = b"%" + frame("cpuflight:busy")[1:]
            self.assertEqual(server.stdout.read(2 * len(notification)), 2 * notification)
            (self.tmp / "pipe").write_bytes(self.write(*self.main()).read_bytes())
            self.assertEqual(replies(server.communicate(frame("qC"))[0]), [("QC7", "")])

    def test_a_signal_leaves_no_files(self):
        with subprocess.Popen([self.tool, "gdbserver", self.write(*self.main()), "--certain"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              env=os.environ | {"TMPDIR": self.tmp}) as server:
            server.stdin.write(frame("qXfer:exec-file:read::0,fff"))
            server.stdin.flush()
            while server.stdout.read(1) not in b"$":
                pass
            self.assertEqual(len(list(self.tmp.glob("cpuflight-*/*"))), 1)
            server.terminate()
            self.assertEqual(server.wait(), -signal.SIGTERM)
        self.assertEqual(list(self.tmp.glob("cpuflight-*")), [])

    def test_refusals(self):
        self.assert_refused(["gdbserver", "-"], "standard input is for gdb", status=2, input="")
        self.assert_refused(["gdbserver", self.write(*capture.cpu(0, pt.sync(1)))],
                            "nowhere to begin", input="")
        ends = pty.openpty()
        self.assert_refused(["gdbserver", "vmcore"], "target remote", status=2, stdin=ends[1])
        for end in ends:
            os.close(end)


class Running(Server):
    def test_steps_go_to_each_end_and_stay(self):
        source = self.write(*self.main())
        forwards = self.stops(source, "bc", "bs", *["s"] * 4, "c", "s", "bs", "vCont;s:7;c")
        self.assertEqual(forwards, [
            "main replaylog begin", "main replaylog begin", "set", "store", "calling", "middle",
            "stopped replaylog end", "stopped replaylog end", "last", "stopped"])

    def test_breakpoints_in_both_directions(self):
        points = [f"Z0,{X.store:x},1", f"Z1,{X.leaf:x},1", f"Z0,{X.store:x},1"]
        self.assertEqual(self.stops(self.write(*self.main()), *points, "bc", "bc", "bc", "c", "s",
                                    "c", f"z0,{X.store:x},1", "bc"),
                         ["leaf hwbreak", "store swbreak", "main replaylog begin", "store swbreak",
                          "calling", "leaf hwbreak", "main replaylog begin"])

    def test_each_kind_of_watchpoint(self):
        source, hit = self.write(*self.main()), f"{DATA + 7:x}"
        for kind, name, back, on in [(2, "watch", ["store"], ["calling"]),
                                     (3, "rwatch", ["load"], ["unplaced"]),
                                     (4, "awatch", ["load", "store"], ["calling", "unplaced"])]:
            self.assertEqual(self.stops(source, f"Z{kind},{hit},4", *["bc"] * (len(back) + 1),
                                        *["c"] * len(on)),
                             [*(f"{label} {name} {hit}" for label in back), "main replaylog begin",
                              *(f"{label} {name} {hit}" for label in on)])
        self.assertEqual(self.stops(source, f"Z4,{DATA + 8:x},8", f"Z4,{DATA - 8:x},8", "bc"),
                         ["main replaylog begin"])
        self.assertIn("cpuflight: passed 1 access whose address or size is not known\n", self.texts)

    def interrupted(self):
        return self.write(*self.main(pt.interrupt(X.store, X.handler) + pt.tip(X.store) + RETURNS))

    def test_a_step_passes_over_an_interrupt(self):
        self.assertEqual(self.stops(self.interrupted(), "bc", "s", "s", "s", "bs", "bs")[1:],
                         ["set", "store", "calling", "store", "set"])

    def test_but_not_over_a_breakpoint_in_it(self):
        self.assertEqual(self.stops(self.interrupted(), "bc", "s", f"Z0,{X.iret:x},1", "s",
                                    "vCont;s:7", "bs", "bs", "bs", "bs")[2:],
                         ["iret swbreak", "store", "iret swbreak", "handler", "store", "set"])

    def test_what_a_lone_step_has_passed_is_found_by_the_next_continue(self):
        self.assertEqual(self.stops(self.interrupted(), "bc", "s", f"Z0,{X.iret:x},1", "vCont;s:7",
                                    "c")[2:], ["store", "iret swbreak"])

    def test_history_ends_at_a_gap(self):
        source = self.write(*self.main(pt.tip(X.resumed) + pt.OVF + pt.fup(X.unplaced)))
        self.assertRegex("\n".join(self.stops(source, f"Z0,{X.store:x},1", "bc", "bs")),
                         r"\A(unplaced .*replaylog begin)\n\1\Z")

    def test_a_trace_that_ends_nowhere_begins_at_its_last_instruction(self):
        source = self.write(*capture.cpu(0, pt.sync(100, X.handler) + pt.PGD, ONE))
        self.assertEqual(self.stops(source, "?", "bs", "c"),
                         ["iret", "handler", "iret replaylog end"])

    def test_another_cpus_store_hits_a_watchpoint(self):
        source = self.write(*self.main(pt.sync(300, X.leaf) + RETURNS), *self.other(1, 200))
        self.assertEqual(self.stops(source, f"Z2,{DATA + 0x40:x},8", "bc", "Hg7", "?"),
                         [f"other_store 8 watch {DATA + 0x44:x}", f"leaf 8 watch {DATA + 0x44:x}"])
        self.assertEqual(self.stops(source, "?", options=["--cpu", "1"]), ["other_end 8"])

    def test_breakpoints_are_found_on_more_cpus_than_a_replay_has(self):
        others = [chunk for cpu in range(1, 8)
                  for chunk in self.other(cpu, 200 + cpu * 3 % 7, thread(0x10 + cpu, b"other"))]
        source = self.write(*self.main(pt.sync(300, X.leaf) + RETURNS), *others)
        hits = [f"other_next {0x10 + cpu:x} swbreak"
                for cpu in sorted(range(1, 8), key=lambda cpu: cpu * 3 % 7)]
        point = f"0,{X.other_next:x},1"
        stops = self.stops(source, f"Z{point}", *["bc"] * 8,
                           *["c", f"z{point}", "s", f"Z{point}"] * 7, "c")
        self.assertEqual(stops[:8], [*reversed(hits), "main replaylog begin"])
        self.assertEqual(stops[8::2], [*hits, "stopped replaylog end"])

        threads, *_ = self.talk(source, "qXfer:threads:read::0,fff", f"Z2,{DATA + 8:x},1", "bc")
        self.assertEqual(re.findall(r'core="(\d)"', threads), list("01234567"))
        self.assertIn("some of what other CPUs ran meanwhile was not watched", self.texts[-1])

    def migration(self, arrival, turns=5):
        """Thread 7 leaves CPU 1 to thread 8, and takes CPU 0 from thread 9."""
        def cpu(number, time, before, after, *counts):
            trace = (pt.sync(time, X.sleeper) + pt.tip(X.switching) + pt.tip(X.woken)
                     + pt.stop(X.awake))
            return [*capture.cpu(number, trace, thread(after, b"after")), capture.array(
                capture.SWITCHES, [switch(time + 5, thread(before, b"before"), after, *counts)],
                id=number)]

        return self.write(*cpu(0, arrival, 9, 7, 1, turns), *cpu(1, 100, 7, 8, 5, 1))

    def test_a_step_follows_its_thread_to_another_cpu(self):
        self.assertEqual(self.stops(self.migration(200), "bs", "bs", monitor("where"), "bs", "s",
                                    "s", monitor("where")),
                         ["woken", "exchange", "__switch_to_asm", "exchange", "woken"])
        self.assertEqual([text[:5] for text in self.texts if text], ["CPU 1", "CPU 0"])

    def test_but_not_across_a_switch_that_is_lost(self):
        self.assertEqual(self.stops(self.migration(200, turns=6), "bs", "bs"),
                         ["woken", "woken replaylog begin"])

    def test_going_to_a_time(self):
        source = self.write(*self.main(pt.sync(300, X.leaf) + pt.tip(X.resumed)
                                       + pt.sync(900, X.resumed) + pt.tip(X.load)))
        self.assertEqual(self.stops(source, monitor("goto -0.1us"), "?", monitor("goto end"), "?"),
                         ["resumed", "stopped"])

    def test_a_jump_keeps_gdbs_thread_and_can_pass_a_gap(self):
        trace = (pt.sync(300, X.leaf) + pt.tip(X.resumed) + pt.OVF + pt.fup(X.unplaced)
                 + pt.sync(900, X.unplaced))
        source = self.write(*self.main(trace), *self.other(1, 200))
        *_, threads, end = self.talk(source, "Hg8", monitor("goto -800ns 0"),
                                     "qXfer:threads:read::0,fff", "vCont;c")
        self.assertEqual(re.findall(r'id="(\w+)"', threads)[:2], ["7", "8"])
        self.assertIn("replaylog:end", end)
        self.assertIn("monitor goto end", self.texts[-1])

    def test_arm64_stops_short_of_a_watched_store(self):
        hit = f"watch {DATA:x}"
        self.assertEqual(self.stops(RealGdbArm64.source(self), f"Z2,{DATA:x},8", "bc",
                                    f"z2,{DATA:x},8", "bs", f"Z2,{DATA:x},8", "bc", "c", program=A),
                         [f"calling 1 {hit}", "store 1", "main 1 replaylog begin",
                          f"store 1 {hit}"])


class LongHistory(Server):
    """More instructions than one replay has"""

    tool = tool.PLAIN

    def source(self):
        rounds = b"".join(pt.tnt("t" * 600) + pt.sync(time, X.round) for time in range(200, 232))
        return self.write(*capture.cpu(0, pt.sync(100, X.spin) + rounds + pt.tnt("n")
                                       + pt.stop(X.spin_end), ONE))

    def test_it_is_crossed_in_both_directions(self):
        self.assertEqual(self.stops(self.source(), f"Z0,{X.spin:x},1", "bc", "bs", "s",
                                    f"Z0,{X.spun:x},1", "c"),
                         ["spin swbreak", "spin replaylog begin", "round", "spun swbreak"])

    def test_ctrl_c_stops_a_run(self):
        self.assertEqual(replies(self.raw(self.source(), frame("bc") + b"\x03")),
                         [("T02thread:7;", "")])


class Leaps(Server):
    """Breakpoints are several replays apart, so that a run leaps most of the way to each."""

    tool = tool.PLAIN
    SEGMENTS = 400
    HIT = pt.interrupt(X.round, X.handler) + pt.tip(X.round)

    def cpu(self, number, events):
        """The CPUs' segments take turns in time."""
        rounds = b"".join(pt.sync(200 + 10 * segment + number, X.round) + events.get(segment, b"")
                          + pt.tnt("t" * 600) for segment in range(self.SEGMENTS))
        return capture.cpu(number, pt.sync(100, X.spin) + rounds + pt.tnt("n")
                           + pt.stop(X.spin_end), thread(7 + number, b"spin"))

    def test_no_hit_is_passed_on_either_cpu(self):
        point = f"0,{X.handler:x},1"
        for seed in range(2):
            chance = random.Random(seed)
            cpus = {segment + chance.randrange(40): cpu
                    for segment, cpu in zip(range(20, 400, 100), chance.sample([0, 0, 1, 1], 4))}
            source = self.write(*(chunk for number in (0, 1) for chunk in self.cpu(
                number, {segment: self.HIT for segment in cpus if cpus[segment] == number})))
            hits = [("handler swbreak", "handler 8 swbreak")[cpu] for cpu in cpus.values()]
            stops = self.stops(source, f"Z{point}", *["bc"] * 5,
                               *["c", f"z{point}", "s", f"Z{point}"] * 4, "c")
            self.assertEqual(stops[:5], [*reversed(hits), "spin replaylog begin"], seed)
            self.assertEqual(stops[5::2], [*hits, "spin_end replaylog end"], seed)

    def test_nor_is_a_gap(self):
        source = self.write(*self.cpu(0, {20: self.HIT, 200: pt.OVF + pt.fup(X.again)}))
        self.assertEqual(self.stops(source, f"Z0,{X.handler:x},1", "bc"),
                         [f"again {20000000:x} replaylog begin"])


class RealGdb(Server):
    """It has only the symbols and the call frame information that the tool makes."""

    program, loaded = X, "$rcx"

    def source(self):
        return self.write(*self.main())

    def test_backtraces_and_steps_over_calls(self):
        said = self.gdb(self.source(), [
            f"break *{self.program.leaf_ret}", "reverse-continue", "bt", "delete", "reverse-finish",
            "p/x $pc", "nexti", "p/x $pc", "bt", "finish", "p/x $pc", "reverse-nexti", "p/x $pc",
            "reverse-continue"])
        self.assertEqual(functions_of(said[2]), ["leaf", "middle", "main"])
        self.assertEqual(functions_of(said[8]), ["middle", "main"])
        self.assertEqual([int(said[at].split()[-1], 16) for at in (5, 7, 10, 12)],
                         [getattr(self.program, label)
                          for label in ("inner", "resumed", "load", "calling")])
        self.assertRegex(said[13], "No more reverse-execution history|Reached end of recorded")

    def test_a_watchpoint_stops_at_the_store_or_just_after(self):
        said = self.gdb(self.source(), ["p $assumed", f"watch *(long *){DATA}", "reverse-continue",
                                        "p/x $pc", "reverse-continue", "continue", "p/x $pc"])
        self.assertIn(f"[ {self.loaded[1:]} ]", said[0])
        self.assertIn("Old value = 4660\nNew value = <unreadable>", said[2])
        self.assertIn("Old value = <unreadable>\nNew value = 4660", said[5])
        self.assertEqual([int(said[at].split()[-1], 16) for at in (3, 6)],
                         [self.program.store, self.program.calling])

    def test_python(self):
        self.python("""
            import sys, cpuflight
            source, data, store, leaf = sys.argv[1], *map(int, sys.argv[2:])

            def raises(error, function, *arguments):
                try:
                    function(*arguments)
                except error as raised:
                    return raised
                raise AssertionError(f"{function} has raised nothing")

            with cpuflight.Replay(source) as replay:
                calls = cpuflight.calls(source, replay.pid)
                assert [(line.type, line.depth, line.function) for line in calls] == [
                    ("outer", 0, "main"), ("call", 1, "middle"), ("call", 2, "leaf"),
                    ("interrupt", 1, "fault")]
                assert replay.read(data, 2) == b"\\x34\\x12" and not replay.is_certain(data, 2)
                assert replay.is_certain(leaf, 1) and len(replay.assumed_registers()) == 1
                assert raises(cpuflight.UnknownMemory, replay.read, data, 9).address == data + 8
                replay.back_to_write(data)
                assert replay.pc == store and 0x1234 in replay.registers().values()
                raises(cpuflight.UnknownMemory, replay.read, data, 1)
                replay.on_to(leaf)
                assert replay.pc == leaf and "at leaf+0" in replay.where()
                replay.step(-2)
                replay.back_to(store)
                raises(cpuflight.EndOfHistory, replay.back_to, leaf)
                replay.go_to_end()
                raises(cpuflight.EndOfHistory, replay.step)
                assert "no history" in str(raises(cpuflight.Error, replay.go_to_time, 0, 9))
            raises(cpuflight.Error, replay.step)
            with cpuflight.Replay(source, certain=True) as replay:
                raises(cpuflight.UnknownMemory, replay.read, data, 1)
            assert "No such file" in str(raises(cpuflight.Error, cpuflight.Replay, "-missing"))
            assert "No such file" in str(raises(cpuflight.Error, list, cpuflight.calls("none", 1)))
            """, self.source(), *map(str, (DATA, self.program.store, self.program.leaf)))


class RealGdbArm64(RealGdb):
    program, loaded = A, "$x2"

    def source(self):
        trace = (etm.sync(100, A.main) + etm.atoms("eee") + etm.address(A.resumed) + etm.atoms("e")
                 + etm.address(A.load) + etm.atoms("e")
                 + etm.exception(etm.DATA_ABORT, A.stopped, A.fault) + etm.atoms("en")
                 + etm.timestamp(200))
        cpu = capture.Chunk(capture.CPU, etm.cpu_record(cause=capture.OOPS))
        return self.write(*crashed([*etm.stream(trace), cpu], {31: STACK, capture.PC: A.stopped}),
                          program=A,
                          system=capture.system(arch=capture.ARM64, recorder=(A.recorder, 8)))


if __name__ == "__main__":
    ktap.main()
