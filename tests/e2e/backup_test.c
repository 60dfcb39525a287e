#include "tests/support/access_steps.h"
#include "tests/support/loopback.h"
#include "tests/support/postgres.h"
#include "tests/support/probing.h"
#include "tests/support/raw_http.h"
#include "tests/support/shell.h"
#include "tests/support/skills.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define BACKUP in_site("backup.tar.gz")

TestSuite(backup, .init = skip_on_postgres);

static void assert_trail_verifies(void) {
    assert_done(TOOLGATE("audit", "verify"));
}

static struct {
    atomic_bool is_over;
    atomic_uint succeeded, failed;
} traffic;

static void *keep_calling(void *nothing) {
    while (!traffic.is_over)
        ++*(strstr(call("echo", "{}").body, "\"success\"") ? &traffic.succeeded : &traffic.failed);
    return nothing;
}

static void back_up_during_calls(void) {
    pthread_t caller;
    pthread_create(&caller, NULL, keep_calling, NULL);
    EVENTUALLY(traffic.succeeded > 2);
    assert_done(TOOLGATE("backup", BACKUP));
    traffic.is_over = true;
    pthread_join(caller, NULL);
    cr_assert_eq(traffic.failed, 0);
}

Test(backup, one_made_during_calls_brings_a_fresh_machine_to_the_same_state) {
    declare_echo("echo", "");
    write_skill("greet", "The accepted text.");
    gateway_start("");
    const char *key = key_with_scopes("kept", "*"), *doomed = key_with_scopes("doomed", "*");
    assert_done(TOOLGATE("key", "revoke", "doomed"));
    shell_on_host("h=state/homes/s/shared; mkdir -p $h/locked; echo notes >$h/locked/a; "
                  "printf x >$h/$(printf 'caf\\351'); ln -s $PWD/config $h/link; mkfifo $h/fifo; "
                  "truncate -s 100G $h/holes; chmod 4755 $h/locked/a; chmod 555 $h/locked; "
                  "chown -hR 4242 $h 2>/dev/null || true");
    back_up_during_calls();
    cr_assert_str_eq(shell_on_host("stat -c %a backup.tar.gz*"), "600\n");
    const char *names = shell_on_host("tar -tf backup.tar.gz");
    assert_lacks(names, "gateway.yaml");
    assert_lacks(names, "reserve");
    assert_contains(TOOLGATE("audit", "list", "--method", "backup").out, "backup");
    struct run again = TOOLGATE("backup", BACKUP);
    assert_contains(again.err, "holes: it has over 256 MiB of holes");
    assert_contains(again.err, "fifo: it is a special file");
    cr_assert_eq(gateway_stop(), 0);

    const char *owner = shell_on_host("stat -c %u state/homes/s/shared/locked/a");
    shell_on_host("chmod -R u+w state; mv state lost");
    write_skill("greet", "A text that nobody accepted.");
    struct run restored = TOOLGATE("restore", BACKUP);
    assert_done(restored);
    assert_contains(restored.out, "revoked since the backup works again");
    assert_contains(restored.out, "kept");
    assert_lacks(restored.out, "replaced");
    gateway_start(NULL);
    assert_success(call_as(key, "echo", "{}"));
    assert_error(call_as(doomed, "echo", "{}"), "Unauthenticated");
    assert_contains(instructions_of("greet"), "The accepted text.");
    assert_trail_verifies();
    cr_assert_gt(json_array_size(audit_records()), traffic.succeeded);
    cr_assert_str_eq(shell_on_host("stat -c %u state/homes/s/shared/locked/a"), owner);
    cr_assert_str_eq(shell_on_host("cd state/homes/s/shared; stat -c %a ../../.. locked locked/a; "
                                   "cat locked/a caf?; test -L link; chmod u+w locked"),
                     "700\n555\n755\nnotes\nx");
}

