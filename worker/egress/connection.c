#include "worker/egress/connection.h"

#include "sandbox/network/bundles.h"
#include "worker/egress/dial.h"
#include "worker/egress/fronting.h"
#include "worker/egress/swap.h"
#include "worker/shared/net/stream.h"

#include <stdlib.h>

#define HANDSHAKE_PATIENCE_S 30.0
#define HALF_CLOSED_PATIENCE_S 300.0
#define READS_A_TURN 8
/* Each direction may be left holding one read, so many connections read less at once. */
#define LARGE_READ_BYTES KiB(256)
#define SMALL_READ_BYTES KiB(32)
#define FEW_CONNECTIONS 128

struct direction {
    struct stream *from, *to;
    struct buffer unsent;
    size_t sent;
    bool has_read_all, is_over;
};

struct connection {
    LIST_ENTRY(connection) link;
    struct traffic *traffic;
    struct destination to;
    char address[ADDRESS_TEXT_SIZE];
    struct dial *dial;
    struct stream tool, host;
    struct direction outward, inward;
    bool is_shaking_hands;
    struct fronting *fronting; /* at most one of these two */
    struct swap *swap;
    ev_timer patience;
};

static size_t connection_count;

static void discard(struct connection *connection, bool with_reset) {
    LIST_REMOVE(connection, link);
    connection->traffic->count--;
    connection_count--;
    ev_timer_stop(EV_DEFAULT, &connection->patience);
    dial_abandon(connection->dial);
    stream_close(&connection->tool, with_reset);
    stream_close(&connection->host, with_reset);
    drop_buffer(&connection->outward.unsent);
    drop_buffer(&connection->inward.unsent);
    drop_fronting(&connection->fronting);
    drop_swap(&connection->swap);
    free(connection);
}

static void end(struct connection *connection, bool with_reset) {
    struct traffic *traffic = connection->traffic;
    discard(connection, with_reset);
    if (traffic->count == 0 && traffic->on_quiet)
        traffic->on_quiet(traffic);
}

/* `why` is NULL for a connection that was made. */
static void tell(const struct connection *connection, const struct error *why) {
    enum egress_verdict verdict = !why                                 ? EGRESS_CONNECTED
                                  : why->code == ERR_PERMISSION_DENIED ? EGRESS_REFUSED
                                                                       : EGRESS_FAILED;
    tally_add(&connection->traffic->tally,
              (struct message_egress_event){ verdict, connection->to.host,
                                             connection->to.dialled.port, connection->address,
                                             why ? why->message : "", 1 });
}

static void end_because(struct connection *connection, const struct error *why) {
    tell(connection, why);
    end(connection, true);
}

void drop_traffic(struct traffic *traffic) {
    static const struct error too_late = { ERR_IO,
                                           .message = "the sandbox ended before it answered" };
    for (struct connection *connection = LIST_FIRST(&traffic->connections), *next; connection;
         connection = next) {
        next = LIST_NEXT(connection, link);
        if (connection->dial || connection->is_shaking_hands)
            tell(connection, &too_late);
        discard(connection, true);
    }
    drop_tally(&traffic->tally);
}

/* Returns how much went. Where writing fails, the other direction may still have an answer. */
static size_t send_some(struct direction *direction, struct slice bytes) {
    size_t sent = 0;
    ssize_t size = 0;
    while (sent < bytes.size && (size = stream_write(direction->to, slice_after(bytes, sent))) >= 0)
        sent += (size_t)size;
    if (size == STREAM_FAILED)
        direction->is_over = true;
    return sent;
}

static bool flush(struct direction *direction) {
    direction->sent +=
        send_some(direction, slice_after(buffer_slice(&direction->unsent), direction->sent));
    if (direction->sent < direction->unsent.size)
        return false;
    direction->unsent.size = direction->sent = 0;
    return true;
}

/* Empty `bytes` are the end. */
static bool pass_on(struct connection *connection, struct direction *direction, struct slice bytes,
                    struct error *why) {
    bool is_outward = direction == &connection->outward;
    if (connection->swap)
        return (is_outward ? swap_requests : swap_responses)(connection->swap, bytes,
                                                             &direction->unsent, why);
    if (is_outward && connection->fronting && !fronting_admits(connection->fronting, bytes, why))
        return false;
    buffer_add(&direction->unsent, slice_after(bytes, send_some(direction, bytes)));
    return true;
}

