"""The on-call kit, set up as its page says, with the real programs."""

from pathlib import Path

import cluster
from machine import approve, call, data_of, eventually, expect, run, show

KIT = "/usr/share/toolgate/kits/on-call"
PSQL = "cd /; runuser -u postgres -- psql -v ON_ERROR_STOP=1 -qAt"
NGINX = {"unit": "nginx.service"}


def the_kit_loads() -> None:
    for name in "nginx", "unlisted":
        Path(f"/etc/systemd/system/{name}.service").write_text(
            "[Service]\nExecStart=sh -c 'echo listening; echo \"<3>disk full\"; exec sleep 1d'\n")
    run(f"""systemctl daemon-reload; systemctl start nginx unlisted
        cp -r {KIT}/tools /etc/toolgate/tools/on-call
        cp {KIT}/policies/* /etc/toolgate/policies
        install -D -m 644 -t /etc/sysusers.d {KIT}/host/toolgate-on-call.conf; systemd-sysusers
        cp {KIT}/host/50-toolgate-on-call.rules /etc/polkit-1/rules.d
        {PSQL} -f {KIT}/host/roles.sql
        install -d -m 700 /etc/toolgate/kubernetes; cd /etc/toolgate/kubernetes
        echo {cluster.TOKEN} >token; echo 127.0.0.1 kubernetes.example.com >>/etc/hosts
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=cluster \\
            -addext subjectAltName=DNS:kubernetes.example.com -out ca.crt -keyout /root/cluster.key
        """)
    cluster.serve("/etc/toolgate/kubernetes/ca.crt", "/root/cluster.key")
    assert "cannot start" not in run("toolgate reload")
    assert "on_call" not in run("toolgate tool lint"), run("toolgate tool lint")


def the_journal_of_a_listed_unit_is_read() -> None:
    eventually(lambda: "disk full" in run("journalctl --unit nginx"))
    expect("listening", data_of(call("on_call.journal", NGINX | {"minutes": 30})))
    for narrowing in {"priority": "err"}, {"pattern": "d.sk f"}:
        (line,) = data_of(call("on_call.journal", NGINX | narrowing))
        expect("disk full", line)
    assert data_of(call("on_call.journal", NGINX | {"pattern": "absent"})) == []
    expect("InvalidArguments", call("on_call.journal", {"unit": "unlisted.service"}))
    expect("ActiveState=active", data_of(call("on_call.unit_status", NGINX)))


def a_listed_unit_is_restarted_once_approved() -> None:
    pid = show("MainPID", "nginx")
    expect("ActiveState=active", approve(call("on_call.unit_restart", NGINX)))
    assert show("MainPID", "nginx") == pid
    data_of(call("on_call.unit_restart", NGINX))
    assert show("MainPID", "nginx") not in (pid, "0")


def polkit_refuses_another_unit_verb_or_user() -> None:
    unlisted, pid = {"unit": "unlisted.service"}, show("MainPID", "unlisted")
    expect("InvalidArguments", call("on_call.unit_restart", unlisted))
    run("sed -i 's/enum: \\[/&unlisted.service, /' /etc/toolgate/tools/on-call/unit_restart.yaml\n"
        "toolgate reload")
    approve(call("on_call.unit_restart", unlisted))
    expect("ToolFailed", call("on_call.unit_restart", unlisted))
    assert show("MainPID", "unlisted") == pid
    for user, verb in ("operator", "stop"), ("reader", "restart"):
        command = f"runuser -u toolgate-{user} -- systemctl --no-ask-password {verb} nginx"
        expect(f"Failed to {verb}", run(command, None))


def kubectl_reads_and_scales_with_a_token_that_it_never_holds() -> None:
    shop = {"namespace": "shop"}
    expect("web-1", data_of(call("on_call.kube_get", shop | {"kind": "pods"})))
    expect("InvalidArguments", call("on_call.kube_get", {"kind": "secrets"}))
    logs = data_of(call("on_call.kube_logs", shop | {"pod": "web-1", "previous": True}))
    assert logs == ["listening", "out of memory"] and "previous=true" in cluster.requests[-1]
    scaling = shop | {"name": "web", "replicas": 5}
    expect("web has 2 replicas, and would have 5", approve(call("on_call.kube_scale", scaling)))
    assert cluster.deployment["spec"] == {"replicas": 2}
    data_of(call("on_call.kube_scale", scaling))
    assert cluster.deployment["spec"] == {"replicas": 5}


def psql_reads_what_is_granted_and_writes_nothing() -> None:
    run(f"{PSQL} -c 'CREATE TABLE orders AS SELECT 7 AS id; CREATE TABLE wages (id int);"
        "GRANT SELECT ON orders TO \"toolgate-reader\"'")
    assert data_of(call("on_call.sql_query", {"sql": "SELECT id FROM orders"})) == [{"id": "7"}]
    for sql, refusal in [("TABLE wages", "permission denied"),
                         ("DELETE FROM orders", "read-only"),
                         ("SET TRANSACTION READ WRITE; DELETE FROM orders", "permission denied"),
                         ("\\! id", "InvalidArguments")]:
        expect(refusal, call("on_call.sql_query", {"sql": sql}))


def a_query_is_cancelled_once_approved() -> None:
    run(f"{PSQL} -c 'CREATE ROLE nobody LOGIN'\n"
        "systemd-run --unit=slow --uid=nobody psql -d postgres -c 'SELECT pg_sleep(600)'")
    find = {"sql": "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"}
    eventually(lambda: data_of(call("on_call.sql_query", find)))
    slow = {"pid": int(data_of(call("on_call.sql_query", find))[0]["pid"])}
    expect("pg_sleep(600)", approve(call("on_call.sql_cancel", slow)))
    assert data_of(call("on_call.sql_cancel", slow)) == [{"cancelled": "t"}]
    eventually(lambda: show("ActiveState", "slow") == "failed")


CHECKS = [
    the_kit_loads,
    the_journal_of_a_listed_unit_is_read,
    a_listed_unit_is_restarted_once_approved,
    polkit_refuses_another_unit_verb_or_user,
    kubectl_reads_and_scales_with_a_token_that_it_never_holds,
    psql_reads_what_is_granted_and_writes_nothing,
    a_query_is_cancelled_once_approved,
]
