/* The sandbox of a dry run: what the tool finds there, and that nothing real is touched. */
#include "tests/support/probing.h"
#include "tests/support/shell.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define IN_OUT "{write: [$SITE/out], cwd: $SITE/out}"
#define RENAME(from, to) "python3 -c 'import os; os.rename(\"" from "\", \"" to "\")'"

static void start_shell(const char *policy) {
    shell_declare("shell", format("sandbox: %s\n", policy));
    gateway_start("");
}

static struct reply dry_run(const char *script) {
    return HTTP(.body = format("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"call_tool\",\"params\":"
                               "{\"tool\":\"shell\",\"dry_run\":true,\"arguments\":%s}}",
                               shell_arguments(script)));
}

/* As "create out/a; delete out/b; ". The script must succeed. */
static const char *changes_of(const char *script) {
    struct reply reply = dry_run(script);
    cr_assert_str_eq(text_at(reply.json, "result.status"), "dry_run", "%s: %s", script, reply.body);
    const char *all = "";
    size_t i;
    json_t *change;
    json_array_foreach(at(reply.json, "result.preview.changes"), i, change) {
        const char *path = text_at(change, "path") + strlen(in_site("x")) - 1;
        all = format("%s%s %s\n", all, text_at(change, "kind"), path);
    }
    return RUN("sh", "-c", "printf %s \"$0\" | LC_ALL=C sort -k2 | sed -z 's/\\n/; /g'", all).out;
}

static void assert_changes(const char *script, const char *expected) {
    const char *found = changes_of(script);
    cr_assert_str_eq(found, expected, "%s: %s", script, found);
}

static void assert_blames_overlay(const char *script, const char *reason) {
    const char *message = assert_error(dry_run(script), "ToolFailed");
    assert_contains(message, "overlay");
    assert_contains(message, "apply: rerun");
    assert_contains(message, reason);
}

static void assert_fails_by_itself(const char *script) {
    const char *message = assert_error(dry_run(script), "ToolFailed");
    cr_assert_null(strstr(message, "apply: rerun"), "%s: %s", script, message);
}

static void need_root(void) {
    if (!site_is_privileged())
        cr_skip_test("only root can set this up");
}

static void need_own_mounts(void) {
    need_root();
    cr_assert(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
}

/* With one id, root is as rootless as anyone, among files that only root could have made. */
static void make_gateway_rootless(void) {
    gateway.program = site_script(
        "rootless", format("#!/bin/sh\nexec unshare -r '%s' \"$@\"\n", in_build("toolgated")));
}

Test(overlay, the_real_folder_stays_as_it_was_down_to_its_times) {
    const char *survey = "find out -type f -printf '%p %i %m %U %s %A@ %T@ %C@\\n' -o "
                         "-printf '%p %i %m %U %T@ %C@\\n' | sort";
    shell_on_host("mkdir -p out/old; for f in read edited gone old/a; do echo 1 >out/$f; done;"
                  "touch -a -d 2001-01-01 out/read");
    start_shell(IN_OUT);
    const char *before = shell_on_host("stat -c %x out/read; cat out/edited out/gone out/old/a");
    const char *surveyed = shell_on_host(survey);
    assert_changes("cat read; echo 2 >>edited; rm -r gone old; echo 3 >new; test ! -e gone",
                   "modify out/edited; delete out/gone; create out/new; delete out/old; "
                   "delete out/old/a; ");
    cr_assert_str_eq(shell_on_host(survey), surveyed);
    cr_assert_str_eq(shell_on_host("stat -c %x out/read; cat out/edited out/gone out/old/a"),
                     before);
}

Test(overlay, a_tool_sees_the_same_modes_owners_and_times_as_in_a_real_run) {
    shell_on_host("mkdir -p out/sub; touch out/file; chmod 2751 out");
    if (site_is_privileged())
        shell_on_host("chown 4321:4322 out; chown 0:0 out/file; chown 77:4322 out/sub");
    start_shell(IN_OUT);
    const char *survey = "stat -c '%n %a %u %g %Y' . file sub";
    const char *real = json_string_value(assert_success(call("shell", shell_arguments(survey))));
    assert_changes(format("test \"$(%s)\" = \"$(printf '%s')\"", survey, real), "");
}

Test(overlay, a_default_acl_of_the_folder_shapes_new_files) {
    shell_on_host("mkdir out; python3 -c 'import os, struct; os.setxattr(\"out\", "
                  "\"system.posix_acl_default\", struct.pack(\"<I\" + \"HHi\" * 3, 2, "
                  "1, 7, -1, 4, 7, -1, 32, 0, -1))'");
    start_shell(IN_OUT);
    assert_changes("echo >new; test $(stat -c %a new) = 660", "create out/new; ");
}

Test(overlay, commas_colons_and_spaces_in_a_path_are_only_text) {
    shell_on_host("mkdir 'a,upperdir=b:c d'");
    start_shell("{write: ['$SITE/a,upperdir=b:c d'], cwd: '$SITE/a,upperdir=b:c d'}");
    assert_changes("touch new", "create a,upperdir=b:c d/new; ");
}

static int open_fifo_with_data(const char *path) {
    cr_assert(mkfifo(path, 0666) == 0 && chmod(path, 0666) == 0);
    int fifo = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    cr_assert_eq(write(fifo, "real", 4), 4);
    return fifo;
}

Test(overlay, a_fifo_under_a_read_or_write_path_is_neither_drained_nor_fed) {
    const char *folders[] = { "in", "out", "out/kept" };
    shell_on_host("mkdir -p in out/kept");
    start_shell("{read: [$SITE/in, $SITE/out/kept], write: [$SITE/out]}");
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *path = in_site(format("%s/fifo", folders[i]));
        scoped(fd) int fifo = open_fifo_with_data(path);
        assert_changes(format("test -p %1$s; test -z \"$(dd if=%1$s iflag=nonblock)\";"
                              "! echo fed | dd of=%1$s oflag=nonblock",
                              path),
                       "");
        char held[16] = "";
        cr_assert_eq(read(fifo, held, sizeof held), 4);
        cr_assert_str_eq(held, "real");
    }
}

