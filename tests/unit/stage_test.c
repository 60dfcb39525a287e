/* The stage worker's code, in a child whose every call that changes a disk waits for the test. */
#include "common/files.h"
#include "common/ipc/descriptors.h"
#include "sandbox/rehearsal/ground.h"
#include "tests/support/trees.h"
#include "worker/stage/content.h"
#include "worker/stage/order.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define FIRST_TREE                                                                                 \
    "mkdir -p gone/deep kept; echo 1 >gone/deep/f; echo 1 >edited; echo 1 >turned; echo 1 >mode; " \
    "echo 1 >kept/old"
#define SCRIPT                                                                                     \
    "rm -r gone kept/old turned; echo 2 >edited; mkdir turned; ln -s x turned/link; "              \
    "echo 2 >kept/new; chmod 700 mode kept; touch -d @5 mode"

enum fault {
    KILL,
    FAIL_ONCE,
    FAIL_FROM_THEN_ON,
    MEDDLE,
};

struct trouble {
    enum fault fault;
    unsigned step;     /* from 1; 0 is none */
    bool only_renames; /* count as steps */
    const char *meddling;
};

struct ending {
    unsigned steps;
    bool has_reported, is_applied;
    enum error_code error;
};

static char digest[MAC_BYTES];

static int hold_changes_to_disks(void) {
    static const char *const calls[] = { "write",     "mkdirat",      "symlinkat", "unlinkat",
                                         "renameat2", "fchmod",       "fchownat",  "utimensat",
                                         "fsetxattr", "fremovexattr", "ftruncate", "fdatasync",
                                         "syncfs" };
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        seccomp_rule_add(filter, SCMP_ACT_NOTIFY, seccomp_syscall_resolve_name(calls[i]), 0);
    return seccomp_load(filter) == 0 ? seccomp_notify_fd(filter) : -1;
}

static _Noreturn void be_worker(enum stage_action action, int socket) {
    struct ground_root root = { in_site("data"), open(in_site("data"), O_RDONLY) };
    struct ground ground = { .roots = &root,
                             .root_count = 1,
                             .work = open(in_site("work"), O_RDONLY) };
    struct message_stage_order order = { action,
                                         .began_ns = UINT64_MAX,
                                         .will_be_applied = true,
                                         .max_staged_bytes = MiB(1),
                                         .changes = { digest, sizeof digest },
                                         .keeps_undo = true };
    struct buffer frame = { 0 };
    struct error err;
    content_prepare();
    int listener = hold_changes_to_disks();
    send_with_fds(socket, SLICE("."), &listener, 1);
    close(listener);
    if (order_carry_out(&ground, &order, &frame, &err))
        send_with_fds(socket, buffer_slice(&frame), NULL, 0);
    _exit(0);
}

