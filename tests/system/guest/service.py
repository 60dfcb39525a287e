"""The gateway under its units, with all their hardening."""

import json
import re
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from machine import (allow_for_emulation, approve, call, data_of, declare, drop_in, eventually,
                     expect, restart, run, show)

WORST_EXPOSURE = 5.0
RELOAD = "systemctl reload toolgate"
HOG = "python3 -c 'b\"x\" * 300000000'"


@contextmanager
def knocking() -> Iterator[None]:
    """Calls without a pause meanwhile, each time on a new connection. Every call must succeed."""
    is_done = threading.Event()

    def knock() -> int:
        count = 0
        while not is_done.wait(0.03):
            count += data_of(call("echo", {"n": 1}))["n"]
        return count

    with ThreadPoolExecutor() as pool:
        knocks = pool.submit(knock)
        try:
            yield
        finally:
            is_done.set()
        assert knocks.result() > 0


def a_call_is_sandboxed() -> None:
    declare("look", "id -u; grep CapEff /proc/self/status; ls /etc/toolgate /var/lib 2>&1 || true")
    run(RELOAD)
    uid, capabilities, *paths = data_of(call("look")).splitlines()
    assert int(uid) > 65535 and capabilities.endswith("0" * 16), (uid, capabilities)
    assert len(paths) == 2 and all("No such file" in line for line in paths), paths
    expect("cgroup v2", run("toolgate status"))


def a_dry_run_changes_nothing_and_an_approval_applies_it() -> None:
    old = Path("/etc/toolgate/practice/logs/app.log.2")
    expect(str(old), call("log_cleanup", dry_run=True)["preview"]["changes"])
    request = call("log_cleanup")
    expect("-ERROR disk nearly full", approve(request))
    assert old.exists()
    assert data_of(call("log_cleanup"))["count"] == 2 and not old.exists()
    run(f"toolgate approval undo {request['approval_id']}")
    assert old.exists()


def a_memory_limit_kills_only_its_tool() -> None:
    run("mkdir /srv/flags")
    declare("hog", HOG, "sandbox: {limits: {memory: 64MiB}}")
    declare("patient", "touch started; until [ -e go ]; do sleep 0.2; done; rm go started; echo 1",
            "sandbox: {write: /srv/flags, cwd: /srv/flags}")
    run(RELOAD)
    processes = show("MainPID"), run("pgrep -P $(systemctl show -P MainPID toolgate)")
    with ThreadPoolExecutor() as pool:
        neighbour = pool.submit(call, "patient")
        eventually(Path("/srv/flags/started").exists)
        killed = call("hog")
        run("touch /srv/flags/go")
        assert data_of(neighbour.result()) == 1
    expect("memory", killed["message"])
    run("dmesg | grep 'Memory cgroup out of memory.*python3'")
    assert show("MainPID") == processes[0] and show("ActiveState") == "active"
    assert all(Path("/proc", pid).exists() for pid in processes[1].split())


def a_reload_serves_new_tools_or_fails_and_keeps_the_old() -> None:
    pid = show("MainPID")
    declare("fresh", "echo 7")
    run(RELOAD)
    assert data_of(call("fresh")) == 7
    declare("fresh", "echo 8", "timeuot: 1")
    run(RELOAD, 1)
    assert data_of(call("fresh")) == 7
    expect("the last reload failed", show("StatusText"))
    declare("fresh", "echo 9")
    run("systemctl kill --kill-who=main --signal=HUP toolgate")
    eventually(lambda: show("StatusText") == "serving at http://127.0.0.1:9100")
    assert data_of(call("fresh")) == 9 and show("MainPID") == pid


def a_restart_finishes_open_calls_and_refuses_no_connection() -> None:
    pid = show("MainPID")
    with knocking(), ThreadPoolExecutor() as pool:
        open_call = pool.submit(call, "patient")
        eventually(Path("/srv/flags/started").exists)
        restarting = pool.submit(restart)
        eventually(lambda: show("ActiveState") == "deactivating")
        run("touch /srv/flags/go")
        assert data_of(open_call.result()) == 1
        restarting.result()
        restart()
    assert show("MainPID") != pid
    expect("cgroup v2", run("toolgate status"))


def a_restart_follows_a_new_address() -> None:
    for setting in "TOOLGATE_HOST=0.0.0.0", "TOOLGATE_PORT=9200":
        drop_in(f"Environment={setting}")
    data_of(call("echo", port=9200))
    run("! grep -E ':238[CD] 0{8}:0000 0A' /proc/net/tcp")
    eventually(lambda: show("NFileDescriptorStore") == "2")
    drop_in("")


def the_watchdog_replaces_a_stuck_gateway() -> None:
    drop_in("WatchdogSec=12\nWatchdogSignal=SIGKILL")
    pid, fed = show("MainPID"), set()
    eventually(lambda: fed.add(show("WatchdogTimestampMonotonic")) or len(fed) > 4)
    assert show("MainPID") == pid
    run(f"kill -STOP {pid}")
    eventually(lambda: show("MainPID") not in (pid, "0"))
    data_of(call("echo"))
    expect("cgroup v2", run("toolgate status"))
    drop_in("")


