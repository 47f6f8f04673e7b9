"""docs/stoker.1 keeps in step with the command."""

import re

from samples import ROOT
from support import cli

PAGE = (ROOT / "docs/stoker.1").read_text().replace(r"\-", "-")


def page_commands():
    """For each command and its operands, the options and their values."""
    sections = re.findall(r'^\.SS "(.*)"\n((?:(?!\.S[SH]).*\n)*)', PAGE, re.MULTILINE)
    option = re.compile(r'^\.T[PQ]\n\.BI? (--\S+)(?: " (.*)")?$', re.MULTILINE)
    return {usage: sorted(option.findall(text)) for usage, text in sections}


def help_commands():
    found = {}
    for name in re.findall(r"^  (\w+) ", cli("--help").stdout, re.MULTILINE):
        text = cli(name, "--help").stdout
        usage = re.match(r"Usage: stoker (.*?)( \[OPTIONS])?\n", text)[1]
        found[usage] = sorted(re.findall(r"^  (--\S+)(?: (\S+))?  ", text, re.MULTILINE))
    return found


def test_it_has_the_commands_and_options_that_the_help_has():
    assert ("--store", "fast|original") in page_commands()["pack SOURCE OUT"]
    assert page_commands() == help_commands()


def test_it_has_the_variables_that_the_library_reads():
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.[ch]"))
    read = set(re.findall(r'"(STOKER_[A-Z_]+)"', sources))
    assert set(re.findall(r"^\.B (STOKER_\w+)$", PAGE, re.MULTILINE)) == read
