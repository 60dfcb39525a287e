/* All connections share one thread, which leaves the other cores to whatever is measured. */
#include "common/files.h"
#include "tests/bench/mcp.h"

#include <llhttp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#define PATIENCE_MS 20000
#define ROUNDS 5
#define REVISION "2025-11-25"

struct connection {
    int fd;
    llhttp_t parser;
    struct buffer headers; /* that every request has */
    struct buffer head, body;
    bool is_answered, keeps_head;
    size_t id;
    double sent_at;
};

static int on_body(llhttp_t *parser, const char *bytes, size_t size) {
    struct connection *connection = parser->data;
    buffer_add(&connection->body, (struct slice){ bytes, size });
    return 0;
}

static int on_end(llhttp_t *parser) {
    struct connection *connection = parser->data;
    connection->is_answered = true;
    return 0;
}

static const llhttp_settings_t callbacks = { .on_body = on_body, .on_message_complete = on_end };

static void post(struct connection *connection, const char *start, struct slice middle,
                 const char *end) {
    static struct buffer request;
    request.size = 0;
    buffer_add(&request, buffer_slice(&connection->headers));
    buffer_format(&request, "Content-Length: %zu\r\n\r\n%s",
                  strlen(start) + middle.size + strlen(end), start);
    buffer_add(&request, middle);
    buffer_add_text(&request, end);
    connection->body.size = 0;
    connection->is_answered = false;
    connection->sent_at = measure_now();
    if (!fd_write_all(connection->fd, buffer_slice(&request)))
        bench_die("cannot write a request: %m");
}

/* Says whether the answer is whole. */
static bool receive(struct connection *connection, const struct mcp_target *target) {
    static char bytes[KiB(256)];
    ssize_t size = read(connection->fd, bytes, sizeof bytes);
    if (size <= 0 || llhttp_execute(&connection->parser, bytes, (size_t)size) != HPE_OK)
        bench_die("%s hung up, or broke HTTP", target->title);
    if (connection->keeps_head)
        buffer_add(&connection->head, (struct slice){ bytes, (size_t)size });
    return connection->is_answered;
}

static void exchange(struct connection *connection, const struct mcp_target *target,
                     const char *message) {
    post(connection, message, SLICE(""), "");
    while (!receive(connection, target))
        continue;
    if (connection->parser.status_code >= 300)
        bench_die("%s refused the handshake: %s", target->title, buffer_text(&connection->body));
}

static void open_connection(struct connection *connection, const struct mcp_target *target,
                            const char *path) {
    connection->fd = bench_connect(target->port);
    if (connection->fd < 0)
        bench_die("cannot connect to %s: %m", target->title);
    llhttp_init(&connection->parser, HTTP_RESPONSE, &callbacks);
    connection->parser.data = connection;
    buffer_format(&connection->headers,
                  "POST %s HTTP/1.1\r\nHost: 127.0.0.1:%u\r\nAuthorization: Bearer %.*s\r\n"
                  "Accept: application/json, text/event-stream\r\n"
                  "Content-Type: application/json\r\nMCP-Protocol-Version: " REVISION "\r\n%s",
                  path, target->port, SLICE_ARGS(target->key), target->headers ?: "");
}

static void shake_hands(struct connection *connection, const struct mcp_target *target) {
    connection->keeps_head = true;
    exchange(connection, target,
             "{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"initialize\",\"params\":{"
             "\"protocolVersion\":\"" REVISION "\",\"capabilities\":{},"
             "\"clientInfo\":{\"name\":\"bench\",\"version\":\"1\"}}}");
    connection->keeps_head = false;
    const char *session = strcasestr(buffer_text(&connection->head), "\nMcp-Session-Id:");
    if (session)
        buffer_format(&connection->headers, "%.*s\r\n", (int)strcspn(session + 1, "\r"),
                      session + 1);
    exchange(connection, target, "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}");
}

/* Ends the session too, or a peer would keep a child for it. */
static void take_leave(struct connection *connection, const struct mcp_target *target) {
    scoped(buffer) struct buffer request = { 0 };
    buffer_format(&request, "DELETE%s\r\n", buffer_text(&connection->headers) + strlen("POST"));
    connection->is_answered = !fd_write_all(connection->fd, buffer_slice(&request));
    while (!connection->is_answered)
        receive(connection, target);
}

static void close_connection(struct connection *connection) {
    close(connection->fd);
    drop_buffer(&connection->headers);
    drop_buffer(&connection->head);
    drop_buffer(&connection->body);
}

static void send_call(struct connection *connection, const struct mcp_load *load, size_t id) {
    if (load->payload->path) {
        post(connection, "", buffer_slice(&load->payload->arguments), "");
        return;
    }
    char start[128];
    snprintf(start, sizeof start,
             "{\"jsonrpc\":\"2.0\",\"id\":%zu,\"method\":\"tools/call\","
             "\"params\":{\"name\":\"%s\",\"arguments\":",
             connection->id = id, load->target->tool);
    post(connection, start, buffer_slice(&load->payload->arguments), "}}");
}

