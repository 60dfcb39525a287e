#!/usr/bin/env python3
"""Asks several hooks in turn, and gives the strictest verdict.

Usage: all_of.py HOOK [WORD...] + HOOK [WORD...]
"""

import json
import subprocess
import sys
from itertools import groupby

BY_STRICTNESS = ["allow", "approve", "ask", "deny"]


def strictness(output: bytes) -> int:
    """Raises an error for what is no verdict, and so denies."""
    if not output.strip():
        return 0
    members = json.loads(output, object_pairs_hook=tuple)
    verdict = dict(members)
    if (not isinstance(members, tuple) or len(verdict) < len(members)
            or verdict.keys() - {"decision", "reason"}
            or not isinstance(verdict.get("reason", ""), str)):
        raise ValueError("a hook's output is not a verdict")
    return BY_STRICTNESS.index(verdict["decision"])


def main() -> None:
    hooks = [list(words) for is_plus, words in groupby(sys.argv[1:], "+".__eq__) if not is_plus]
    if not hooks:
        sys.exit(__doc__)
    call = sys.stdin.buffer.read()
    strictest = b""
    for hook in hooks:
        output = subprocess.run(hook, input=call, stdout=subprocess.PIPE, check=True).stdout
        strictest = max(strictest, output, key=strictness)
        if BY_STRICTNESS[strictness(strictest)] == "deny":
            break
    sys.stdout.buffer.write(strictest)


if __name__ == "__main__":
    main()
