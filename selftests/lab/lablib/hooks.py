# SPDX-License-Identifier: GPL-2.0-or-later
"""Applies a model's list of hooks to QEMU's source. Nothing there is changed or removed.

    file PATH       go to the top of this file
    after TEXT      go to just after the next line that contains TEXT
    before TEXT     go to just before it
    + LINE          insert LINE here
"""

from collections.abc import Callable

from .host import LabError


def apply(hooks: str, read: Callable[[str], str]) -> dict[str, str]:
    """The new text of each file that the hooks name; read() gives the old."""
    files: dict[str, list[str]] = {}
    name, at = "", 0

    for hook in hooks.splitlines():
        verb, _, text = hook.partition(" ")
        if verb == "file":
            name, at = text, 0
            files[name] = read(name).split("\n")
        elif verb in ("before", "after"):
            lines = files[name]
            found = next((i for i in range(at, len(lines)) if text in lines[i]), None)
            if found is None:
                raise LabError(f"QEMU's {name} has changed: no line contains '{text}'")
            at = found + (verb == "after")
        elif verb == "+":
            files[name].insert(at, text)
            at += 1
        elif verb not in ("", "#"):
            raise LabError(f"not a hook: {hook}")

    return {name: "\n".join(lines) for name, lines in files.items()}