/* The id comes before the echo or after it, as each contender likes. */
static bool is_right(struct connection *connection, const struct mcp_payload *payload) {
    struct slice echo = payload->echo;
    const char *body = buffer_text(&connection->body);
    const char *found = memmem(body, connection->body.size, echo.data, MIN(echo.size, 16));
    if (!found ||
        !slice_starts_with(slice_after(buffer_slice(&connection->body), found - body), echo))
        return false;
    if (payload->path)
        return connection->parser.status_code == 200;
    const char *id = memmem(body, found - body, "\"id\":", strlen("\"id\":"));
    id = id ? id : strstr(found + echo.size, "\"id\":");
    return id && strtoul(id + strlen("\"id\":"), NULL, 10) == connection->id;
}

/* Adds each call's time to `times`, in microseconds. */
static void keep_calling(const struct mcp_load *load, struct connection *all,
                         struct buffer *times) {
    scoped(fd) int poller = epoll_create1(EPOLL_CLOEXEC);
    double until = measure_now() + load->seconds;
    size_t sent = 0;
    for (struct connection *one = all; one < all + load->connections; one++) {
        epoll_ctl(poller, EPOLL_CTL_ADD, one->fd, &(struct epoll_event){ EPOLLIN, { .ptr = one } });
        send_call(one, load, ++sent);
    }
    for (struct epoll_event events[64]; times->size / sizeof(double) < sent;) {
        int count = epoll_wait(poller, events, COUNT_OF(events), PATIENCE_MS);
        if (count == 0)
            bench_die("%s does not answer", load->target->title);
        for (int i = 0; i < count; i++) {
            struct connection *one = events[i].data.ptr;
            if (!receive(one, load->target))
                continue;
            double now = measure_now(), time = (now - one->sent_at) * 1e6;
            if (!is_right(one, load->payload))
                bench_die("%s gave a wrong answer: %.500s", load->target->title, one->body.data);
            buffer_add(times, (struct slice){ (const char *)&time, sizeof time });
            if (load->most_calls ? sent < load->most_calls : now < until)
                send_call(one, load, ++sent);
        }
    }
}

struct mcp_figures mcp_measure(const struct mcp_load *load) {
    scoped(memory) struct connection *all = allocate((size_t)load->connections * sizeof *all);
    scoped(buffer) struct buffer times = { 0 };
    for (int i = 0; i < load->connections; i++) {
        all[i] = (struct connection){ 0 };
        open_connection(&all[i], load->target, load->payload->path ?: "/mcp");
        if (!load->payload->path)
            shake_hands(&all[i], load->target);
    }
    struct mcp_figures figures = { .before = usage_of(load->target->pid) };
    double start = measure_now();
    keep_calling(load, all, &times);
    double took = measure_now() - start;
    figures.after = usage_of(load->target->pid);
    for (int i = 0; i < load->connections; i++) {
        if (!load->payload->path)
            take_leave(&all[i], load->target);
        close_connection(&all[i]);
    }

    double *sorted = (double *)(void *)times.data;
    if (!sorted)
        bench_die("no call was made");
    figures.calls = times.size / sizeof *sorted;
    figures.calls_a_second = (double)figures.calls / took;
    figures.p50_us = median(sorted, figures.calls);
    figures.p99_us = sorted[figures.calls * 99 / 100];
    return figures;
}

/* Contenders take turns, so that a noisy moment costs each of them one round and no more. */
void mcp_contest(struct mcp_load load, int count, double warm_up_s, struct standing *standings) {
    scoped(memory) struct {
        double rates[ROUNDS], p50s[ROUNDS], p99s[ROUNDS], cpus[ROUNDS];
    } *all = allocate((size_t)count * sizeof *all);
    const struct mcp_target *targets = load.target;
    for (int i = 0; i < count; i++)
        mcp_measure(
            &(struct mcp_load){ &targets[i], load.payload, load.connections, warm_up_s, 0 });
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < count; i++) {
            load.target = &targets[i];
            struct mcp_figures figures = mcp_measure(&load);
            all[i].cpus[round] =
                (figures.after.total.cpu_us - figures.before.total.cpu_us) / (double)figures.calls;
            all[i].rates[round] = figures.calls_a_second;
            all[i].p50s[round] = figures.p50_us;
            all[i].p99s[round] = figures.p99_us;
        }
    }
    for (int i = 0; i < count; i++)
        standings[i] =
            (struct standing){ median(all[i].rates, ROUNDS), median(all[i].p50s, ROUNDS),
                               median(all[i].p99s, ROUNDS), median(all[i].cpus, ROUNDS) };
}
