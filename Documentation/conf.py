# SPDX-License-Identifier: GPL-2.0-or-later
"""Sphinx's settings for make htmldocs."""

import re
import subprocess
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

DKMS_CONF = (Path(__file__).parent.parent / "dkms.conf").read_text()

project = "cpuflight"
version = release = re.findall(r"^PACKAGE_VERSION=(.*)", DKMS_CONF, re.MULTILINE)[0]

highlight_language = "none"
# They would turn the -- of an option into a dash.
smartquotes = False

html_theme = "alabaster"
html_theme_options = {
    "description": "A flight recorder for the Linux kernel",
    "page_width": "1240px",
    "sidebar_width": "260px",
    "body_max_width": "none",
    "font_family": "sans-serif",
    "font_size": "16px",
    "show_relbar_bottom": True,
}
html_sidebars = {"**": ["about.html", "searchbox.html", "localtoc.html", "navigation.html"]}
html_static_path = ["sphinx-static"]
html_show_copyright = False


class ManPage(SphinxDirective):
    """.. man-page:: FILE shows a man page as a terminal would."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        _, path = self.env.relfn2path(self.arguments[0])
        self.env.note_dependency(path)
        source = Path(path).read_text().replace("@VERSION@", version).replace("@PREFIX@", "/usr")
        text = subprocess.run(["groff", "-man", "-Tascii", "-P-cbou", "-rLL=90n", "-rHY=0"],
                              input=source, text=True, check=True, stdout=subprocess.PIPE).stdout
        return [nodes.literal_block(text=re.sub(r"\n{3,}", "\n\n", text))]


def setup(app: Sphinx) -> None:
    app.add_directive("man-page", ManPage)
