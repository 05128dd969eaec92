# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds other people's out-of-tree modules, and writes nothing beside their source."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from . import cache
from .host import CHECKOUT, LabError, say
from .kernel import Kernel, dependencies

# What a build for another kernel may have left there
PRODUCTS = re.compile(r"\..*|.*\.(o|ko|mod|mod\.c)|modules\.order|Module\.symvers")
LEVEL = "_"


def _link_files(source: Path, mirror: Path) -> None:
    mirror.mkdir(exist_ok=True)
    for file in source.iterdir():
        if PRODUCTS.fullmatch(file.name):
            continue
        if file.is_dir() and not file.is_symlink():
            _link_files(file, mirror / file.name)
        else:
            # It may be a file that the last build generated, and the user's build has since.
            (mirror / file.name).unlink(missing_ok=True)
            (mirror / file.name).symlink_to(file)


def _mirror(source: Path, tree: Path) -> Path:
    """A tree of links, from which ../include leads where it does from the source."""
    for link in filter(Path.is_symlink, list(tree.rglob("*"))):
        link.unlink()
    for parent in reversed(source.parents):
        for file in parent.iterdir() if os.access(parent, os.R_OK) else ():
            if file.name != LEVEL and not PRODUCTS.fullmatch(file.name):
                (tree / file.name).symlink_to(file)
        tree /= LEVEL
        tree.mkdir(exist_ok=True)
    _link_files(source, tree)
    return tree


def build(kernel: Kernel, sources: Sequence[Path], into: Path, debuginfo: Path) -> None:
    """Each may use what cpuflight and the earlier ones export. The stock modules that they
    need are put beside them.
    """
    exports = [kernel.our_exports()]
    for source in (directory.resolve() for directory in sources):
        say(f"building {source} for Linux {kernel.release}")
        tree = cache.entry("external", [kernel.root.name, str(source)], lambda _: None)
        with cache.lock(tree.name):
            mirror = _mirror(source, tree)
            try:
                output = kernel.make(mirror, "-s", f"KCPPFLAGS=-I{CHECKOUT / 'include'}",
                                     f"KBUILD_EXTRA_SYMBOLS={' '.join(map(str, exports))}")
            except LabError as error:
                raise LabError(str(error).replace(str(mirror), str(source))) from None
            sys.stderr.write(output.replace(str(mirror), str(source)))
            names = (mirror / "modules.order").read_text().split()
            if not names:
                raise LabError(f"{source}: no module was built: is obj-m set?")
            for module in ((mirror / name).with_suffix(".ko") for name in names):
                kernel.split_debuginfo(module, into, debuginfo)
                for name, data in kernel.stock_modules(dependencies(module)).items():
                    if not (into / f"{name}.ko").exists():
                        (into / f"{name}.ko").write_bytes(data)
            exports.append(mirror / "Module.symvers")
