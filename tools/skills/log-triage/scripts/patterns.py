#!/usr/bin/env python3
"""Groups the lines of a log by pattern, worst and most frequent first.

Reads the files named on the command line, or else standard input.
"""
import argparse
import fileinput
import json
import re
import sys
from dataclasses import asdict, dataclass
from typing import Iterable

LEVELS = {
    "fatal": r"FATAL|PANIC|EMERG|ALERT|CRIT(ICAL)?",
    "error": r"ERR(OR)?|SEVERE|TRACEBACK|EXCEPTION",
    "warning": r"WARN(ING)?",
    "other": r"INFO|NOTICE|DEBUG|TRACE",
}
LEVEL = re.compile("|".join(rf"\b(?P<{name}>{words})\b" for name, words in LEVELS.items()), re.I)
TIME = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)?"
    r"|\b[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d"
)
VARYING = re.compile(r"\b[0-9a-f]{8,}(-[0-9a-f]{4,})*\b|\d+([.:]\d+)*", re.I)
LONGEST_LINE = 500


@dataclass
class Pattern:
    level: str
    pattern: str
    example: str
    first_line: int
    first_time: str | None
    last_line: int = 0
    last_time: str | None = None
    count: int = 0


def level_of(line: str) -> str:
    """The first level that is named counts, so that "INFO 0 errors" is no error."""
    found = LEVEL.search(line)
    return found.lastgroup if found and found.lastgroup else "other"


def group(lines: Iterable[str]) -> list[Pattern]:
    patterns: dict[str, Pattern] = {}
    for number, whole in enumerate(lines, 1):
        line = whole.strip()[:LONGEST_LINE]
        if not line:
            continue
        stamp = TIME.search(line)
        time = stamp.group() if stamp else None
        shape = VARYING.sub("#", TIME.sub("", line)).strip()
        if shape not in patterns:
            patterns[shape] = Pattern(level_of(line), shape, line, number, time)
        pattern = patterns[shape]
        pattern.count += 1
        pattern.last_line, pattern.last_time = number, time
    ranks = list(LEVELS)
    return sorted(patterns.values(), key=lambda each: (ranks.index(each.level), -each.count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--top", type=int, default=20, help="how many patterns to give")
    parser.add_argument("files", nargs="*")
    given = parser.parse_args()
    try:
        patterns = group(fileinput.input(given.files, encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        sys.exit(f"cannot read {error.filename}: {error.strerror}; give its text as `input`")
    counts = {name: sum(each.count for each in patterns if each.level == name) for name in LEVELS}
    shown = patterns[:max(given.top, 0)]
    json.dump({"lines": counts, "patterns": [asdict(each) for each in shown],
               "patterns_left_out": len(patterns) - len(shown)}, sys.stdout)


if __name__ == "__main__":
    main()
