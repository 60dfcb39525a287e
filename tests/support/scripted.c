#include "tests/support/scripted.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PYTHON "/usr/bin/python3"

static const char *or_else(const char *text, const char *preset) {
    return text ? text : preset;
}

static void replace_file(const char *name, const char *file, const char *text) {
    const char *draft = site_write(format("servers/%s/draft", name), text);
    cr_assert_eq(rename(draft, in_site(format("servers/%s/%s", name, file))), 0);
}

/* A copy, since a sandbox's user may have no way into the checkout. */
static const char *program(void) {
    if (!site_read("scripted/main.py"))
        cr_assert_eq(RUN("cp", "-r", in_checkout("tests/fixtures/scripted"), in_site("")).status,
                     0);
    return in_site("scripted/main.py");
}

pid_t python_serve(const char *const *words, unsigned *port) {
    const char *argv[8] = { PYTHON, "-ESB" };
    for (size_t i = 0; words[i]; i++)
        argv[2 + i] = words[i];
    int ends[2];
    cr_assert_eq(pipe2(ends, O_CLOEXEC), 0);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        execv(PYTHON, (char *const *)argv);
        _exit(127);
    }
    close(ends[1]);
    char line[16] = "";
    cr_assert_gt(read(ends[0], line, sizeof line - 1), 0, "%s did not start", words[0]);
    close(ends[0]);
    *port = strtoul(line, NULL, 10);
    return pid;
}

static void start_on_loopback(struct scripted *server, const char *folder) {
    const char *const words[] = { program(), server->transport, server->revision, folder, NULL };
    server->pid = python_serve(words, &server->port);
    server->url = format("http%s://127.0.0.1:%u/%s", strstr(server->quirks, "tls=") ? "s" : "",
                         server->port, strcmp(server->transport, "sse") ? "mcp" : "sse");
}

struct scripted scripted_declare(struct scripted server) {
    server.transport = or_else(server.transport, "stdio");
    server.revision = or_else(server.revision, "2025-11-25");
    server.quirks = or_else(server.quirks, "");
    scripted_quirks(server.name, format("%s port=%u", server.quirks, server.port));

    const char *folder = in_site(format("servers/%s", server.name));
    const char *reach;
    if (strcmp(server.transport, "stdio") == 0) {
        reach = format("command: [" PYTHON ", -ESB, %s, stdio, '%s', %s]\n"
                       "sandbox: {read: [$SITE/scripted], write: [%s], %s}",
                       program(), server.revision, folder, folder, or_else(server.sandbox, ""));
    } else {
        start_on_loopback(&server, folder);
        reach = format("endpoint: %s", server.url);
    }
    site_declare(server.name, format("type: mcp\ntransport: %s\n%s\n%s", server.transport, reach,
                                     or_else(server.yaml, "")));
    return server;
}

void scripted_kill(struct scripted server) {
    cr_assert_gt(server.pid, 0);
    kill(server.pid, SIGKILL);
    waitpid(server.pid, NULL, 0);
}

void scripted_quirks(const char *name, const char *quirks) {
    replace_file(name, "quirks", quirks);
}

void scripted_list(const char *name, const char *kind, const char *items) {
    replace_file(name, format("%s.json", kind), items);
}

const char *scripted_journal(const char *name) {
    return or_else(site_read(format("servers/%s/journal", name)), "");
}

size_t scripted_count(const char *name, const char *part) {
    size_t count = 0;
    for (const char *rest = scripted_journal(name); (rest = strstr(rest, part)); rest++)
        count++;
    return count;
}

void scripted_await(const char *name, const char *part) {
    EVENTUALLY(scripted_count(name, part) > 0);
}

void scripted_release(const char *name, const char *id) {
    site_write(format("servers/%s/released-%s", name, id), "");
}

bool tool_is_offered(const char *tool) {
    struct reply reply = HTTP(.body = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"list_tools\"}");
    json_t *tools = at(reply.json, "result.tools");
    for (size_t i = 0; i < json_array_size(tools); i++)
        if (strcmp(text_at(json_array_get(tools, i), "name"), tool) == 0)
            return true;
    return false;
}

void await_tool(const char *tool) {
    /* Each look is a call, which costs more than most polls. */
    EVENTUALLY(tool_is_offered(tool) || usleep(15000));
}
