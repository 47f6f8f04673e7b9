"""Finds the code samples in the README and the manual, which test_samples.py runs.

A sample is a fenced block of python, sh or c; a diff, whose new side is Python; or an indented
`stoker` command. One that needs a GPU, a cluster or the network has `no-run` after its language.
"""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROSE = ("", "text", "json", "ini", "yaml", "toml")

_BLOCK = re.compile(
    r"^ *```(?P<language>\w*)(?P<no_run> no-run)?\n(?P<code>[\s\S]*?)^ *```$"
    r"|(?<=\n\n)(?P<commands>    stoker .*\n(?:    .*\n)*)",
    re.MULTILINE,
)


@dataclass
class Sample:
    page: Path
    line: int
    language: str
    code: str
    runs: bool

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    def compiled(self):
        """Of Python, with the page's own line numbers."""
        return compile("\n" * self.line + self.code, str(self.page), "exec")


def _new_side(diff):
    code = "\n".join(line[1:] for line in diff.splitlines() if not line.startswith("-"))
    return code + " ..." if code.endswith(":") else code


def samples(page):
    text = page.read_text(encoding="utf-8")
    for block in _BLOCK.finditer(text):
        language = "sh" if block["commands"] else block["language"]
        code = textwrap.dedent(block["commands"] or block["code"])
        if language == "diff":
            language, code = "python", _new_side(code)
        if language not in PROSE:
            line = text.count("\n", 0, block.start()) + 1
            yield Sample(page, line, language, code, not block["no_run"])