Test(backup, a_restore_under_a_running_gateway_revives_nothing_and_loses_nothing) {
    declare_echo("echo", "");
    declare_held("held", "");
    declare_deed("count", "echo ran >>count", "apply: rerun\n");
    declare_deed("granted", "echo ran >>granted", "");
    unsigned port;
    scoped(fd) int reservation UNUSED = loopback_reserve(&port);
    desk_start(format("port: %u\nadmin: {port: 0}\n", port));
    const char *leaked = key_with_scopes("leaked", "*"), *reused = key_with_scopes("reused", "*");
    const char *session = session_of(NULL, "{}"), *id = desk_request("count", "{}");
    const char *applied = desk_request("granted", "{}");
    assert_done(TOOLGATE("approval", "approve", id));
    assert_done(TOOLGATE("approval", "approve", applied, "--for", "1h"));
    assert_success(call("granted", "{}"));
    assert_done(TOOLGATE("backup", BACKUP));

    assert_success(call("count", "{}"));
    assert_done(TOOLGATE("key", "revoke", "leaked"));
    assert_done(TOOLGATE("key", "revoke", "reused"));
    const char *later = key_with_scopes("reused", "*");
    struct pending_call *open_call = held_call_begin(NULL, "held", "a");
    if (fork() == 0) {
        while (!strstr(gateway_log(), "draining"))
            usleep(10000);
        int newcomer = raw_open();
        raw_send(newcomer, raw_post("/rpc", "", raw_call("1", "echo", "{}")));
        held_calls_let_go();
        site_write("newcomer", raw_receive(newcomer).body);
        _exit(0);
    }
    struct run run = TOOLGATE("restore", BACKUP, "--json");
    assert_done(run);
    assert_success(call_wait(open_call));
    EVENTUALLY(strstr(site_read("newcomer") ?: "", "\"success\""));
    cr_assert_eq(json_integer_value(at(gateway_status(), "pid")), gateway.pid);

    scoped(memory) char *revoked = json_dumps(at(run.json, "revoked_again"), 0);
    cr_assert_str_eq(revoked, "[\"leaked\", \"reused\"]");
    const char *dead[] = { leaked, reused, later, session };
    for (size_t i = 0; i < COUNT_OF(dead); i++)
        assert_error(call_as(dead[i], "echo", "{}"), "Unauthenticated");
    cr_assert_str_eq(desk_state_of(id), "unknown");
    struct reply repeat = call("count", "{}");
    cr_assert_str_neq(assert_waits(repeat), id);
    cr_assert(json_is_true(at(repeat.json, "result.ran_before")));
    assert_waits(call("granted", "{}"));
    cr_assert_str_eq(site_read("data/count"), "ran\n");
    assert_contains(assert_not_done(TOOLGATE("approval", "undo", applied)), "cannot be undone");
    assert_contains(TOOLGATE("approval", "show", applied).out, "granted");
    assert_trail_verifies();
    assert_contains(TOOLGATE("audit", "export").out, "closed 1 approvals, 1 grants, 1 sessions");

    cr_assert_eq(gateway_stop(), 0);
    shell_on_host(
        format("mv %s earlier; mv state later; mv earlier state", text_at(run.json, "replaced")));
    gateway_start(NULL);
    assert_success(call_as(later, "echo", "{}"));
    assert_trail_verifies();
    assert_contains(TOOLGATE("audit", "list", "--tool", "held").out, "success");
}

Test(backup, a_damaged_or_hostile_file_changes_nothing) {
    static const char no_such_form[] = "in a form that no backup has";
    static const char *const refusals[][2] = {
        { "absent", "cannot read" },
        { "cut", "damaged" },
        { "text", "not a file that `toolgate backup` made" },
        { "altered", "do not match its checksum" },
        { "unsealed", "cut short" },
        { "trailing", "do not match its checksum" },
        { "keyless", "no sound signing.key" },
        { "newer", "a newer Toolgate made it" },
        { "postgres", "of a gateway on PostgreSQL" },
        { "corrupt", "its database cannot be used" },
        { "schema", "a newer Toolgate wrote it" },
        { "vast", "has no room for 'agent.key'" },
        { "absolute", no_such_form },
        { "dots", no_such_form },
        { "through_link", "cannot unpack" },
        { "over_link", "twice" },
        { "home_is_link", no_such_form },
        { "hard_link", no_such_form },
        { "fifo", no_such_form },
        { "set_id", no_such_form },
        { "stranger", no_such_form },
    };
    gateway_start("");
    assert_done(TOOLGATE("backup", BACKUP));
    site_write("outside/keep", "");
    assert_done(RUN("python3", in_checkout("tests/fixtures/bad_backups.py"), BACKUP, in_site("bad"),
                    in_site("outside")));
    const char *before = shell_on_host("ls -i state outside");
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        assert_contains(
            assert_not_done(TOOLGATE("restore", in_site(format("bad/%s", refusals[i][0])))),
            refusals[i][1]);
    cr_assert_str_eq(shell_on_host("ls -i state outside"), before);
    assert_lacks(gateway_log(), "draining");
    cr_assert_eq(gateway_stop(), 0);
    assert_done(TOOLGATE("restore", in_site("bad/sound")));
}

Test(backup, the_file_is_read_by_a_process_that_sees_only_where_it_unpacks) {
    if (!site_is_privileged())
        cr_skip_test("only root can look into that process");
    site_configure("");
    const char *seen = shell_on_host(format(
        "mkdir state; echo secret >state/signing.key; mkfifo slow; exec 7<>slow\n"
        "'%s' --config config restore slow 7>&- >/dev/null 2>&1 &\n"
        "until reader=$(pgrep -P \"$(pgrep -P $!)\" 2>/dev/null) && "
        "grep -q 'Seccomp_filters:.[2-9]' /proc/$reader/status; do kill -0 $!; sleep 0.02; done\n"
        "grep -E 'CapEff|NoNew' /proc/$reader/status; grep -c : /proc/$reader/net/dev\n"
        "cd /proc/$reader/root; find . ! -type d; ls .$OLDPWD/state; exec 7>&-; wait",
        in_build("toolgate")));
    cr_assert_str_eq(seen, "CapEff:\t000000000000000b\nNoNewPrivs:\t1\n1\nrestore.new\n");
}

