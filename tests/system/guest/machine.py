"""The guest, as its operator and an agent meet it."""

import json
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

SYSTEM_KEY = Path("/var/lib/toolgate/agent.key")


def run(script: str, status: int | None = 0) -> str:
    """Returns all that it printed. None accepts any status."""
    done = subprocess.run(["sh", "-ec", script], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=300, check=False)
    assert status in (None, done.returncode), f"{script}: status {done.returncode}: {done.stdout}"
    return done.stdout.strip()


def expect(part: str, whole: object) -> None:
    assert part in str(whole), f"no {part!r} in: {whole}"


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


def show(name: str, unit: str = "toolgate") -> str:
    return run(f"systemctl show --value --property={name} {unit}")


def restart() -> None:
    run("systemctl daemon-reload; systemctl reset-failed; systemctl restart toolgate")


def drop_in(text: str) -> None:
    folder = Path("/etc/systemd/system/toolgate.service.d")
    folder.mkdir(exist_ok=True)
    (folder / "override.conf").write_text(f"[Service]\n{text}\n")
    restart()


def allow_for_emulation(site: str) -> None:
    run(f"cd {site}; sed -i 's/^guardrails:/&\\n  timeout_ms: 120000/' tools/*.yaml\n"
        "sed -i 's/# default_timeout_ms.*/default_timeout_ms: 120000/' gateway.yaml")


def declare(name: str, script: str, more: str = "", site: str = "/etc/toolgate") -> None:
    command = json.dumps(["sh", "-ec", script])
    Path(f"{site}/tools/{name}.yaml").write_text(
        f"name: {name}\ndescription: For a test.\ntimeout_ms: 120000\n"
        f"endpoint: {{command: {command}}}\n{more}\n")


def call(tool: str, arguments: dict[str, Any] | None = None, port: int = 9100,
         key: Path = SYSTEM_KEY, dry_run: bool = False) -> dict[str, Any]:
    """Returns the result, or the error."""
    params = {"tool": tool, "arguments": arguments or {}, "dry_run": dry_run}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "call_tool", "params": params})
    request = urllib.request.Request(f"http://127.0.0.1:{port}/rpc", body.encode(), {
        "Authorization": f"Bearer {key.read_text().strip()}", "Content-Type": "application/json"})
    try:
        reply = json.load(urllib.request.urlopen(request, timeout=200))
    except urllib.error.HTTPError as refusal:
        reply = json.load(refusal)
    return dict(reply.get("result") or reply["error"])


def data_of(reply: dict[str, Any]) -> Any:
    assert reply.get("status") == "success", reply
    return reply["data"]


def approve(reply: dict[str, Any]) -> str:
    """Returns what the approver saw."""
    assert reply.get("status") == "approval_required", reply
    return run(f"toolgate approval show {reply['approval_id']}; "
               f"toolgate approval approve {reply['approval_id']}")
