/* What a client sends: its handshake, its requests, and whatever follows an upgrade. */
#include "worker/front/http/state.h"

#include <errno.h>
#include <sys/socket.h>

#define READ_BYTES KiB(64)
#define FIRST_READ_BYTES KiB(8) /* so that most of a large body can be read into its place */
#define LINGER_S 5.0

static void start_reading(struct connection *connection) {
    ev_io_start(EV_DEFAULT, &connection->readable);
    if (transport_has_input(&connection->transport))
        ev_feed_event(EV_DEFAULT, &connection->readable, EV_READ);
}

static void wait_for_body(struct connection *connection) {
    struct http_request *request = &connection->exchange->request;
    static char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    const struct iovec whole = { go_on, sizeof go_on - 1 };
    if (request->expects_continue &&
        transport_write(&connection->transport, &whole, 1) != (ssize_t)whole.iov_len)
        shutdown(connection->transport.fd, SHUT_RDWR);
    request->expects_continue = false;
    if (request->content_length > 0)
        request_room_for_body(request, &(size_t){ 0 });
    connection_wait(connection, PHASE_BODY, connection->settings->body_timeout,
                    connection->body_allowance);
}

void connection_allow(struct exchange *exchange, size_t body_size) {
    exchange->connection->body_allowance = body_size;
    wait_for_body(exchange->connection);
    ev_feed_event(EV_DEFAULT, &exchange->connection->writable, EV_CUSTOM);
}

static void hand_to_service(struct connection *connection, uint64_t body_size) {
    const struct http_service *service = connection->settings->service;
    connection_stop_waiting(connection);
    connection->phase = PHASE_SERVING;
    if (body_size > connection->body_allowance)
        service->admit(connection->exchange, body_size);
    else
        service->serve(connection->exchange);
}

static void feed_request(struct connection *connection, struct slice *input) {
    struct http_request *request = &connection->exchange->request;
    size_t head_before = request->head.size, body_before = request->body.size;
    request_feed(request, input);
    uint64_t body_size = MAX(request->content_length, request->body.size);
    if (request->stage == REQUEST_MALFORMED)
        connection_refuse(connection->exchange, request->fault_status, request->fault);
    else if (request->stage == REQUEST_WHOLE || body_size > connection->body_allowance)
        hand_to_service(connection, body_size);
    else if (connection->phase == PHASE_BODY)
        connection_extend_deadline(connection, request->body.size - body_before);
    else if (request->stage == REQUEST_IN_BODY)
        wait_for_body(connection);
    else if (head_before == 0)
        connection_wait(connection, PHASE_HEAD, connection->settings->header_timeout, 0);
}

bool reading_is_due(const struct connection *connection) {
    return connection->phase <= PHASE_BODY ||
           (connection->is_upgraded && connection->phase == PHASE_STREAMING);
}

/* Returns what must wait for the next turn of the client. */
static struct slice take_input(struct connection *connection, struct slice input) {
    if (connection->is_upgraded) {
        connection->settings->service->hear(connection->exchange, &input);
        return input;
    }
    if (connection->phase == PHASE_IDLE) {
        while (input.size > 0 && (input.data[0] == '\r' || input.data[0] == '\n'))
            input = slice_after(input, 1);
        if (input.size == 0)
            return input;
        connection_begin_exchange(connection);
    }
    do
        feed_request(connection, &input);
    while (input.size > 0 && reading_is_due(connection));
    return input;
}

void reading_resume(struct connection *connection) {
    struct buffer *unread = &connection->unread;
    struct slice rest = take_input(connection, buffer_slice(unread));
    buffer_consume(unread, unread->size - rest.size);
    if (unread->size == 0)
        drop_buffer(unread);
    if (unread->size < READ_BYTES)
        start_reading(connection);
    connection_account(connection);
}

/* The client may only have closed its own half, so an answer that is due is still sent. */
static void on_input_ended(struct connection *connection) {
    ev_io_stop(EV_DEFAULT, &connection->readable);
    if (connection->phase == PHASE_SERVING)
        connection->settings->service->on_leave(connection->exchange);
    else if (connection->phase == PHASE_STREAMING ||
             (connection->phase != PHASE_WRITING && !ev_is_pending(&connection->writable)))
        connection_close(connection);
}

static bool reads_into_body(const struct connection *connection) {
    return connection->phase == PHASE_BODY && connection->unread.size == 0 &&
           connection->exchange->request.content_length > 0;
}

void reading_linger(struct connection *connection) {
    transport_end_tls(&connection->transport);
    shutdown(connection->transport.fd, SHUT_WR);
    drop_buffer(&connection->unread);
    connection_wait(connection, PHASE_LINGERING,
                    connection_is_draining() ? DRAIN_GRACE_S : LINGER_S, 0);
    start_reading(connection);
}

void reading_shake_hands(struct connection *connection) {
    enum handshake step = transport_shake_hands(&connection->transport);
    bool wants_room = step == HANDSHAKE_WANTS_ROOM;
    ev_io_stop(EV_DEFAULT, wants_room ? &connection->readable : &connection->writable);
    ev_io_start(EV_DEFAULT, wants_room ? &connection->writable : &connection->readable);
    if (step == HANDSHAKE_DONE) {
        connection_wait(
            connection, PHASE_IDLE,
            connection_is_draining() ? DRAIN_GRACE_S : connection->settings->header_timeout, 0);
    } else if (step == HANDSHAKE_IS_PLAIN_HTTP) {
        connection_begin_exchange(connection);
        connection_refuse(
            connection->exchange, 400,
            "this port speaks TLS; use https:// or wss://, and take a key that was just sent to "
            "have been seen");
    } else if (step == HANDSHAKE_FAILED) {
        reading_linger(connection);
    }
}

void reading_on_readable(struct ev_loop *loop, ev_io *watcher, int events UNUSED) {
    static char spare[READ_BYTES];
    struct connection *connection = OWNER_OF(watcher, struct connection, readable);
    if (connection->phase == PHASE_HANDSHAKE) {
        reading_shake_hands(connection);
        return;
    }
    size_t room = connection->phase == PHASE_IDLE ? FIRST_READ_BYTES : sizeof spare;
    char *bytes = reads_into_body(connection)
                      ? request_room_for_body(&connection->exchange->request, &room)
                      : spare;
    ssize_t size = transport_read(&connection->transport, bytes, room);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        on_input_ended(connection);
    if (size <= 0 || connection->phase == PHASE_LINGERING)
        return;

    struct slice input = { bytes, (size_t)size };
    if (reading_is_due(connection) && connection->unread.size == 0)
        input = take_input(connection, input);
    buffer_add(&connection->unread, input);
    if (connection->unread.size >= READ_BYTES)
        ev_io_stop(loop, watcher);
    else if (((size_t)size == room && reads_into_body(connection)) ||
             transport_has_input(&connection->transport))
        ev_feed_event(loop, watcher, EV_READ);
    connection_account(connection);
}
