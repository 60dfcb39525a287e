/* `toolgate approval watch`, on a terminal and on a pipe. */
#include "common/files.h"
#include "tests/support/desk.h"
#include "tests/support/raw_http.h"

#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define COLUMNS 60
#define QUESTION "[s]kip"

static struct {
    pid_t pid;
    int fd;
    struct buffer text;
    size_t taken;
} watcher;

static void become_watcher(const char *option) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    setenv("TERM", "xterm", 1);
    unsetenv("NO_COLOR");
    execl(in_build("toolgate"), "toolgate", "--config", in_site("config/gateway.yaml"), "approval",
          "watch", option, NULL);
    _exit(127);
}

static bool has_printed(const char *part) {
    if (raw_is_readable(watcher.fd, 0)) {
        ssize_t size = read(watcher.fd, buffer_reserve(&watcher.text, KiB(64)), KiB(64));
        cr_assert_gt(size, 0, "it has ended: %s", buffer_text(&watcher.text));
        watcher.text.size += (size_t)size;
    }
    return strstr(buffer_text(&watcher.text) + watcher.taken, part) != NULL;
}

/* Returns what it printed since the last wait, up to the end of `part`. */
static const char *await(const char *part) {
    EVENTUALLY(has_printed(part));
    const char *start = buffer_text(&watcher.text) + watcher.taken;
    size_t size = (size_t)(strstr(start, part) - start) + strlen(part);
    watcher.taken += size;
    return format("%.*s", (int)size, start);
}

static void type(const char *keys) {
    cr_assert(fd_write_all(watcher.fd, slice_of(keys)));
}

static void watch_on_terminal(void) {
    watcher.pid = forkpty(&watcher.fd, NULL, NULL, &(struct winsize){ 24, .ws_col = COLUMNS });
    if (watcher.pid == 0)
        become_watcher(NULL);
    await("Watching");
}

static void watch_on_pipe(const char *option) {
    int ends[2];
    cr_assert_eq(pipe2(ends, O_CLOEXEC), 0);
    watcher.pid = fork();
    if (watcher.pid == 0) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        become_watcher(option);
    }
    close(ends[1]);
    watcher.fd = ends[0];
    await("Ctrl-C stops.\n");
}

static void stop_watching(void) {
    if (watcher.pid > 0 && kill(watcher.pid, SIGTERM) == 0)
        waitpid(watcher.pid, NULL, 0);
    drop_buffer(&watcher.text);
}

TestSuite(cli_watch, .fini = stop_watching);

static const char *request_to_write(const char *name) {
    return desk_request("scribe", format("{\"name\":\"%s\",\n\"text\":\"new\\n\"}", name));
}

Test(cli_watch, it_prints_each_request_and_its_fate_even_across_a_restart) {
    desk_start("");
    const char *settled = request_to_write("settled"), *id = request_to_write("a.txt");
    TOOLGATE("approval", "deny", settled);
    watch_on_pipe(NULL);
    assert_lacks(await("│ +new\n"), settled);

    cr_assert_eq(gateway_stop(), 0);
    await("waiting for it");
    gateway_start(NULL);
    TOOLGATE("approval", "deny", id, "--reason", "no");
    const char *since = await(format("%s (scribe for agent): denied; decided by unix:", id));
    assert_lacks(since, "+new");
    assert_lacks(since, "toolgate:");
    assert_lacks(await(format("Approval %s: pending", request_to_write("later"))), QUESTION);
}

Test(cli_watch, under_json_each_event_is_one_line) {
    desk_start("");
    watch_on_pipe("--json");
    const char *id = request_to_write("a.txt");
    json_t *event = parse_json(await("\n"));
    cr_assert_str_eq(text_at(event, "event"), "request");
    assert_contains(text_at(event, "preview.changes.0.diff"), "+new");
    TOOLGATE("approval", "approve", id);
    event = parse_json(await("\n"));
    cr_assert_str_eq(text_at(event, "event"), "change");
    cr_assert_str_eq(text_at(event, "state"), "approved");
}

Test(cli_watch, on_a_terminal_it_asks_and_what_was_typed_ahead_is_no_answer) {
    desk_start("");
    watch_on_terminal();
    type("a\na\n");
    await("a\r\na\r\n");
    const char *skipped = request_to_write("a.txt");
    assert_contains(await(QUESTION), "\033[32m+new\033[0m");
    type("\n");
    await(QUESTION);
    type("s\n");

    const char *denied = request_to_write("b");
    await(QUESTION);
    type("d too risky\n");
    await("risky\r\n");
    const char *approved = request_to_write("c");
    await(QUESTION);
    type("approve\n");
    await("): approved");
    cr_assert_str_eq(desk_state_of(skipped), "pending");
    cr_assert_str_eq(text_at(TOOLGATE("approval", "show", denied, "--json").json, "reason"),
                     "too risky");
    cr_assert_str_eq(desk_state_of(approved), "approved");
}

Test(cli_watch, a_question_is_withdrawn_once_someone_else_decides) {
    desk_start("");
    watch_on_terminal();
    const char *id = request_to_write("a.txt");
    await(QUESTION);
    TOOLGATE("approval", "deny", id);
    await("no longer pending");
    await("): denied");
}

Test(cli_watch, a_long_line_cannot_wrap_into_a_heading) {
    desk_start("");
    watch_on_terminal();
    const char *padding = repeated(' ', COLUMNS - strlen("    | +"));
    desk_request("scribe", format("{\"name\":\"a.txt\",\"text\":\"%sChanges\\n\"}", padding));
    assert_contains(await(QUESTION), "\r\n    \033[2m↪ \033[0m\033[32mChanges");
}
