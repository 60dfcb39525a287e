#include "common/files.h"
#include "tests/bench/entries.h"

#include <llhttp.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define PATIENCE_MS 20000
#define READ_BYTES KiB(256)
#define SUCCESS "\"status\":\"success\""

struct client {
    const struct entry_load *load;
    llhttp_t parser;
    struct buffer input; /* a body, or frames */
    int answered;        /* messages, since they were last counted */
};

static void check_answer(struct client *client, struct slice answer) {
    int calls = MAX(client->load->kind->batch, 1);
    struct slice rest = answer;
    for (int i = 0; i < calls; i++) {
        const char *found = memmem(rest.data, rest.size, SUCCESS, strlen(SUCCESS));
        if (!found || answer.size < (size_t)calls * client->load->least_bytes)
            bench_die("the gateway gave a wrong answer: %.*s", SLICE_ARGS(slice_head(answer, 500)));
        rest = slice_after(rest, (size_t)(found + 1 - rest.data));
    }
    client->answered++;
}

static int on_body(llhttp_t *parser, const char *bytes, size_t size) {
    buffer_add(&OWNER_OF(parser, struct client, parser)->input, (struct slice){ bytes, size });
    return 0;
}

static int on_end(llhttp_t *parser) {
    struct client *client = OWNER_OF(parser, struct client, parser);
    check_answer(client, buffer_slice(&client->input));
    client->input.size = 0;
    return 0;
}

/* False if `rest` has no whole frame. */
static bool take_frame(struct client *client, struct slice *rest) {
    const uint8_t *bytes = (const uint8_t *)rest->data;
    if (rest->size < 2)
        return false;
    size_t head = bytes[1] == 127 ? 10 : bytes[1] == 126 ? 4 : 2, size = head == 2 ? bytes[1] : 0;
    for (size_t i = 2; i < MIN(head, rest->size); i++)
        size = size << 8 | bytes[i];
    if (rest->size < head + size)
        return false;
    check_answer(client, slice_head(slice_after(*rest, head), size));
    *rest = slice_after(*rest, head + size);
    return true;
}

static void receive(struct client *client, int fd) {
    static char bytes[READ_BYTES];
    ssize_t size = read(fd, bytes, sizeof bytes);
    if (size <= 0)
        bench_die("the gateway hung up");
    if (!client->load->kind->is_socket) {
        if (llhttp_execute(&client->parser, bytes, (size_t)size) != HPE_OK)
            bench_die("the gateway broke HTTP");
        return;
    }
    buffer_add(&client->input, (struct slice){ bytes, (size_t)size });
    struct slice rest = buffer_slice(&client->input);
    while (take_frame(client, &rest))
        continue;
    if (rest.size > 0 && rest.size < client->input.size)
        memmove(client->input.data, rest.data, rest.size);
    client->input.size = rest.size;
}

static void add_head(struct buffer *out, const char *line) {
    buffer_format(out, "%s HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer %.*s\r\n", line,
                  SLICE_ARGS(buffer_slice(&toolgate_process.key)));
}

int entry_connect(const struct entry_kind *kind) {
    int fd = bench_connect(toolgate_process.port);
    if (fd < 0)
        bench_die("cannot connect to the gateway: %m");
    if (!kind->is_socket)
        return fd;
    scoped(buffer) struct buffer request = { 0 };
    add_head(&request, "GET /ws");
    buffer_add_text(&request,
                    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n");
    char head[1024] = "";
    if (!fd_write_all(fd, buffer_slice(&request)) || read(fd, head, sizeof head - 1) <= 0 ||
        !strstr(head, " 101 "))
        bench_die("the gateway refused a WebSocket: %s", head);
    return fd;
}

/* A frame's mask is zero, which costs the gateway the same as any other. */
static void write_request(const struct entry_load *load, struct buffer *out) {
    const struct entry_kind *kind = load->kind;
    scoped(buffer) struct buffer text = { 0 };
    for (int id = 0; id < MAX(kind->batch, 1); id++)
        buffer_format(&text,
                      "%s{\"jsonrpc\":\"2.0\",\"id\":%d,\"method\":\"call_tool\","
                      "\"params\":{\"tool\":\"%s\",\"arguments\":%s}}",
                      id            ? ","
                      : kind->batch ? "["
                                    : "",
                      id, load->tool, load->arguments);
    buffer_add_text(&text, kind->batch ? "]" : "");
    if (kind->is_socket) {
        const char longer[8] = { '\x81', '\xfe', (char)(text.size >> 8), (char)text.size };
        const char shorter[6] = { '\x81', (char)(0x80 | text.size) };
        buffer_add(out, text.size > 125 ? (struct slice){ longer, sizeof longer }
                                        : (struct slice){ shorter, sizeof shorter });
    } else {
        add_head(out, "POST /rpc");
        buffer_format(out, "%sContent-Length: %zu\r\n\r\n",
                      kind->wants_events ? "Accept: text/event-stream\r\n" : "", text.size);
    }
    buffer_add(out, buffer_slice(&text));
}

static void send_copies(int fd, struct slice request, int count) {
    static struct buffer copies;
    copies.size = 0;
    for (int i = 0; i < count; i++)
        buffer_add(&copies, request);
    if (!fd_write_all(fd, buffer_slice(&copies)))
        bench_die("cannot write a request: %m");
}

/* Returns how many messages were answered. */
static size_t keep_calling(const struct entry_load *load, struct client *clients,
                           struct pollfd *sockets) {
    scoped(buffer) struct buffer request = { 0 };
    write_request(load, &request);
    double until = measure_now() + load->seconds;
    size_t sent = (size_t)load->connections * (size_t)load->kind->in_flight, answered = 0;
    for (int i = 0; i < load->connections; i++)
        send_copies(sockets[i].fd, buffer_slice(&request), load->kind->in_flight);
    while (answered < sent) {
        if (poll(sockets, (nfds_t)load->connections, PATIENCE_MS) <= 0)
            bench_die("the gateway does not answer");
        for (int i = 0; i < load->connections; i++) {
            clients[i].answered = 0;
            if (sockets[i].revents)
                receive(&clients[i], sockets[i].fd);
            answered += (size_t)clients[i].answered;
            if (clients[i].answered == 0 || measure_now() > until)
                continue;
            send_copies(sockets[i].fd, buffer_slice(&request), clients[i].answered);
            sent += (size_t)clients[i].answered;
        }
    }
    return answered;
}

double entry_calls_a_second(const struct entry_load *load) {
    static const llhttp_settings_t callbacks = { .on_body = on_body,
                                                 .on_message_complete = on_end };
    scoped(memory) struct client *clients = allocate((size_t)load->connections * sizeof *clients);
    scoped(memory) struct pollfd *sockets = allocate((size_t)load->connections * sizeof *sockets);
    for (int i = 0; i < load->connections; i++) {
        clients[i].load = load;
        llhttp_init(&clients[i].parser, HTTP_RESPONSE, &callbacks);
        sockets[i] = (struct pollfd){ entry_connect(load->kind), .events = POLLIN };
    }
    double start = measure_now(), messages = (double)keep_calling(load, clients, sockets);
    double rate = messages * MAX(load->kind->batch, 1) / (measure_now() - start);
    for (int i = 0; i < load->connections; i++) {
        close(sockets[i].fd);
        drop_buffer(&clients[i].input);
    }
    return rate;
}
