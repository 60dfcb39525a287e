"""Installs Python packages in the working folder. It runs in a sandbox: see ../install.h."""
import glob
import importlib.metadata
import json
import os
import subprocess
import sys
import urllib.parse

order = json.load(sys.stdin)


def run(*words, **variables):
    environment = {**os.environ, **variables}
    if subprocess.run(words, stdout=sys.stderr, env=environment).returncode != 0:
        sys.exit(f"{'uv' if order['uv'] else 'pip'} failed")


def has_own_pip():
    """Whether this Python has a pip that can install elsewhere, which spares making another."""
    return any(int(pip.version.split(".")[0]) >= 23
               for pip in importlib.metadata.distributions(name="pip"))


def prepare():
    if order["uv"]:
        run(order["uv"], "venv", "--quiet", "--no-config", "--python", sys.executable, os.getcwd())
    else:
        run(sys.executable, "-m", "venv", *["--without-pip"] * has_own_pip(), os.getcwd())
    return {}


def index_url():
    url = urllib.parse.urlsplit(order["registry"])
    secret = os.environ.get("REGISTRY_SECRET")
    credentials = f"{order['user']}:{secret}" if order["user"] else secret
    return url._replace(netloc=f"{credentials}@{url.netloc}" if secret else url.netloc)


def install():
    python, index = os.path.abspath("bin/python"), index_url()
    if order["uv"]:
        run(order["uv"], "pip", "install", "--quiet", "--no-config", "--compile-bytecode",
            "--link-mode=copy", "--python", python, "--", *order["wanted"],
            UV_SYSTEM_CERTS="1", UV_NATIVE_TLS="1", UV_INDEX_URL=index.geturl())
    else:
        plain = ["--trusted-host", index.hostname] if index.scheme == "http" else []
        pip = [sys.executable, "-Im", "pip", "--python", python]
        pip = pip if has_own_pip() else [python, "-Im", "pip"]
        run(*pip, "install", "--quiet", "--no-input", "--retries=1", *plain,
            "--disable-pip-version-check", "--", *order["wanted"], PIP_INDEX_URL=index.geturl())


def own_program(package):
    programs = [point.name for point in package.entry_points if point.group == "console_scripts"]
    return programs[0] if len(programs) == 1 else order["name"]


def finish():
    install()
    libraries = glob.glob("lib/*/site-packages")
    package = next(iter(importlib.metadata.distributions(name=order["name"], path=libraries)))
    program = f"bin/{order['program'] or own_program(package)}"
    if not os.path.isfile(program):
        sys.exit(f"it has no {program}; choose a program with uvx --from PACKAGE PROGRAM")
    with open(program, "rb") as file:
        start = file.read(512)
    is_script = start.startswith(b"#!") and b"python" in start
    return {"version": package.version, "program": program, "is_script": is_script}


print(json.dumps({"prepare": prepare, "finish": finish}[sys.argv[1]]()))