Test(backup, root_works_in_another_users_state_as_that_user) {
    if (!site_is_privileged())
        cr_skip_test("only root can be another user");
    gateway_start("");
    cr_assert_eq(gateway_stop(), 0);
    shell_on_host("chown -R 4242:4242 state");
    assert_done(TOOLGATE("backup", BACKUP));
    assert_done(TOOLGATE("restore", BACKUP));
    cr_assert_str_eq(shell_on_host("find state ! -uid 4242"), "state/backup.lock\n");
    shell_on_host("chown root state/signing.key");
    assert_contains(assert_not_done(TOOLGATE("backup", BACKUP)), "signing.key: Permission denied");
}

Test(backup, a_member_of_the_admin_group_may_not_restore_whatever_the_file_modes) {
    if (!site_is_privileged())
        cr_skip_test("only root can be another user");
    gateway_start("admin: {group: nogroup}");
    assert_done(TOOLGATE("backup", BACKUP));
    shell_on_host(format("mkdir -p bin libexec/toolgate; cp -L '%s' bin; cp '%s' libexec/toolgate; "
                         "chmod -R a+rX bin libexec config backup.tar.gz; chmod 777 . state",
                         in_build("toolgate"), in_build("libexec/toolgate/toolgate-backup")));
    struct run run = RUN("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups",
                         in_site("bin/toolgate"), "--config", in_site("config"), "restore", BACKUP);
    assert_contains(assert_not_done(run), "only root and the gateway's own user");
    assert_lacks(gateway_log(), "draining");
}

Test(backup, one_that_fails_leaves_the_earlier_file_and_nothing_else) {
    site_configure("");
    assert_contains(assert_not_done(TOOLGATE("backup", BACKUP)), "cannot use the state folder");
    gateway_start("");
    cr_assert_eq(gateway_stop(), 0);
    site_write("backup.tar.gz", "earlier");
    assert_contains(assert_not_done(RUN("prlimit", "--fsize=2000", in_build("toolgate"), "--config",
                                        in_site("config"), "backup", BACKUP)),
                    "cannot copy");
    cr_assert_str_eq(shell_on_host("cat backup.tar.gz*; ls backup*"), "earlierbackup.tar.gz\n");
    assert_contains(assert_not_done(TOOLGATE("backup", in_site("config"))), "no plain file");
    assert_contains(assert_not_done(TOOLGATE("backup", in_site("no/such"))), "cannot write beside");
    assert_contains(assert_not_done(TOOLGATE("backup", "-")), "name a file");

    scoped(fd) int lock = open(in_site("state/backup.lock"), O_RDONLY | O_CLOEXEC);
    cr_assert_eq(flock(lock, LOCK_EX), 0);
    assert_contains(assert_not_done(TOOLGATE("backup", BACKUP)), "under way");
    drop_fd(&lock);
    assert_done(TOOLGATE("backup", BACKUP));
}

Test(backup, a_restore_that_a_crash_cut_short_is_finished_at_the_next_start) {
    declare_echo("echo", "");
    gateway_start("");
    const char *key = key_with_scopes("revoked", "*");
    assert_done(TOOLGATE("backup", BACKUP));
    assert_done(TOOLGATE("key", "revoke", "revoked"));
    const char *later = key_with_scopes("later", "*");
    cr_assert_eq(gateway_stop(), 0);
    shell_on_host("cd state; mkdir restore.due restore.old; mv signing.key admin.key restore.old; "
                  "tar -xf ../backup.tar.gz -C restore.due --exclude 'backup.*'");
    assert_contains(assert_not_done(TOOLGATE("restore", BACKUP)), "a restore is unfinished");
    gateway_start(NULL);
    assert_success(call("echo", "{}"));
    assert_error(call_as(key, "echo", "{}"), "Unauthenticated");
    assert_error(call_as(later, "echo", "{}"), "Unauthenticated");
    assert_trail_verifies();
    shell_on_host(
        "test -f state/replaced-*/signing.key; test -f state/replaced-*/store/toolgate.db");
}

Test(backup, on_postgresql_it_has_the_nodes_own_files_and_points_to_pg_dump) {
    declare_echo("echo", "");
    postgres_start("");
    desk_start(postgres_store("first"));
    const char *id = desk_request("scribe", SCRIBE_ARGUMENTS);
    struct run run = TOOLGATE("backup", BACKUP);
    assert_done(run);
    assert_contains(run.out, "pg_dump");
    assert_contains(shell_on_host("tar -tf backup.tar.gz"), "\nnode\n");
    assert_lacks(shell_on_host("tar -tf backup.tar.gz"), "store");
    cr_assert_eq(gateway_stop(), 0);
    shell_on_host("mv state lost");
    assert_done(TOOLGATE("restore", BACKUP));
    gateway_start(NULL);
    assert_success(call("echo", "{}"));
    cr_assert_str_eq(desk_state_of(id), "unknown");
    assert_trail_verifies();
}
