#include "worker/front/http/connection.h"

#include "worker/front/budget.h"

#include <errno.h>
#include <ev.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>

#define READ_BYTES KiB(64)
#define FIRST_READ_BYTES KiB(8) /* so that most of a large body can be read into its place */
#define LINGER_S 5.0
#define EVICTION_GRACE_S 0.1
#define DRAIN_GRACE_S 1.0

enum phase {
    PHASE_HANDSHAKE,
    PHASE_IDLE,
    PHASE_HEAD,
    PHASE_BODY,
    PHASE_SERVING, /* the service has the exchange */
    PHASE_WRITING,
    PHASE_STREAMING,
    PHASE_LINGERING, /* closing with input unread would reset the connection, and lose the answer */
};

struct connection {
    struct transport transport;
    enum phase phase;
    const struct http_settings *settings;
    ev_io readable, writable;
    ev_timer deadline;
    struct buffer unread;      /* arrived while it was our turn */
    struct exchange *exchange; /* NULL while idle or lingering */
    struct buffer memo;
    size_t body_allowance;
    bool is_last; /* no exchange follows this one */
    bool is_upgraded;
    bool is_keyless; /* its answer is then large only because it repeats a long id */

    LIST_ENTRY(connection) among_all;
    TAILQ_ENTRY(connection) among_evictable;
    bool is_evictable;
    double evictable_since;
    size_t held;
    char address[INET6_ADDRSTRLEN];
};

static LIST_HEAD(, connection) all;
static size_t count;
static bool is_draining, is_room_wanted;
/* Those that anyone could have opened, without a key, oldest first; and what they hold. */
static TAILQ_HEAD(, connection) evictable = TAILQ_HEAD_INITIALIZER(evictable);
static struct budget evictable_bytes = { .limit = MiB(32) };

static void set_deadline(struct connection *connection, double seconds) {
    ev_timer_stop(EV_DEFAULT, &connection->deadline);
    ev_timer_set(&connection->deadline, seconds, 0);
    ev_timer_start(EV_DEFAULT, &connection->deadline);
}

/* Each byte of a body earns a little time, so a slow link gets through and a dribble does not. */
static void extend_deadline(struct connection *connection, size_t size) {
    double earned = ev_timer_remaining(EV_DEFAULT, &connection->deadline) +
                    (double)size / SLOWEST_BYTES_A_SECOND;
    set_deadline(connection, MIN(earned, connection->settings->body_timeout));
}

static void stop_waiting(struct connection *connection) {
    ev_timer_stop(EV_DEFAULT, &connection->deadline);
    if (connection->is_evictable)
        TAILQ_REMOVE(&evictable, connection, among_evictable);
    connection->is_evictable = false;
    budget_set(&evictable_bytes, &connection->held, 0);
}

/* Only a client with a key gets to send or receive a large message, so it keeps its place. */
static void wait_for_client(struct connection *connection, enum phase phase, double seconds,
                            size_t message_size) {
    stop_waiting(connection);
    connection->phase = phase;
    set_deadline(connection, seconds);
    if (message_size > SMALL_MESSAGE_BYTES)
        return;
    connection->is_evictable = true;
    connection->evictable_since = ev_now(EV_DEFAULT);
    TAILQ_INSERT_TAIL(&evictable, connection, among_evictable);
}

static void begin_exchange(struct connection *connection) {
    connection->exchange = allocate(sizeof *connection->exchange);
    connection->exchange->connection = connection;
    connection->exchange->address = connection->address;
    connection->exchange->certificate = transport_subject(&connection->transport);
    connection->exchange->settings = connection->settings;
    connection->exchange->memo = &connection->memo;
    connection->body_allowance = SMALL_MESSAGE_BYTES;
    connection->phase = PHASE_HEAD;
}

static void end_exchange(struct connection *connection) {
    scoped(memory) struct exchange *exchange = take(connection->exchange);
    if (!exchange)
        return;
    connection->settings->service->on_end(exchange);
    drop_request(&exchange->request);
    drop_response(&exchange->response);
}

