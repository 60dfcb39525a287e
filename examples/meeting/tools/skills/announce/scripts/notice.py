"""notice.py ROOM TIME: a meeting's notice."""
import sys

print(f"[meeting] {sys.argv[2]} in {sys.argv[1]}")
