#!/usr/bin/env python3
"""The least MCP server that could stand for a team's chat."""
import json
import sys
from typing import Any

POST = {"name": "post", "description": "Tell the group something, in its chat.",
        "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}},
                        "required": ["text"]}}


def answer(method: str, params: Any) -> dict[str, Any]:
    if method == "initialize":
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}},
                           "serverInfo": {"name": "chat", "version": "1"}}}
    if method == "tools/list":
        return {"result": {"tools": [POST]}}
    if method == "tools/call":
        text = f"posted: {params['arguments']['text']}"
        return {"result": {"content": [{"type": "text", "text": text}]}}
    if method == "ping":
        return {"result": {}}
    return {"error": {"code": -32601, "message": "no such method"}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = answer(request["method"], request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
