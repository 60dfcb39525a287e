"""Prints each `toolgate` command of the manual as JSON: its place, and its arguments."""
import itertools
import json
import re
import shlex
from typing import Iterator

from pages import PAGES, blocks, prose

# Where a shell would take the word for a command, and not for a user's or a unit's name.
IN_A_SCRIPT = re.compile(r"(?:^ *|^\$ |\bsudo |\$\(|[;|&] )toolgate (.*)", re.M)
IN_PROSE = re.compile(r"`toolgate ([^`]+)`")
SUBSTITUTION = re.compile(r'"\$\([^)]*\)"')


def arguments(line: str) -> list[str]:
    lexer = shlex.shlex(SUBSTITUTION.sub("OUTPUT", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    return list(itertools.takewhile(lambda word: word[:1] not in set("()<>|&;"), lexer))


def commands() -> Iterator[dict[str, object]]:
    for block in blocks():
        if block.language in ("", "sh", "console"):
            for line in IN_A_SCRIPT.findall(block.text.replace("\\\n", " ")):
                yield {"place": block.place, "arguments": arguments(line), "whole": True}
    for page in PAGES:
        for line in IN_PROSE.findall(prose(page)):
            if not re.match(r"COMMAND|--complete", line):
                yield {"place": page.name, "arguments": arguments(line), "whole": False}


print(json.dumps(list(commands())))