static void close_connection(struct connection *connection) {
    bool is_cut_short = connection->exchange != NULL;
    stop_waiting(connection);
    end_exchange(connection);
    if (!is_cut_short)
        transport_end_tls(&connection->transport);
    ev_io_stop(EV_DEFAULT, &connection->readable);
    ev_io_stop(EV_DEFAULT, &connection->writable);
    LIST_REMOVE(connection, among_all);
    drop_transport(&connection->transport);
    drop_buffer(&connection->unread);
    drop_buffer(&connection->memo);
    free(connection);
    count--;
}

/* May close any connection, this one included. */
static void account_for(struct connection *connection) {
    const struct exchange *exchange = connection->exchange;
    if (!connection->is_evictable || !exchange)
        return;
    budget_set(&evictable_bytes, &connection->held,
               connection->unread.capacity + exchange->request.head.capacity +
                   exchange->request.body.capacity + response_unsent(&exchange->response));
    while (evictable_bytes.used > evictable_bytes.limit)
        close_connection(TAILQ_FIRST(&evictable));
}

void connection_respond(struct exchange *exchange, unsigned status) {
    struct connection *connection = exchange->connection;
    const struct http_request *request = &exchange->request;
    bool is_streamed = exchange->response.is_streamed;
    connection->is_last = is_draining || is_room_wanted || request->stage != REQUEST_WHOLE ||
                          !request->keeps_alive || connection->is_upgraded ||
                          (is_streamed && request->is_http_1_0);
    is_room_wanted = false;
    connection->is_keyless = status == 401;
    response_seal(&exchange->response, request, status, connection->is_last);
    stop_waiting(connection);
    connection->phase = is_streamed ? PHASE_STREAMING : PHASE_WRITING;
    connection_wake(exchange);
}

void connection_stream(struct exchange *exchange) {
    exchange->response.is_streamed = true;
    connection_respond(exchange, 200);
}

static void start_reading(struct connection *connection) {
    ev_io_start(EV_DEFAULT, &connection->readable);
    if (transport_has_input(&connection->transport))
        ev_feed_event(EV_DEFAULT, &connection->readable, EV_READ);
}

void connection_upgrade(struct exchange *exchange) {
    exchange->connection->is_upgraded = exchange->response.is_streamed = true;
    connection_respond(exchange, SWITCHING_PROTOCOLS);
}

void connection_wake(struct exchange *exchange) {
    if (!ev_is_active(&exchange->connection->writable))
        ev_feed_event(EV_DEFAULT, &exchange->connection->writable, EV_WRITE);
}

static void refuse(struct exchange *exchange, unsigned status, const char *message) {
    response_explain(&exchange->response, message);
    connection_respond(exchange, status);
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
    wait_for_client(connection, PHASE_BODY, connection->settings->body_timeout,
                    connection->body_allowance);
}

void connection_allow(struct exchange *exchange, size_t body_size) {
    exchange->connection->body_allowance = body_size;
    wait_for_body(exchange->connection);
    ev_feed_event(EV_DEFAULT, &exchange->connection->writable, EV_CUSTOM);
}

static void hand_to_service(struct connection *connection, uint64_t body_size) {
    const struct http_service *service = connection->settings->service;
    stop_waiting(connection);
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
        refuse(connection->exchange, request->fault_status, request->fault);
    else if (request->stage == REQUEST_WHOLE || body_size > connection->body_allowance)
        hand_to_service(connection, body_size);
    else if (connection->phase == PHASE_BODY)
        extend_deadline(connection, request->body.size - body_before);
    else if (request->stage == REQUEST_IN_BODY)
        wait_for_body(connection);
    else if (head_before == 0)
        wait_for_client(connection, PHASE_HEAD, connection->settings->header_timeout, 0);
}

static bool is_reading(const struct connection *connection) {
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
        begin_exchange(connection);
    }
    do
        feed_request(connection, &input);
    while (input.size > 0 && is_reading(connection));
    return input;
}

static void resume_reading(struct connection *connection) {
    struct buffer *unread = &connection->unread;
    struct slice rest = take_input(connection, buffer_slice(unread));
    buffer_consume(unread, unread->size - rest.size);
    if (unread->size == 0)
        drop_buffer(unread);
    if (unread->size < READ_BYTES)
        start_reading(connection);
    account_for(connection);
}