def a_credential_reaches_only_its_tool_and_is_masked() -> None:
    folder = "/run/credentials/toolgate.service"
    run("echo plain-secret >/etc/toolgate/credentials/plain; mkdir -p /etc/credstore.encrypted\n"
        "echo sealed-secret | systemd-creds encrypt - /etc/credstore.encrypted/sealed")
    declare("told", 'echo "$A $B"; echo "$A $B" | tr a-z A-Z', "sandbox:\n  env:\n"
            f"    A: ${{file:{folder}/toolgate_plain}}\n"
            "    B: ${file:${CREDENTIALS_DIRECTORY}/sealed}")
    declare("nosy", f"ls -A {folder}", "sandbox: {read: /run/credentials}")
    drop_in("LoadCredentialEncrypted=sealed")
    assert data_of(call("told")) == "*** ***\nPLAIN-SECRET SEALED-SECRET\n"
    assert "sealed" not in json.dumps(call("nosy"))
    run("rm /etc/toolgate/tools/told.yaml /etc/toolgate/tools/nosy.yaml")
    drop_in("")


def a_write_path_that_the_unit_closes_is_named_with_its_cure() -> None:
    run("mkdir /opt/out")
    declare("writer", "echo 1 >/opt/out/file", "sandbox: {write: /opt/out}")
    expect("ReadWritePaths", run("toolgate reload"))
    expect("Read-only file system", call("writer"))
    drop_in("ReadWritePaths=/opt/out")
    data_of(call("writer"))
    assert run("stat -c %a /opt/out/file") == "644"


def the_socket_unit_starts_it_and_outlasts_it() -> None:
    run("systemctl stop toolgate; systemctl reset-failed; systemctl start toolgate.socket")
    data_of(call("echo"))
    expect("127.0.0.1:9101", run("toolgate status"))
    with knocking():
        restart()
        restart()
    assert show("NFileDescriptorStore") == "0"
    run("systemctl stop toolgate.socket toolgate; systemctl start toolgate")


def the_user_unit_sandboxes_and_limits_without_root() -> None:
    site = "/home/oncall/.config/toolgate"
    key = Path("/home/oncall/.local/state/toolgate/agent.key")
    as_oncall = "runuser -u oncall -- env XDG_RUNTIME_DIR=/run/user/2000"
    run("useradd --create-home --uid 2000 oncall; loginctl enable-linger oncall\n"
        f"systemctl start user@2000; {as_oncall} toolgate init {site}\n"
        f"sed -i 's/^port: .*/port: 9300/' {site}/gateway.yaml")
    allow_for_emulation(site)
    declare("hog", HOG, "sandbox: {limits: {memory: 64MiB}}", site)
    run(f"{as_oncall} systemctl --user enable --now toolgate")
    run(f"{as_oncall} systemctl --user reload toolgate")
    expect("memory", call("hog", port=9300, key=key)["message"])
    expect("cgroup v2", run(f"{as_oncall} toolgate status"))
    expect("app.log.2", call("log_cleanup", port=9300, key=key, dry_run=True)["preview"])
    run(f"{as_oncall} systemctl --user disable --now toolgate")


def a_failure_is_explained_and_a_policy_learned() -> None:
    declare("lost", "cat /etc/hostname")
    run(RELOAD)
    expect("read: [/etc/hostname]", run("toolgate tool test lost", 1))
    expect("/etc/hostname", run("toolgate policy learn lost"))


def an_mcp_server_keeps_its_home_through_a_restart() -> None:
    run("install -D /root/counter.py /opt/counter/counter.py")
    Path("/etc/toolgate/tools/counter.yaml").write_text(
        "{name: counter, type: mcp, command: /opt/counter/counter.py}")
    run(RELOAD)
    eventually(lambda: "counter.next" in run("toolgate tool list"))
    assert data_of(call("counter.next")) == "1"
    restart()
    eventually(lambda: call("counter.next").get("data") == "2")


def the_exposure_is_no_worse() -> None:
    verdict = run("systemd-analyze security toolgate | tail -1")
    print("      ", verdict.encode("ascii", "ignore").decode().strip("-> "))
    assert float(re.findall(r"\d+\.\d", verdict)[0]) <= WORST_EXPOSURE


CHECKS = [
    a_call_is_sandboxed,
    a_dry_run_changes_nothing_and_an_approval_applies_it,
    a_memory_limit_kills_only_its_tool,
    a_reload_serves_new_tools_or_fails_and_keeps_the_old,
    a_restart_finishes_open_calls_and_refuses_no_connection,
    a_restart_follows_a_new_address,
    the_watchdog_replaces_a_stuck_gateway,
    a_credential_reaches_only_its_tool_and_is_masked,
    a_write_path_that_the_unit_closes_is_named_with_its_cure,
    the_socket_unit_starts_it_and_outlasts_it,
    the_user_unit_sandboxes_and_limits_without_root,
    a_failure_is_explained_and_a_policy_learned,
    an_mcp_server_keeps_its_home_through_a_restart,
    the_exposure_is_no_worse,
]
