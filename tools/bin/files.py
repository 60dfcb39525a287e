"""The program behind file_search, file_read, file_list and disk_usage.

The gateway has checked the arguments against the tool's schema and filled in their defaults. They
arrive as JSON on standard input, and the result leaves as JSON on standard output. The last line on
standard error is what a caller is told of a failure.
"""

import io
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from itertools import islice

# The policy chooses these. The sandbox shows the system's files too, but they are not on offer.
FOLDERS = [os.path.realpath(folder)
           for folder in [".", *os.environ.get("MORE_FOLDERS", "").split(":")] if folder]
BLOCK_CHARACTERS = 1 << 20
EXCERPT_CHARACTERS = 300
PAGE_JSON_BYTES = 48_000  # leaves a page within the gateway's default max_result_bytes

Record = dict[str, object]


def resolve(path: str) -> str:
    real = os.path.realpath(path)
    if not any(os.path.commonpath([folder, real]) == folder for folder in FOLDERS):
        raise ValueError(f"{path} is outside the shared folders: {', '.join(FOLDERS)}")
    os.stat(real)
    return real


def shown(path: str) -> str:
    """JSON cannot carry a name that is not UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted(entries, key=lambda entry: entry.name)


def walk(folder: str) -> Iterator[os.DirEntry[str]]:
    """Everything beneath `folder`. Follows no link, and passes over subfolders it may not read."""
    waiting = entries_of(folder)[::-1]
    while waiting:
        entry = waiting.pop()
        yield entry
        if entry.is_dir(follow_symlinks=False) and os.access(entry.path, os.R_OK | os.X_OK):
            waiting += entries_of(entry.path)[::-1]


def open_text(path: str) -> io.TextIOWrapper:
    if not os.path.isfile(path):
        raise ValueError(f"{path} is not a file; file_list shows what a folder holds")
    file = open(path, "rb")
    if b"\0" in file.peek():
        file.close()
        raise ValueError(f"{path} is not a text file")
    return io.TextIOWrapper(file, encoding="utf-8", errors="replace", newline="\n")


def excerpt(line: str, keyword: str) -> str:
    line = line.strip()
    start = min(line.lower().find(keyword) - EXCERPT_CHARACTERS // 3,
                len(line) - EXCERPT_CHARACTERS)
    return line[max(start, 0):][:EXCERPT_CHARACTERS]


def matches_in(path: str, keyword: str) -> Iterator[Record]:
    try:
        file = open_text(path)
    except (OSError, ValueError):
        return
    with file:
        first_line = 1
        while block := file.read(BLOCK_CHARACTERS) + file.readline(BLOCK_CHARACTERS):
            lines = block.split("\n") if keyword in block.lower() else []
            for number, line in enumerate(lines, first_line):
                if keyword in line.lower():
                    yield {"path": shown(path), "line": number, "text": excerpt(line, keyword)}
            first_line += block.count("\n")


def files_under(path: str) -> Iterator[str]:
    if os.path.isdir(path):
        yield from (entry.path for entry in walk(path) if entry.is_file(follow_symlinks=False))
    else:
        yield path


def search(keyword: str, max_results: float, path: str | None = None) -> list[Record]:
    matches = (match
               for start in ([resolve(path)] if path else FOLDERS)
               for file in files_under(start)
               for match in matches_in(file, keyword.lower()))
    return list(islice(matches, int(max_results)))


def read(path: str, start_line: float, max_lines: float) -> Record:
    path, first = resolve(path), int(start_line)
    lines: list[str] = []
    size, next_line = 0, None
    with open_text(path) as file:
        for line in islice(file, first - 1, None):
            size += len(json.dumps(line, ensure_ascii=False).encode())
            if len(lines) == max_lines or (lines and size > PAGE_JSON_BYTES):
                next_line = first + len(lines)
                break
            lines.append(line)
    return {"path": shown(path), "start_line": first, "lines": len(lines), "next_line": next_line,
            "text": "".join(lines)}


def describe(entry: os.DirEntry[str]) -> Record:
    status = entry.stat(follow_symlinks=False)
    kind = ("link" if entry.is_symlink() else "folder" if entry.is_dir() else
            "file" if entry.is_file() else "other")
    return {"path": shown(entry.path), "type": kind, "bytes": status.st_size,
            "modified": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(status.st_mtime))}


def list_entries(pattern: str, recursive: bool, offset: float, max_results: float,
                 path: str | None = None) -> Record:
    found = [entry
             for folder in ([resolve(path)] if path else FOLDERS)
             for entry in (walk(folder) if recursive else entries_of(folder))
             if fnmatchcase(entry.name, pattern)]
    page = found[int(offset):][:int(max_results)]
    return {"total": len(found), "entries": [describe(entry) for entry in page]}


def space_taken(top: os.DirEntry[str], counted: set[tuple[int, int]]) -> int:
    """As du counts it: whole blocks, and a file with several names only once."""
    can_enter = top.is_dir(follow_symlinks=False) and os.access(top.path, os.R_OK | os.X_OK)
    total = 0
    for entry in [top, *(walk(top.path) if can_enter else [])]:
        status = entry.stat(follow_symlinks=False)
        if (status.st_dev, status.st_ino) not in counted:
            counted.add((status.st_dev, status.st_ino))
            total += status.st_blocks * 512
    return total


def usage(max_results: float, path: str = FOLDERS[0]) -> Record:
    path = resolve(path)
    counted: set[tuple[int, int]] = set()
    sizes = {entry.path: space_taken(entry, counted) for entry in entries_of(path)}
    largest = sorted(sizes, key=lambda name: -sizes[name])[:int(max_results)]
    disk = os.statvfs(path)
    return {"path": shown(path), "bytes": sum(sizes.values()),
            "file_system": {"bytes": disk.f_blocks * disk.f_frsize,
                            "free_bytes": disk.f_bavail * disk.f_frsize},
            "largest": [{"path": shown(name), "bytes": sizes[name]} for name in largest]}


COMMANDS: dict[str, Callable[..., object]] = {
    "search": search, "read": read, "list": list_entries, "usage": usage,
}

if __name__ == "__main__":
    try:
        print(json.dumps(COMMANDS[sys.argv[1]](**json.load(sys.stdin)), ensure_ascii=False))
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
    except ValueError as error:
        sys.exit(str(error))
