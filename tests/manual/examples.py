"""Fails if `toolgated --check-config` refuses a YAML example of the manual.

Usage: examples.py TOOLGATED EMPTY_FOLDER

Each example gets a site of its own, with stand-ins for the variables, files, groups and skills
that it names. A fragment is first put in the least that makes it a whole file.
"""
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import indent
from typing import Iterator

from pages import CHECKOUT, Block, blocks

GATEWAY, TOOL, POLICY = "config/gateway.yaml", "tools/example.yaml", "policies/example.yaml"
COMMAND = "name: example\nendpoint: {command: cat}\n"
SERVER = "name: example\ntype: mcp\nendpoint: https://example.com/mcp\n"
SERVICE = "name: example\ntype: openapi\nspec: ./users-api.yaml\nendpoint: https://example.com\n"
OAUTH = "auth:\n  mode: oauth2\n  oauth2:\n    issuer: https://example.com\n    audience: a\n"

# By an example's first key: its file, and what goes before it there.
SURROUNDINGS = {
    "name": (TOOL, ""),
    "adds_labels guardrails parameters result_processor sandbox x-text": (TOOL, COMMAND),
    "pre_exec_hook": (TOOL, COMMAND + "guardrails:\n"),
    "command": (TOOL, "name: example\ntype: mcp\n"),
    "mask overrides tools_mapping": (TOOL, SERVER),
    "credentials": (TOOL, SERVICE),
    "cwd env extends network": (POLICY, ""),
    "introspection scope_map": (GATEWAY, OAUTH),
    "ci-bot": ("config/callers.yaml", ""),
}
NOT_OURS = {None, "scrape_configs"}  # only a comment, and Prometheus's

# What gateway.yaml has unless the example sets that key.
SETTINGS = {
    "auth": OAUTH,
    "groups": "groups:\n" + "".join(
        f"  {name}: {{scopes: ['*']}}\n" for name in "interns leads operators readers staff".split()
    ),
    "models": "models: {'claude-*': claude/claude-*}\n",
    "providers": "providers:\n" + "".join(
        f"  {name}: {{base_url: 'https://example.com/v1'}}\n"
        for name in "claude gpu1 gpu2 local openai".split()
    ),
}
DOCUMENT = """\
openapi: 3.0.0
info: {title: Sample, version: "1"}
components:
  securitySchemes:
    app_id: {type: apiKey, in: header, name: X-App}
    admin: {type: http, scheme: basic}
paths:
  /a:
    get: {operationId: getUser, responses: {}}
    put: {operationId: postAlerts, tags: [admin], responses: {}}
    post: {operationId: postSilences, responses: {}}
"""
SECRET = "5a" * 32
# By what comes before a file's path.
STAND_INS = {
    "${file:": "secret", "password_file: ": "secret", "key_file: ": "secret",
    "ca_file: ": "cert", "client_ca: ": "cert", "cert: ": "cert", " key: ": "key",
}


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    path.chmod(0o700)


def make_stand_ins(folder: Path) -> None:
    write(folder / "secret", SECRET)
    request = "openssl req -x509 -noenc -newkey ed25519 -subj /CN=example -keyout key -out cert"
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)


def with_stand_ins(text: str, folder: Path) -> str:
    def stand_in(found: re.Match[str]) -> str:
        return f"{found[1]}{folder / STAND_INS[found[1]]}"

    return re.sub(f"({'|'.join(map(re.escape, STAND_INS))})[\\w./-]+", stand_in, text)


def furnish(site: Path, text: str) -> None:
    write(site / GATEWAY, "".join(SETTINGS.values()))
    write(site / "policies/docs.yaml", "{}")
    (site / "tools").mkdir()
    for spec in re.findall(r"^spec: (\S+)", text, re.M):
        write(site / "tools" / spec, DOCUMENT)
    if "hooks/" in text:
        shutil.copytree(CHECKOUT / "hooks", site / "hooks")
    if text.startswith("skills:"):
        for name in ("log-triage", "release-notes"):
            write(site / f"tools/skills/{name}/SKILL.md", "---\ndescription: A sample.\n---\n")
    if "ci-bot:" in text:
        write(site / TOOL, SERVER + "credentials: {type: bearer, callers: ../config/callers.yaml}")


def as_a_file(key: str, text: str) -> tuple[str, str]:
    for keys, (path, before) in SURROUNDINGS.items():
        if key in keys.split():
            depth = {"pre_exec_hook": 2, "introspection": 4, "scope_map": 4}.get(key, 0)
            text = before + indent(text, " " * depth)
            break
    else:
        path = GATEWAY
    if key == "skills" and "drivers:" not in text:
        text += "  drivers: {codex: {command: cat}}\n"
    if path == GATEWAY:
        given = re.findall(r"^(\w+):", text, re.M) + ["models"] * (key == "providers")
        text += "".join(setting for name, setting in SETTINGS.items() if name not in given)
    return path, text


def cases(block: Block) -> Iterator[tuple[str, str, bool]]:
    """Each is a path, a text, and whether it is shown as sound."""
    keys = re.findall(r"^([\w-]+):", block.text, re.M)
    if keys[:2] == ["command", "command"]:
        for line in block.text.splitlines():
            yield TOOL, (
                f"name: example\nendpoint:\n  {line}\nparameters:\n  required: [file, word]\n"
                "  properties: {file: {type: string}, word: {type: string}}\n"
            ), not line.endswith("# refused")
    elif (keys[0] if keys else None) not in NOT_OURS:
        yield *as_a_file(keys[0], block.text), True


def faults(toolgated: str, folder: Path) -> Iterator[str]:
    make_stand_ins(folder)
    examples = [(b, *case) for b in blocks() if b.language == "yaml" for case in cases(b)]
    for number, (block, path, text, is_sound) in enumerate(examples):
        site = folder / str(number)
        furnish(site, text)
        write(site / path, with_stand_ins(text, folder))
        variables = dict.fromkeys(re.findall(r"\$\{([A-Z_]+)\}", text), SECRET)
        run = subprocess.run([toolgated, "--config", site / GATEWAY, "--check-config"],
                             env={**variables, **os.environ}, capture_output=True, text=True)
        if run.returncode != (0 if is_sound else 1):
            yield f"{block.place}: exit status {run.returncode}\n{run.stderr}"
    print(len(examples))


sys.exit("\n".join(faults(sys.argv[1], Path(sys.argv[2]))) or None)
