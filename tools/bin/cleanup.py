"""The program behind batch_delete and log_cleanup.

It simply deletes. The dry run, the approval and the undo are the gateway's work. Arguments arrive
as JSON on standard input, checked and with their defaults filled in.
"""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable
from fnmatch import fnmatchcase

FOLDER = os.getcwd()  # the policy chooses it
LOG_NAMES = ["*.log", "*.log.[0-9]*", "*.log-[0-9]*", "*.log.gz"]


def resolve(path: str) -> str:
    """Follows every link but the last, so that a link is deleted and not what it leads to."""
    parent, name = os.path.split(path.rstrip("/"))
    real = os.path.join(os.path.realpath(parent), name)
    if name in ("", ".", "..") or not real.startswith(FOLDER + "/"):
        raise ValueError(f"{path} does not name something inside {FOLDER}")
    os.lstat(real)
    return real


def is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def batch_delete(paths: list[str], recursive: bool) -> list[str]:
    targets = sorted({resolve(path) for path in paths})
    for target in targets:
        if is_folder(target) and not recursive:
            raise ValueError(f"{target} is a folder; set recursive to delete it and all in it")
    for target in reversed(targets):  # what is in a folder goes before the folder
        if is_folder(target):
            shutil.rmtree(target)
        else:
            os.unlink(target)
    return targets


def log_cleanup(older_than_days: float) -> list[str]:
    cutoff = time.time() - older_than_days * 86400
    logs = sorted(os.path.join(folder, name) for folder, _, names in os.walk(FOLDER)
                  for name in names if any(fnmatchcase(name, log) for log in LOG_NAMES))
    old = [log for log in logs if not os.path.islink(log) and os.lstat(log).st_mtime < cutoff]
    for log in old:
        os.unlink(log)
    return old


def main() -> None:
    tools: dict[str, Callable[..., list[str]]] = {"paths": batch_delete, "logs": log_cleanup}
    try:
        deleted = tools[sys.argv[1]](**json.load(sys.stdin))
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    # JSON cannot carry a name that is not UTF-8.
    shown = [os.fsencode(path).decode(errors="replace") for path in deleted]
    json.dump({"count": len(shown), "deleted": shown}, sys.stdout)


if __name__ == "__main__":
    main()
