#!/usr/bin/python3
"""An MCP server whose one tool counts its calls, in its home."""

import json
import sys
from pathlib import Path
from typing import Any


def count() -> dict[str, Any]:
    with (Path.home() / "calls").open("a") as calls:
        calls.write(".")
        return {"content": [{"type": "text", "text": str(calls.tell())}]}


METHODS = {
    "initialize": lambda: {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                           "serverInfo": {"name": "counter", "version": "1"}},
    "tools/list": lambda: {"tools": [{"name": "next", "inputSchema": {"type": "object"},
                                      "annotations": {"destructiveHint": False}}]},
    "tools/call": count,
    "ping": dict,
}

for request in map(json.loads, sys.stdin):
    method = METHODS.get(request["method"])
    answer = {"result": method()} if method else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