/* Syncs only pretend, which a kill cannot tell. */
static void answer(int listener, pid_t pid, const struct trouble *trouble, unsigned *steps) {
    struct seccomp_notif call = { 0 };
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    bool is_sync = call.data.nr == SCMP_SYS(syncfs) || call.data.nr == SCMP_SYS(fdatasync);
    bool counts = !trouble->only_renames || call.data.nr == SCMP_SYS(renameat2);
    *steps += counts;
    bool is_due =
        counts && trouble->step > 0 &&
        (trouble->fault == FAIL_FROM_THEN_ON ? *steps >= trouble->step : *steps == trouble->step);
    struct seccomp_notif_resp reply = { call.id,
                                        .flags = is_sync ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE };
    if (is_due && trouble->fault == KILL)
        kill(pid, SIGKILL);
    else if (is_due && trouble->fault == MEDDLE)
        shell_in("data", trouble->meddling);
    else if (is_due)
        reply = (struct seccomp_notif_resp){ call.id, .error = -ENOSPC };
    if (!is_due || trouble->fault != KILL)
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

static void read_report(int socket, struct ending *ending) {
    scoped(buffer) struct buffer frame = { 0 };
    cr_assert(fd_read_all(socket, MiB(1), &frame));
    struct frame_header header;
    struct message message;
    struct error err;
    if (!(ending->has_reported = frame.size > 0))
        return;
    memcpy(&header, frame.data, sizeof header);
    cr_assert(
        message_read(&header, slice_after(buffer_slice(&frame), sizeof header), &message, &err));
    ending->error = message.stage_report.error;
    ending->is_applied = message.stage_report.is_applied;
    memcpy(digest, message.stage_report.changes.data, message.stage_report.changes.size);
}

static struct ending work(enum stage_action action, struct trouble trouble) {
    int sockets[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets), 0);
    pid_t pid = fork();
    if (pid == 0)
        be_worker(action, sockets[1]);
    close(sockets[1]);
    scoped(fd) int socket = sockets[0];
    scoped(fd) int listener = -1;
    char byte;
    cr_assert_eq(receive_with_fds(socket, &byte, 1, &listener, &(size_t){ 1 }), 1);

    struct ending ending = { 0 };
    struct pollfd watched[] = { { listener, .events = POLLIN }, { socket, .events = POLLIN } };
    while (!watched[1].revents)
        if (poll(watched, 2, -1) > 0 && watched[0].revents & POLLIN)
            answer(listener, pid, &trouble, &ending.steps);
    read_report(socket, &ending);
    waitpid(pid, NULL, 0);
    return ending;
}

static struct ending work_in_peace(enum stage_action action) {
    struct ending ending = work(action, (struct trouble){ 0 });
    cr_assert(ending.has_reported);
    cr_assert_eq(ending.error, ERR_NONE);
    return ending;
}

static const char *picture(void) {
    return picture_of("data", OLD_TIMES);
}

static const char *before, *after;

/* A real overlay writes the layer once, and each trial gets a copy. */
static void rehearse(void) {
    shell_in("first", FIRST_TREE "; find . -exec touch -d @1 {} +");
    shell_in("", "cp -a first last; mkdir -p view rehearsed/layers/0/upper scratch");
    shell_in("last", SCRIPT);
    before = picture_of("first", OLD_TIMES);
    after = picture_of("last", OLD_TIMES);
    shell_in("", "unshare -rm sh -ec 'mount -t overlay -o userxattr,lowerdir=first,workdir=scratch,"
                 "upperdir=rehearsed/layers/0/upper overlay view; cd view; " SCRIPT
                 "'; chmod -R u+rwx scratch");
}

/* Leaves everything ready for `action`. */
static void set_out(enum stage_action action) {
    shell_in("", "rm -rf data work; cp -a first data; cp -al rehearsed work");
    work_in_peace(STAGE_CAPTURE);
    if (action == STAGE_UNDO)
        work_in_peace(STAGE_APPLY);
}

static void assert_whole(struct ending ending, unsigned step) {
    assert_same_picture(picture(), ending.is_applied ? after : before, format("step %u", step));
}

/* Each recovery gets one step further than the last before it is killed in its turn. */
static struct ending recover_in_spite_of_kills(void) {
    for (unsigned step = 1;; step++) {
        struct ending ending = work(STAGE_RECOVER, (struct trouble){ KILL, .step = step });
        if (ending.has_reported)
            return ending;
    }
}

static void trouble_every_step(enum stage_action action, enum fault fault) {
    rehearse();
    set_out(action);
    unsigned steps = work_in_peace(action).steps, finished = 0;
    for (unsigned step = 1; step <= steps; step++) {
        set_out(action);
        struct ending ending = work(action, (struct trouble){ fault, .step = step });
        if (ending.has_reported)
            cr_assert_eq(ending.is_applied == (action == STAGE_APPLY), ending.error == ERR_NONE);
        else
            ending = fault == KILL ? recover_in_spite_of_kills() : work_in_peace(STAGE_RECOVER);
        assert_whole(ending, step);

        /* Nothing that the other direction, or another try, needs was lost. */
        finished += ending.is_applied == (action == STAGE_APPLY);
        if (ending.is_applied)
            assert_whole(work_in_peace(STAGE_UNDO), step);
    }
    cr_assert(finished > 5 && steps - finished > 20, "%u of %u", finished, steps);
}

