#!/usr/bin/env python3
"""Holds calls back while a file exists, on some days, or between some hours."""

import argparse
import json
import os
from datetime import datetime, time, timezone
from zoneinfo import ZoneInfo

DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


def hours(text: str) -> tuple[time, time]:
    start, end = text.split("-")
    return time.fromisoformat(start), time.fromisoformat(end)


def is_between(now: time, start: time, end: time) -> bool:
    return start <= now < end if start < end else now >= start or now < end


def notice_in(path: str) -> str | None:
    # A folder that the sandbox does not show would look like one with no freeze in it.
    folder, name = os.path.split(os.path.abspath(path))
    if name not in os.listdir(folder):
        return None
    if not os.access(path, os.R_OK):  # made under a strict umask
        return "until further notice"
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.readline(500).strip() or "until further notice"


def why_frozen(options: argparse.Namespace) -> str | None:
    now = datetime.now(options.zone)
    if DAYS[now.weekday()] in options.days:
        return f"all of {now:%A}, {now:%Z}"
    for start, end in options.hours:
        if is_between(now.time(), start, end):
            return f"from {start:%H:%M} to {end:%H:%M} {now:%Z}"
    return notice_in(options.file) if options.file else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", help="its first line is the reason")
    parser.add_argument("--days", nargs="+", choices=DAYS, default=[])
    parser.add_argument("--hours", nargs="+", type=hours, default=[], help="such as 18:00-08:00")
    parser.add_argument("--zone", type=ZoneInfo, default=timezone.utc, help="such as Asia/Tokyo")
    parser.add_argument("--then", choices=["deny", "ask"], default="deny")
    options = parser.parse_args()
    if not (options.file or options.days or options.hours):
        parser.error("give --file, --days or --hours")
    if why := why_frozen(options):
        print(json.dumps({"decision": options.then, "reason": f"changes are frozen: {why}"}))


if __name__ == "__main__":
    main()