Test(overlay, writing_to_a_fifo_of_the_hosts_never_passes_for_no_changes) {
    shell_on_host("mkdir out; mkfifo out/control");
    start_shell(IN_OUT);
    struct reply reply = dry_run("exec 5<>control; echo stop >&5");
    assert_lacks(reply.body, "no changes");
    assert_contains(text_at(reply.json, "result.preview.notes.0"), "FIFO");
    assert_blames_overlay("echo stop | dd of=control oflag=nonblock", "FIFO");
    assert_contains(dry_run("mkfifo own; exec 5<>own; rm own").body, "no changes");
}

Test(overlay, a_socket_under_a_read_or_write_path_gets_no_connection) {
    const char *folders[] = { "in", "out" };
    shell_on_host("mkdir in out");
    start_shell("{read: [$SITE/in], write: [$SITE/out]}");
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        struct sockaddr_un address = { .sun_family = AF_UNIX };
        snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", in_site(folders[i]));
        scoped(fd) int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        cr_assert(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                  listen(listener, 1) == 0 && chmod(address.sun_path, 0777) == 0);
        assert_changes(format("test -S %1$s; python3 -c 'import socket'; ! python3 -c 'import "
                              "socket; socket.socket(socket.AF_UNIX).connect(\"%1$s\")'",
                              address.sun_path),
                       "");
        cr_assert_lt(accept(listener, NULL, NULL), 0);
    }
}

Test(overlay, what_is_hidden_or_read_only_stays_so_with_the_state_folder_inside) {
    shell_on_host("chmod 755 .; mkdir -p repo/.git/hooks; echo 1 >.bashrc");
    start_shell("{write: [$SITE], cwd: $SITE}");
    assert_changes("test -z \"$(ls -A state)$(cat config/gateway.yaml)\";"
                   "for f in state/new .bashrc repo/.git/hooks/new; do touch $f && exit 1; done;"
                   "touch new repo/new repo/.git/new",
                   "create new; create repo/.git/new; create repo/new; ");
    cr_assert_null(site_read("repo/.git/new"));
}