Test(stage, an_apply_and_its_recovery_may_be_killed_at_any_step) {
    trouble_every_step(STAGE_APPLY, KILL);
}

Test(stage, an_undo_and_its_recovery_may_be_killed_at_any_step) {
    trouble_every_step(STAGE_UNDO, KILL);
}

Test(stage, any_one_step_of_an_apply_may_find_the_disk_full) {
    trouble_every_step(STAGE_APPLY, FAIL_ONCE);
}

Test(stage, any_one_step_of_an_undo_may_find_the_disk_full) {
    trouble_every_step(STAGE_UNDO, FAIL_ONCE);
}

Test(stage, a_disk_may_refuse_everything_from_any_step_on) {
    trouble_every_step(STAGE_APPLY, FAIL_FROM_THEN_ON);
}

Test(stage, what_changes_after_the_first_check_is_still_noticed_and_kept) {
    static const char *const meddlings[] = {
        "echo 9 >edited; touch -d @1 edited",
        "echo 9 >gone/deep/new",
        "echo 9 >kept/new",
        "rm turned",
        "chmod 640 mode",
    };
    rehearse();
    for (size_t i = 0; i < COUNT_OF(meddlings); i++) {
        set_out(STAGE_APPLY);
        shell_in("", format("rm -rf last; cp -a first last; cd last; %s", meddlings[i]));
        struct ending ending = work(STAGE_APPLY, (struct trouble){ MEDDLE, 1, true, meddlings[i] });
        cr_assert_eq(ending.error, ERR_APPROVAL_STALE, "%s", meddlings[i]);
        assert_same_picture(picture(), picture_of("last", OLD_TIMES), meddlings[i]);
    }
}

Test(stage, taking_a_change_back_keeps_an_old_entry_whose_name_another_has_taken) {
    rehearse();
    set_out(STAGE_APPLY);
    const char *meddling = "mkdir gone; echo 9 >theirs; mv theirs edited; echo 9 >kept/new";
    cr_assert_eq(work(STAGE_APPLY, (struct trouble){ MEDDLE, 3, true, meddling }).error,
                 ERR_APPROVAL_STALE);
    cr_assert_str_eq(shell_in("data", "cat edited; find .toolgate-*.old -type f -exec cat {} +"),
                     "9\n1\n1\n");
}

Test(stage, a_deletion_needs_no_room_for_a_temporary_name) {
    rehearse();
    set_out(STAGE_APPLY);
    struct ending ending =
        work(STAGE_APPLY, (struct trouble){ FAIL_ONCE, 2, .only_renames = true });
    cr_assert(ending.is_applied);
    assert_whole(ending, 2);
}

Test(stage, changes_are_applied_once_and_undone_once_and_their_room_is_freed) {
    rehearse();
    set_out(STAGE_APPLY);
    cr_assert_eq(work(STAGE_UNDO, (struct trouble){ 0 }).error, ERR_INVALID_REQUEST);
    work_in_peace(STAGE_APPLY);
    cr_assert_str_eq(shell_in("work", "ls"), "journal\nkept\nmanifest\n");
    cr_assert(work_in_peace(STAGE_RECOVER).is_applied);
    work_in_peace(STAGE_UNDO);
    cr_assert_str_eq(shell_in("work", "ls"), "journal\nmanifest\n");
    cr_assert_eq(work(STAGE_APPLY, (struct trouble){ 0 }).error, ERR_INVALID_REQUEST);
    assert_same_picture(picture(), before, "");
}

Test(stage, a_worker_holds_its_folder_against_any_other) {
    rehearse();
    set_out(STAGE_APPLY);
    cr_assert(
        work(STAGE_APPLY, (struct trouble){ MEDDLE, 1, .meddling = "! flock -n ../work true" })
            .is_applied);
}
