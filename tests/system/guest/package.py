"""Installing, upgrading and removing the package."""

from pathlib import Path

from machine import allow_for_emulation, call, data_of, expect, run, show
from service import knocking

SUMS = "find /etc/toolgate /var/lib/toolgate/*.key -type f | sort | xargs sha256sum"


def installing_starts_the_service() -> None:
    run("dpkg --install toolgate.deb")
    assert run("systemctl is-enabled toolgate; systemctl is-active toolgate") == "enabled\nactive"
    assert run("systemctl is-active toolgate.socket", None) == "inactive"
    assert data_of(call("file_search", {"keyword": "license", "max_results": 1}))
    assert run("systemd-analyze verify --man=no toolgate.service toolgate.socket") == ""
    allow_for_emulation("/etc/toolgate")


def an_upgrade_keeps_configuration_and_state_and_refuses_no_connection() -> None:
    run("rm /etc/toolgate/tools/disk_usage.yaml; echo '# mine' >>/etc/toolgate/gateway.yaml\n"
        "toolgate key create old --scopes tools:echo >old.key 2>/dev/null\n"
        "dpkg-deb --raw-extract toolgate.deb next\n"
        "sed -i 's/^Version: .*/&+next/' next/DEBIAN/control; dpkg-deb -Znone --build next")
    waiting = call("batch_delete", {"paths": ["drafts/notes.txt"]})["approval_id"]
    sums, pid = run(SUMS), show("MainPID")
    with knocking():
        run("dpkg --install next.deb")
    assert run(SUMS) == sums and show("MainPID") not in (pid, "0")
    assert data_of(call("echo", {"n": 1}, key=Path("old.key"))) == {"n": 1}
    run(f"toolgate approval approve {waiting}; toolgate audit verify")
    assert data_of(call("batch_delete", {"paths": ["drafts/notes.txt"]}))["count"] == 1


def removing_keeps_the_configuration_and_purging_keeps_only_the_state() -> None:
    run("dpkg --remove toolgate; test -f /etc/toolgate/gateway.yaml")
    run("pgrep toolgate", 1)
    expect("Kept /var/lib/toolgate", run("dpkg --purge toolgate"))
    run("test ! -e /etc/toolgate; test -f /var/lib/toolgate/signing.key")


FIRST = [installing_starts_the_service]
LAST = [an_upgrade_keeps_configuration_and_state_and_refuses_no_connection,
        removing_keeps_the_configuration_and_purging_keeps_only_the_state]