Test(overlay, a_write_path_inside_a_read_path_inside_a_write_path_has_its_own) {
    shell_on_host("mkdir -p out/kept/inner; touch out/kept/inner/old");
    start_shell("{write: [$SITE/out, $SITE/out/kept/inner], read: [$SITE/out/kept], "
                "cwd: $SITE/out}");
    assert_changes("touch new; rm kept/inner/old; ! touch kept/new",
                   "delete out/kept/inner/old; create out/new; ");
    cr_assert_not_null(site_read("out/kept/inner/old"));
}

Test(overlay, a_write_path_that_is_one_file_is_refused) {
    site_write("out/file", "real");
    start_shell("{write: [$SITE/out/file]}");
    assert_blames_overlay(format("echo >%s", in_site("out/file")), "is a single file");
    cr_assert_str_eq(site_read("out/file"), "real");
}

Test(overlay, root_covers_each_mount_inside_a_path) {
    need_own_mounts();
    shell_on_host("mkdir -p 'out/a disk' out/frozen in/disk other frozen more;"
                  "touch other/old frozen/old more/shown; mount --bind other 'out/a disk';"
                  "mount --bind -o ro frozen out/frozen; mount --bind more in/disk");
    start_shell("{read: [$SITE/in], write: [$SITE/out], cwd: $SITE/out}");
    assert_changes("test -e ../in/disk/shown; test -e frozen/old; rm a*/old; ! rm frozen/old",
                   "delete out/a disk/old; ");
    shell_on_host("test -e other/old; chown 4321 other");
    assert_blames_overlay("true", "has another owner");
    shell_on_host("umount 'out/a disk' out/frozen in/disk");
}

Test(overlay, rootless_a_mount_inside_a_path_is_refused) {
    need_own_mounts();
    shell_on_host("mkdir -p out/disk other; mount --bind other out/disk");
    make_gateway_rootless();
    start_shell(IN_OUT);
    assert_blames_overlay("touch disk/new", "out/disk is mounted inside");
    shell_on_host("test ! -e other/new; umount out/disk");
}

Test(overlay, a_file_system_that_cannot_be_a_lower_layer_is_named) {
    need_own_mounts();
    shell_on_host("mkdir in; mount -t proc proc in");
    start_shell("{read: [$SITE/in]}");
    assert_blames_overlay("true", "cannot be a lower layer");
    shell_on_host("umount in");
}

Test(overlay, a_state_folder_that_cannot_hold_an_upper_layer_is_named) {
    need_own_mounts();
    shell_on_host(
        "mkdir -p out; mkdir -m 700 -p state state/staged; mount -t ramfs ramfs state/staged");
    start_shell(IN_OUT);
    assert_blames_overlay("true", "no user attributes");
    shell_on_host("umount -l state/staged");
}

Test(overlay, renaming_an_old_folder_is_blamed_on_it_though_the_tool_says_nothing) {
    shell_on_host("mkdir -p out/old/deep");
    start_shell(IN_OUT);
    assert_blames_overlay(RENAME("old", "new") " 2>/dev/null", "renamed a folder");
    assert_blames_overlay("cd old; touch deep/x; " RENAME("deep/", "../new"), "renamed a folder");
}

Test(overlay, renames_that_it_allows_or_that_a_tool_gets_round_are_no_failure) {
    shell_on_host("mkdir -p out/old; touch out/file");
    start_shell(IN_OUT);
    assert_changes("mv old new", "create out/new; delete out/old; ");
    assert_changes("mkdir a; " RENAME("a", "b") "; " RENAME("file", "b/file"),
                   "create out/b; create out/b/file; delete out/file; ");
}

Test(overlay, a_move_that_fails_half_way_round_it_is_blamed_on_it) {
    shell_on_host(
        "mkdir -p out/old/kept out/other; touch out/old/kept/file; chmod 555 out/old/kept");
    start_shell(IN_OUT);
    assert_blames_overlay("mv old new", "renamed a folder");
    assert_fails_by_itself("mv other new; mkdir other; exit 1");
    shell_on_host("chmod 755 out/old/kept");
}

Test(overlay, a_move_that_would_take_files_from_their_owners_says_so) {
    need_root();
    shell_on_host("mkdir -p out/mixed/deep out/ours; touch out/mixed/deep/a out/ours/a;"
                  "chmod 644 out/mixed/deep/a; chown 4321 out/mixed/deep/a");
    start_shell(IN_OUT);
    assert_contains(text_at(dry_run("mv mixed new").json, "result.preview.notes.0"), "owners");
    assert_lacks(dry_run("mv ours new").body, "owners");
}

