#!/usr/bin/env python3
"""A local command: its arguments come on standard input, and it prints its result."""
import json
import sys

ROOMS = [("Birch", 4, []), ("Aspen", 6, ["14:00"]), ("Cedar", 8, ["09:00"])]

asked = json.load(sys.stdin)
print(json.dumps([{"room": room, "seats": seats} for room, seats, taken in ROOMS
                  if seats >= asked["people"] and asked["at"] not in taken]))
