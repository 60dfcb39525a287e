#!/usr/bin/env python3
"""Denies a call that names a protected path, or whose preview changes one.

A pattern without a slash, such as '*.key' or .git, protects that name wherever it is. An absolute
one, such as /srv/data/ledger, protects that place. Either protects all that lies beneath.
"""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase


def pattern(text: str) -> str:
    if "/" in text and not text.startswith("/"):
        raise ValueError(text)
    return os.path.normpath(text)


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def steps(path: str) -> list[str]:
    return [step for step in os.path.normpath(path).split("/") if step]


def touches(path: str, protected: str, counts_parents: bool) -> bool:
    if not protected.startswith("/"):
        return any(fnmatchcase(step, protected) for step in steps(path))
    return (path.startswith("/") and all(map(fnmatchcase, steps(path), steps(protected)))
            and (counts_parents or len(steps(path)) >= len(steps(protected))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="+", type=pattern)
    parser.add_argument("--argument", action="append", help="holds paths; by default all do")
    parser.add_argument("--cwd", default="", help="where the tool's relative paths start")
    options = parser.parse_args()
    call = json.load(sys.stdin)

    arguments = [value for name, value in call["arguments"].items()
                 if not options.argument or name in options.argument]
    paths = [os.path.join(options.cwd, text) for text in strings_in(arguments)]
    changes = (call["preview"] or {}).get("changes")
    paths += [change["path"] for change in changes or []]
    # With no list of changes to come, a call that names a folder may reach all that is in it.
    is_blind = call["phase"] == "execute" and changes is None
    for path in paths:
        for protected in options.patterns:
            if touches(path, protected, is_blind):
                reason = f"{protected} is protected, and this call touches {path}"
                print(json.dumps({"decision": "deny", "reason": reason}))
                return


if __name__ == "__main__":
    main()
