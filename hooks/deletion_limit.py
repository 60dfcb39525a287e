#!/usr/bin/env python3
"""Limits how much one call may delete.

It counts the deletions in the preview. Before there is one, it counts the items of --argument.
"""

import argparse
import json
import sys


def answer(decision: str, reason: str) -> None:
    print(json.dumps({"decision": decision, "reason": reason}))


def judge(options: argparse.Namespace, files: int, size: int) -> None:
    for amount, limit, unit in (files, options.files, "files"), (size, options.bytes, "bytes"):
        if limit is not None and amount > limit:
            answer(options.then, f"it would delete {amount} {unit}, and the limit is {limit}")
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, help="the most files, links and folders")
    parser.add_argument("--bytes", type=int, help="the most bytes in them")
    parser.add_argument("--argument", help="a list with an item for each thing to delete")
    parser.add_argument("--then", choices=["deny", "ask"], default="deny")
    options = parser.parse_args()
    if options.files is None and options.bytes is None:
        parser.error("give --files or --bytes")
    call = json.load(sys.stdin)
    preview = call["preview"]

    if preview and preview["changes"] is not None:
        deleted = [change for change in preview["changes"] if change["kind"] == "delete"]
        judge(options, len(deleted), sum(change.get("old_size", 0) for change in deleted))
    elif options.argument and (call["phase"] == "preview" or options.bytes is None):
        judge(options, len(call["arguments"][options.argument]), 0)
    elif preview:
        answer(options.then, "its effects are not predicted, so its deletions cannot be counted")
    elif call["phase"] == "execute":
        answer("ask", "its deletions can be counted only in a preview")


if __name__ == "__main__":
    main()
