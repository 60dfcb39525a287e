"""Runs in the guest, as root. Each check builds on those before it."""

import sys
import traceback

import on_call
import package
import service
from machine import run

CHECKS = [*package.FIRST, *service.CHECKS, *on_call.CHECKS, *package.LAST]


def main() -> int:
    print(run("systemctl --version | head -1; uname -r"))
    failures = 0
    for check in CHECKS:
        name = check.__name__.replace("_", " ")
        try:
            check()
            print("ok    ", name)
        except Exception:
            failures += 1
            print("FAILED", name)
            print(traceback.format_exc(limit=-3))
            print(run("journalctl --no-pager --output=cat --lines=4 | cut -c1-800"))
    print(f"{failures} checks failed" if failures else f"All {len(CHECKS)} checks passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