/* False if the connection must be cut; `why` then has a code if that is worth a record. */
static bool carry(struct connection *connection, struct direction *direction, struct error *why) {
    static char bytes[LARGE_READ_BYTES];
    size_t most = connection_count > FEW_CONNECTIONS ? SMALL_READ_BYTES : LARGE_READ_BYTES;
    bool is_unseen = !connection->swap && direction == &connection->inward;
    for (unsigned reads = 0; !direction->is_over && flush(direction); reads++) {
        if (direction->has_read_all) {
            direction->is_over = stream_end_writing(direction->to) != STREAM_WAITS;
            break;
        }
        if (reads == READS_A_TURN) {
            direction->from->needs |= EV_READ;
            break;
        }
        ssize_t size = is_unseen
                           ? stream_splice(direction->from, direction->to, most, &direction->unsent)
                           : stream_read(direction->from, bytes, most);
        if (size == STREAM_WAITS)
            drop_buffer(&direction->unsent);
        if (size == STREAM_FAILED && direction == &connection->outward &&
            stream_is_shaking_hands(direction->from))
            return fail(why, ERR_PERMISSION_DENIED,
                        "the tool broke off TLS; for a token's host it must speak HTTPS, and "
                        "trust " OWN_AUTHORITY);
        if (size < 0)
            return size == STREAM_WAITS;
        direction->has_read_all = size == 0;
        if (!is_unseen &&
            !pass_on(connection, direction, (struct slice){ bytes, (size_t)size }, why))
            return false;
    }
    return true;
}

static void be_patient(struct connection *connection, double seconds) {
    connection->patience.repeat = seconds;
    ev_timer_again(EV_DEFAULT, &connection->patience);
}

static void relay(struct connection *connection) {
    struct direction *outward = &connection->outward, *inward = &connection->inward;
    struct error why;
    why.code = ERR_NONE;
    if (!carry(connection, outward, &why) || !carry(connection, inward, &why)) {
        if (why.code)
            tell(connection, &why);
        end(connection, true);
    } else if (outward->is_over && inward->is_over) {
        end(connection, false);
    } else {
        be_patient(connection, outward->is_over || inward->is_over ? HALF_CLOSED_PATIENCE_S : 0);
        stream_watch(&connection->tool);
        stream_watch(&connection->host);
    }
}

static void begin_relay(struct connection *connection) {
    connection->is_shaking_hands = false;
    tell(connection, NULL);
    relay(connection);
}

/* The tool is not answered until the host has proved who it is. */
static void shake_hands(struct connection *connection) {
    struct error why;
    ssize_t outcome = stream_shake_hands(&connection->host);
    if (outcome == STREAM_WAITS) {
        stream_watch(&connection->host);
    } else if (outcome == STREAM_FAILED) {
        token_host_explain_failure(connection->host.tls, &why);
        end_because(connection, &why);
    } else {
        begin_relay(connection);
    }
}

static void on_ready(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED) {
    struct connection *connection = watcher->data;
    (connection->is_shaking_hands ? shake_hands : relay)(connection);
}

static void on_patience_over(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    static const struct error silent = { ERR_IO, .message = "its TLS handshake timed out" };
    struct connection *connection = OWNER_OF(timer, struct connection, patience);
    if (connection->is_shaking_hands)
        tell(connection, &silent);
    end(connection, true);
}

static void begin_handshake(struct connection *connection, struct served_host *served) {
    struct error why;
    if (!token_host_secure(served, &connection->tool, &connection->host, &why)) {
        end_because(connection, &why);
        return;
    }
    connection->is_shaking_hands = true;
    be_patient(connection, HANDSHAKE_PATIENCE_S);
    shake_hands(connection);
}

static void on_dialled(void *owner, const struct dialled *outcome) {
    struct connection *connection = owner;
    struct served_host *served = token_host_find(&connection->to);
    connection->dial = NULL;
    connection->host.fd = outcome->fd;
    snprintf(connection->address, sizeof connection->address, "%s", outcome->address);
    if (outcome->why) {
        end_because(connection, outcome->why);
        return;
    }
    if (served || outcome->forwarder)
        connection->swap = swap_new(&connection->to, served, outcome->forwarder);
    else if (connection->to.is_named)
        connection->fronting = fronting_new();
    if (served && !served->is_plain)
        begin_handshake(connection, served);
    else
        begin_relay(connection);
}

static bool admit(const struct connection *connection, struct error *why) {
    if (!reach_allows(&connection->to, why))
        return false;
    if (connection->traffic->count > MAX_SANDBOX_CONNECTIONS ||
        connection_count > MAX_POLICY_CONNECTIONS)
        return fail(why, ERR_OVERLOADED,
                    "a sandbox may have %d connections open, and all of a tool's together %d",
                    MAX_SANDBOX_CONNECTIONS, MAX_POLICY_CONNECTIONS);
    return !connection->traffic->is_cut || fail(why, ERR_IO, "the sandbox was being killed");
}

void connection_begin(struct traffic *traffic, int fd, const struct destination *to) {
    struct connection *connection = allocate(sizeof *connection);
    struct error why;
    *connection = (struct connection){
        .traffic = traffic,
        .to = *to,
        .tool = { fd, .watcher.data = connection },
        .host = { -1, .watcher.data = connection },
        .outward = { .from = &connection->tool, .to = &connection->host },
        .inward = { .from = &connection->host, .to = &connection->tool },
    };
    ev_init(&connection->tool.watcher, on_ready);
    ev_init(&connection->host.watcher, on_ready);
    ev_init(&connection->patience, on_patience_over);
    LIST_INSERT_HEAD(&traffic->connections, connection, link);
    traffic->count++;
    connection_count++;
    if (admit(connection, &why)) {
        connection->dial = dial_start(&connection->to, on_dialled, connection);
        return;
    }
    tell(connection, &why);
    discard(connection, true);
}
