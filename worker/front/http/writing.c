/* What a client is sent: a whole response, or a stream as fast as it reads. */
#include "worker/front/http/state.h"

#include <errno.h>

static void on_response_sent(struct connection *connection) {
    bool has_more = connection->exchange->request.stage != REQUEST_WHOLE ||
                    connection->unread.size > 0 || connection->is_upgraded;
    connection_end_exchange(connection);
    ev_io_stop(EV_DEFAULT, &connection->writable);
    if (!connection->is_last && !connection_is_draining()) {
        connection_wait(connection, PHASE_IDLE, connection->settings->idle_timeout, 0);
        reading_resume(connection);
    } else if (has_more) {
        reading_linger(connection);
    } else {
        connection_close(connection);
    }
}

static void write_response(struct connection *connection) {
    struct http_response *response = &connection->exchange->response;
    ssize_t size = response_write(response, &connection->transport);
    if (size < 0 && errno != EAGAIN) {
        connection_close(connection);
    } else if (response_unsent(response) == 0) {
        on_response_sent(connection);
    } else if (ev_is_active(&connection->writable)) {
        connection_extend_deadline(connection, (size_t)MAX(size, 0));
    } else {
        ev_io_start(EV_DEFAULT, &connection->writable);
        connection_wait(connection, PHASE_WRITING, connection->settings->body_timeout,
                        connection->is_keyless ? 0 : splice_size(&response->body));
        connection_account(connection);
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
void writing_stream(struct connection *connection, bool is_quiet) {
    struct http_response *response = &connection->exchange->response;
    top_up(connection, is_quiet);
    ssize_t size = response_unsent(response) ? response_write(response, &connection->transport) : 0;
    if (size < 0 && errno != EAGAIN) {
        connection_close(connection);
        return;
    }
    if (connection->is_upgraded)
        reading_resume(connection);
    top_up(connection, false);
    if (response_unsent(response) == 0 && response->is_whole) {
        on_response_sent(connection);
    } else if (response_unsent(response) == 0) {
        ev_io_stop(EV_DEFAULT, &connection->writable);
        connection_set_deadline(connection, connection->settings->keep_alive);
    } else if (ev_is_active(&connection->writable)) {
        connection_extend_deadline(connection, (size_t)MAX(size, 0));
    } else {
        ev_io_start(EV_DEFAULT, &connection->writable);
        connection_set_deadline(connection, connection->settings->body_timeout);
    }
}

/* Also where the service's replies take effect. */
void writing_on_writable(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED) {
    struct connection *connection = OWNER_OF(watcher, struct connection, writable);
    if (connection->phase == PHASE_HANDSHAKE)
        reading_shake_hands(connection);
    else if (connection->phase == PHASE_WRITING)
        write_response(connection);
    else if (connection->phase == PHASE_STREAMING)
        writing_stream(connection, false);
    else if (reading_is_due(connection))
        reading_resume(connection);
}