/* The client may only have closed its own half, so an answer that is due is still sent. */
static void on_input_ended(struct connection *connection) {
    ev_io_stop(EV_DEFAULT, &connection->readable);
    if (connection->phase == PHASE_SERVING)
        connection->settings->service->on_leave(connection->exchange);
    else if (connection->phase == PHASE_STREAMING ||
             (connection->phase != PHASE_WRITING && !ev_is_pending(&connection->writable)))
        close_connection(connection);
}

static bool reads_into_body(const struct connection *connection) {
    return connection->phase == PHASE_BODY && connection->unread.size == 0 &&
           connection->exchange->request.content_length > 0;
}

static void linger(struct connection *connection) {
    transport_end_tls(&connection->transport);
    shutdown(connection->transport.fd, SHUT_WR);
    drop_buffer(&connection->unread);
    wait_for_client(connection, PHASE_LINGERING, is_draining ? DRAIN_GRACE_S : LINGER_S, 0);
    start_reading(connection);
}

static void shake_hands(struct connection *connection) {
    enum handshake step = transport_shake_hands(&connection->transport);
    bool wants_room = step == HANDSHAKE_WANTS_ROOM;
    ev_io_stop(EV_DEFAULT, wants_room ? &connection->readable : &connection->writable);
    ev_io_start(EV_DEFAULT, wants_room ? &connection->writable : &connection->readable);
    if (step == HANDSHAKE_DONE) {
        wait_for_client(connection, PHASE_IDLE,
                        is_draining ? DRAIN_GRACE_S : connection->settings->header_timeout, 0);
    } else if (step == HANDSHAKE_IS_PLAIN_HTTP) {
        begin_exchange(connection);
        refuse(connection->exchange, 400,
               "this port speaks TLS; use https:// or wss://, and take a key that was just sent to "
               "have been seen");
    } else if (step == HANDSHAKE_FAILED) {
        linger(connection);
    }
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events UNUSED) {
    static char spare[READ_BYTES];
    struct connection *connection = OWNER_OF(watcher, struct connection, readable);
    if (connection->phase == PHASE_HANDSHAKE) {
        shake_hands(connection);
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
    if (is_reading(connection) && connection->unread.size == 0)
        input = take_input(connection, input);
    buffer_add(&connection->unread, input);
    if (connection->unread.size >= READ_BYTES)
        ev_io_stop(loop, watcher);
    else if (((size_t)size == room && reads_into_body(connection)) ||
             transport_has_input(&connection->transport))
        ev_feed_event(loop, watcher, EV_READ);
    account_for(connection);
}

static void on_response_sent(struct connection *connection) {
    bool has_more = connection->exchange->request.stage != REQUEST_WHOLE ||
                    connection->unread.size > 0 || connection->is_upgraded;
    end_exchange(connection);
    ev_io_stop(EV_DEFAULT, &connection->writable);
    if (!connection->is_last && !is_draining) {
        wait_for_client(connection, PHASE_IDLE, connection->settings->idle_timeout, 0);
        resume_reading(connection);
    } else if (has_more) {
        linger(connection);
    } else {
        close_connection(connection);
    }
}

static void write_response(struct connection *connection) {
    struct http_response *response = &connection->exchange->response;
    ssize_t size = response_write(response, &connection->transport);
    if (size < 0 && errno != EAGAIN) {
        close_connection(connection);
    } else if (response_unsent(response) == 0) {
        on_response_sent(connection);
    } else if (ev_is_active(&connection->writable)) {
        extend_deadline(connection, (size_t)MAX(size, 0));
    } else {
        ev_io_start(EV_DEFAULT, &connection->writable);
        wait_for_client(connection, PHASE_WRITING, connection->settings->body_timeout,
                        connection->is_keyless ? 0 : splice_size(&response->body));
        account_for(connection);
    }
}

static void top_up(struct connection *connection, bool is_quiet) {
    struct http_response *response = &connection->exchange->response;
    if (response->is_whole || (response->sent > 0 && response_unsent(response) > 0))
        return;
    size_t begun = response_begin_part(response);
    bool has_more =
        connection->settings->service->fill(connection->exchange, &response->body.text, is_quiet);
    response_end_part(response, begun, !has_more);
}

/* The deadline is the client's while it has something to read, and otherwise our next sign of life.
 */
static void write_stream(struct connection *connection, bool is_quiet) {
    struct http_response *response = &connection->exchange->response;
    top_up(connection, is_quiet);
    ssize_t size = response_unsent(response) ? response_write(response, &connection->transport) : 0;
    if (size < 0 && errno != EAGAIN) {
        close_connection(connection);
        return;
    }
    if (connection->is_upgraded)
        resume_reading(connection);
    top_up(connection, false);
    if (response_unsent(response) == 0 && response->is_whole) {
        on_response_sent(connection);
    } else if (response_unsent(response) == 0) {
        ev_io_stop(EV_DEFAULT, &connection->writable);
        set_deadline(connection, connection->settings->keep_alive);
    } else if (ev_is_active(&connection->writable)) {
        extend_deadline(connection, (size_t)MAX(size, 0));
    } else {
        ev_io_start(EV_DEFAULT, &connection->writable);
        set_deadline(connection, connection->settings->body_timeout);
    }
}

/* Also where the service's replies take effect. */
static void on_writable(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED) {
    struct connection *connection = OWNER_OF(watcher, struct connection, writable);
    if (connection->phase == PHASE_HANDSHAKE)
        shake_hands(connection);
    else if (connection->phase == PHASE_WRITING)
        write_response(connection);
    else if (connection->phase == PHASE_STREAMING)
        write_stream(connection, false);
    else if (is_reading(connection))
        resume_reading(connection);
}

static void on_deadline(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct connection *connection = OWNER_OF(timer, struct connection, deadline);
    if (connection->phase == PHASE_HEAD)
        refuse(connection->exchange, 408, "the headers came too slowly (http.header_timeout_ms)");
    else if (connection->phase == PHASE_BODY)
        refuse(connection->exchange, 408, "the body came too slowly (http.body_timeout_ms)");
    else if (connection->phase == PHASE_STREAMING && !ev_is_active(&connection->writable))
        write_stream(connection, true);
    else
        close_connection(connection);
}

void connection_open(int fd, const char *address, const struct http_settings *settings) {
    struct connection *connection = allocate(sizeof *connection);
    connection->transport = (struct transport){ .fd = fd, .tls = settings->tls };
    connection->settings = settings;
    snprintf(connection->address, sizeof connection->address, "%s", address);
    ev_io_init(&connection->readable, on_readable, fd, EV_READ);
    ev_io_init(&connection->writable, on_writable, fd, EV_WRITE);
    ev_init(&connection->deadline, on_deadline);
    ev_set_priority(&connection->deadline, EV_MINPRI);
    LIST_INSERT_HEAD(&all, connection, among_all);
    count++;
    wait_for_client(connection, settings->tls ? PHASE_HANDSHAKE : PHASE_IDLE,
                    settings->header_timeout, 0);
    ev_io_start(EV_DEFAULT, &connection->readable);
}

size_t connection_count(void) {
    return count;
}

bool connection_evict(void) {
    struct connection *oldest = TAILQ_FIRST(&evictable);
    is_room_wanted = !oldest || ev_now(EV_DEFAULT) - oldest->evictable_since < EVICTION_GRACE_S;
    if (is_room_wanted)
        return false;
    close_connection(oldest);
    return true;
}

/* An exchange may have to outlive its client, so each finds the end of its input as if it had left.
 */
void connection_close_distrusted(void) {
    struct connection *connection;
    LIST_FOREACH(connection, &all, among_all)
        if (!transport_is_trusted(&connection->transport))
            shutdown(connection->transport.fd, SHUT_RDWR);
}

bool connection_is_draining(void) {
    return is_draining;
}

/* A timer that is due runs after the reads of its turn, so a request already here is answered. */
void connection_drain_all(void) {
    is_draining = true;
    struct connection *connection;
    LIST_FOREACH(connection, &all, among_all)
        if (connection->is_evictable)
            set_deadline(connection, connection->phase == PHASE_IDLE ? 0 : DRAIN_GRACE_S);
}
