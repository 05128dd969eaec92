# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs a file's unittest cases, and reports them in KTAP."""

import json
import sys
import unittest


class Result(unittest.TestResult):
    number = 0

    def report(self, test, ok, directive=""):
        self.number += 1
        name = test.id().replace("__main__.", "").replace(".test_", ".")
        print(f"{'ok' if ok else 'not ok'} {self.number} {name}{directive}", flush=True)

    def addSuccess(self, test):
        self.report(test, True)

    def addSkip(self, test, reason):
        self.report(test, True, f" # SKIP {reason}")

    def addError(self, test, err):
        super().addError(test, err)
        for line in self.errors[-1][1].splitlines()[-80:]:
            print(f"# {line[:1000]}")
        self.report(test, False)

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err:
            self.addError(subtest, err)


def note(text):
    print(f"# {text}", flush=True)


def listing(module):
    """For run_tests. A class may say that it is slow, or that its guest has real threads."""
    names = unittest.defaultTestLoader.getTestCaseNames
    return {name: {"tests": [test.removeprefix("test_") for test in names(value)],
                   "is_slow": getattr(value, "slow", False),
                   "has_threads": getattr(value, "threads", False)}
            for name, value in vars(module).items()
            if isinstance(value, type) and issubclass(value, unittest.TestCase) and names(value)}


def main():
    """Arguments name the classes or tests to run; the default is all. --list lists the classes."""
    module = sys.modules["__main__"]
    loader = unittest.defaultTestLoader
    if sys.argv[1:] == ["--list"]:
        print(json.dumps(listing(module)))
        return

    suite = (loader.loadTestsFromNames(sys.argv[1:], module) if sys.argv[1:]
             else loader.loadTestsFromModule(module))
    result = Result()
    print("KTAP version 1", flush=True)
    suite.run(result)
    print(f"1..{result.number}")
    sys.exit(not result.wasSuccessful())
