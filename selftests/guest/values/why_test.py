#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Where cpuflight why says that a bad pointer has come from, in the dumps of busy guests."""

from harness import ktap
from harness.guest import TRBE, ResumedTest


class X86(ResumedTest):
    scenario = "test-modules"

    def why(self, bug):
        """The heading, and the hops. The report must have the same answer."""
        self.resume("why", f"bug={bug}")
        answer = self.records("why", self.vmcore)
        self.assertEqual([record for record in self.records("report", self.vmcore)
                          if record["type"] == "hop"], answer[1:])
        self.assertEqual(answer[0]["end"], "origin")
        return answer[0], answer[1:]

    def assert_hops(self, hops, *expected):
        self.assertEqual([f"{hop['kind']} {hop['function'].partition('.')[0]}" for hop in hops],
                         list(expected))

    def test_a_function_that_returns_an_unchecked_null(self):
        heading, hops = self.why("unchecked-null")
        self.assertEqual((heading["bad"], heading["function"], heading["data"]["value"]),
                         ("pointer", "courier_encode", "0x0"))
        self.assert_hops(hops, "read courier_transmit", "written courier_bring_up",
                         "returned courier_negotiate", "returned courier_find_codec",
                         "set courier_find_codec")

    def test_an_index_out_of_bounds_that_overwrites_a_function_pointer(self):
        heading, hops = self.why("bad-index")
        self.assertEqual((heading["bad"], heading["data"]["value"]),
                         ("function pointer", "0x19999"))
        self.assert_hops(hops, "read courier_transmit", "written courier_share_quota",
                         "computed courier_share_quota")

        # An A64 trace has no room for the two low bits of an address.
        target = "0x19999" if self.machine == "x86" else "0x19998"
        self.assertIn(f"  at {target}\n  called from courier_transmit+",
                      self.output("report", self.vmcore))

        _, *writes = self.records("why", self.vmcore, "--address", hops[0]["memory"]["value"],
                                  "--last", 2)
        self.assert_hops(writes, "written courier_share_quota", "written courier_open")
        self.assertEqual(writes[1]["data"]["value"],
                         hex(self.address_of("courier_complete")))

    def address_of(self, function):
        return next(int(record["address"], 16) for record
                    in self.records("show", self.vmcore, "--last", 200, "--function", function)
                    if record.get("function") == function)

    def test_a_pointer_that_another_cpu_clears(self):
        heading, hops = self.why("other-cpu")
        self.assert_hops(hops, "read courier_transmit", "written courier_link_down")
        self.assertEqual((hops[1]["cpu"], hops[1]["comm"][:7]), (1 - heading["cpu"], "kworker"))


class Trbe(X86):
    machine = TRBE


if __name__ == "__main__":
    ktap.main()