Test(overlay, a_failure_that_the_real_folder_would_share_is_not_blamed_on_it) {
    shell_on_host("mkdir -p out/old out/full/x out/closed/old; chmod 555 out/closed");
    start_shell(IN_OUT);
    assert_fails_by_itself("echo Invalid cross-device link >&2; exit 1");
    assert_fails_by_itself("mv old new; exit 1");
    assert_fails_by_itself(RENAME("absent", "new"));
    assert_fails_by_itself(RENAME("old", "/tmp/new"));
    assert_fails_by_itself(RENAME("old", "full"));
    assert_fails_by_itself(RENAME("old", "old/inside"));
    assert_fails_by_itself(RENAME("closed/old", "new"));
    shell_on_host("chmod 755 out/closed");
}

Test(overlay, rootless_a_file_of_another_owner_or_group_is_blamed_on_it) {
    need_root();
    shell_on_host(
        "mkdir -p out/shared out/closed; touch out/open out/theirs out/grouped out/shared/a;"
        "chmod 666 out/open; chmod 777 out/shared; chgrp 4321 out/grouped;"
        "chown 4321 out/open out/theirs out/shared out/closed");
    make_gateway_rootless();
    start_shell(IN_OUT);
    const char *foiled[] = { "echo >>open", "echo >grouped",  "chmod 600 grouped", "rm shared/a",
                             "mv theirs b", "mkdir shared/b", "echo >shared/b" };
    for (size_t i = 0; i < COUNT_OF(foiled); i++)
        assert_blames_overlay(foiled[i], "another user or group");
    const char *ordinary[] = { "echo >>theirs", "chmod 600 open", "mkdir closed/b", "mkdir shared",
                               "rm shared/absent" };
    for (size_t i = 0; i < COUNT_OF(ordinary); i++)
        assert_fails_by_itself(ordinary[i]);
    assert_changes("rm -f theirs", "delete out/theirs; ");
}

Test(overlay, rootless_a_write_path_of_another_owner_works_if_we_may_write_there) {
    need_root();
    shell_on_host("mkdir -m 777 out; chown 4321:4322 out");
    make_gateway_rootless();
    start_shell(IN_OUT);
    assert_changes("true", "");
    assert_changes("touch new", "create out/new; ");
    shell_on_host("chmod 755 out");
    assert_blames_overlay("touch new", "owner and permissions");
}

Test(overlay, in_a_folder_of_mixed_owners_a_tool_does_what_its_owner_could) {
    need_root();
    shell_on_host("mkdir -p out/shared; touch out/theirs out/open out/shared/a; chmod 666 out/open;"
                  "chown -R 4321:4322 out/*; chmod 2777 out/shared");
    start_shell(IN_OUT);
    const char *script = "before=$(stat -c %u:%g:%a open shared); echo 1 >>open; touch shared/b;"
                         "test \"$(stat -c %u:%g:%a open shared)\" = \"$before\";"
                         "(echo >>theirs) && exit 1; rm -f theirs";
    assert_changes(script, "modify out/open; create out/shared/b; delete out/theirs; ");
    assert_success(call("shell", shell_arguments(script)));
    cr_assert_str_eq(shell_on_host("test ! -e out/theirs; stat -c %u:%g out/shared/b"), "0:4322\n");
}

Test(overlay, nothing_of_a_dry_run_stays_behind) {
    shell_on_host("mkdir out");
    start_shell(IN_OUT);
    assert_changes("sleep 1000 >/dev/null 2>&1 & mkdir a; chmod 700 a", "create out/a; ");
    assert_fails_by_itself("mkdir -p a/b; touch a/b/c; chmod 0 a/b/c a/b a; exit 1");
    const char *launcher = format("%d", gateway_worker("launcher"));
    EVENTUALLY(RUN("pgrep", "-P", launcher).status == 1);
    EVENTUALLY(!shell_on_host("ls -A state/staged")[0]);
    assert_lacks(RUN("cat", "/proc/self/mountinfo").out, in_site("out"));
}
