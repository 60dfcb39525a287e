#include "worker/shared/outbound/laying.h"

#include "worker/shared/net/approach.h"
#include "worker/shared/outbound/parley.h"
#include "worker/shared/outbound/trust.h"

#include <netinet/tcp.h>
#include <stdlib.h>

#define PATIENCE_SECONDS 10.
#define ADDRESS_LIFE_SECONDS 60.
#define KEEPALIVE_SECONDS 30

/* In order; those that an origin has no need of are passed at once. */
enum stage {
    STAGE_SECURING_PROXY,
    STAGE_PARLEYING,
    STAGE_SECURING_SERVER,
    STAGE_OPEN,
};

struct laying {
    struct origin *origin;
    laying_done *done;
    void *owner;
    ev_timer timer; /* first to begin, and then to give up */

    struct lookup *lookup;
    struct approach approach;
    struct line *line;
    enum stage stage;
    bool has_begun_stage;
    struct parley parley;
};

void laying_abandon(struct laying *laying) {
    if (!laying)
        return;
    ev_timer_stop(EV_DEFAULT, &laying->timer);
    lookup_abandon(laying->lookup);
    approach_hang_up(&laying->approach);
    line_close(laying->line);
    drop_parley(&laying->parley);
    free(laying);
}

static void end(struct laying *laying, const struct error *why) {
    if (why)
        laying->origin->addresses.count = 0;
    laying->done(laying->owner, why ? NULL : take(laying->line), why);
    laying_abandon(laying);
}

#define END_IN_FAILURE(laying, ...)                                                                \
    do {                                                                                           \
        struct error why_;                                                                         \
        error_set(&why_, NULL, ERR_IO, __VA_ARGS__);                                               \
        end(laying, &why_);                                                                        \
    } while (0)

/* A stage yields as a stream does: something positive once it is done. */
static ssize_t secure(struct laying *laying, const struct url *peer, const char *name,
                      struct error *why) {
    struct stream *stream = &laying->line->stream;
    if (peer->scheme != SCHEME_HTTPS)
        return 1;
    if (!laying->has_begun_stage && !trust_begin(laying->origin, peer, stream, why))
        return STREAM_FAILED;
    ssize_t outcome = stream_shake_hands(stream);
    if (outcome == STREAM_FAILED)
        trust_explain_failure(stream, name, why);
    return outcome;
}

static ssize_t talk_to_proxy(struct laying *laying, struct error *why) {
    struct parley *parley = &laying->parley;
    struct stream *stream = &laying->line->stream;
    if (!laying->has_begun_stage)
        parley_begin(parley);
    while (parley->hear) {
        char byte = 0;
        bool is_our_turn = parley->to_say.size > 0;
        ssize_t size = is_our_turn ? stream_write(stream, buffer_slice(&parley->to_say))
                                   : stream_read(stream, &byte, 1);
        if (size == STREAM_WAITS)
            return size;
        if (size <= 0) {
            error_set(why, NULL, ERR_IO, "%s hung up when asked for %s", laying->origin->hop_name,
                      laying->origin->name);
            return STREAM_FAILED;
        }
        if (is_our_turn)
            buffer_consume(&parley->to_say, (size_t)size);
        else if (!parley->hear(parley, byte, why))
            return STREAM_FAILED;
    }
    return 1;
}

static ssize_t work_on_stage(struct laying *laying, struct error *why) {
    const struct origin *origin = laying->origin;
    switch (laying->stage) {
    case STAGE_SECURING_PROXY: return secure(laying, &origin->proxy, origin->hop_name, why);
    case STAGE_PARLEYING: return talk_to_proxy(laying, why);
    case STAGE_SECURING_SERVER: return secure(laying, &origin->server, origin->name, why);
    case STAGE_OPEN: break;
    }
    return 1;
}

static void on_ready(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED) {
    struct laying *laying = watcher->data;
    struct error why;
    ssize_t outcome = 1;
    while (outcome > 0 && laying->stage != STAGE_OPEN) {
        outcome = work_on_stage(laying, &why);
        laying->has_begun_stage = outcome <= 0;
        laying->stage += outcome > 0;
    }
    if (outcome == STREAM_WAITS)
        stream_watch(&laying->line->stream);
    else
        end(laying, outcome > 0 ? NULL : &why);
}

/* The address that answered is the first to be tried next time. */
static void remember_address(struct origin *origin, const struct approach *approach) {
    origin->addresses = approach->candidates;
    origin->addresses.addresses[approach->tried - 1] = approach->candidates.addresses[0];
    origin->addresses.addresses[0] = approach->candidates.addresses[approach->tried - 1];
}

static void on_approached(struct approach *approach, int failure) {
    struct laying *laying = OWNER_OF(approach, struct laying, approach);
    if (failure) {
        END_IN_FAILURE(laying, "cannot connect to %s: %s", laying->origin->hop_name,
                       strerror(failure));
        return;
    }
    remember_address(laying->origin, approach);
    laying->line = allocate(sizeof *laying->line);
    struct stream *stream = &laying->line->stream;
    stream->fd = take_fd(&approach->fd);
    setsockopt(stream->fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ KEEPALIVE_SECONDS }, sizeof(int));
    setsockopt(stream->fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ KEEPALIVE_SECONDS }, sizeof(int));
    ev_init(&stream->watcher, on_ready);
    stream->watcher.data = laying;
    on_ready(EV_DEFAULT, &stream->watcher, 0);
}

/* `found` may run at once. No resolver gets to say where localhost is (RFC 6761). */
static void find(struct laying *laying, const char *host,
                 void (*found)(void *owner, const struct resolved *)) {
    struct resolved known = { .count = 1 };
    if (address_parse(slice_of(host), &known.addresses[0]))
        found(laying, &known);
    else if (strcmp(host, "localhost") == 0 || slice_ends_with(slice_of(host), SLICE(".localhost")))
        found(laying, &(struct resolved){ { address_of_v4(INADDR_LOOPBACK), { .bytes[15] = 1 } },
                                          .count = 2 });
    else
        laying->lookup = lookup_start(host, found, laying);
}

static void try_addresses(struct laying *laying, const struct resolved *found) {
    laying->approach.candidates = *found;
    approach_try_all(&laying->approach);
}

static void on_hop_found(void *owner, const struct resolved *found) {
    struct laying *laying = owner;
    laying->lookup = NULL;
    laying->origin->addresses_expire = ev_now(EV_DEFAULT) + ADDRESS_LIFE_SECONDS;
    if (found->count > 0)
        try_addresses(laying, found);
    else
        END_IN_FAILURE(laying, "cannot find the address of %s", laying->origin->hop_name);
}

static void find_hop(struct laying *laying) {
    const struct origin *origin = laying->origin;
    const struct url *hop = origin->proxy.scheme ? &origin->proxy : &origin->server;
    laying->approach.port = hop->port;
    if (origin->addresses.count > 0 && ev_now(EV_DEFAULT) < origin->addresses_expire)
        try_addresses(laying, &origin->addresses);
    else
        find(laying, hop->host, on_hop_found);
}

static void on_server_found(void *owner, const struct resolved *found) {
    struct laying *laying = owner;
    laying->lookup = NULL;
    laying->parley.address = found->addresses[0];
    if (found->count > 0)
        find_hop(laying);
    else
        END_IN_FAILURE(laying, "cannot find the address of %s", laying->origin->name);
}

void laying_blame_delay(const struct origin *origin, struct error *why) {
    error_set(why, NULL, ERR_TIMEOUT, "%s did not accept a connection in time", origin->hop_name);
}

static void on_too_slow(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct laying *laying = OWNER_OF(timer, struct laying, timer);
    struct error why;
    laying_blame_delay(laying->origin, &why);
    end(laying, &why);
}

static void on_begin(struct ev_loop *loop, ev_timer *timer, int events UNUSED) {
    struct laying *laying = OWNER_OF(timer, struct laying, timer);
    ev_timer_init(timer, on_too_slow, PATIENCE_SECONDS, 0);
    ev_timer_start(loop, timer);
    if (laying->origin->proxy.scheme == SCHEME_SOCKS5)
        find(laying, laying->origin->server.host, on_server_found);
    else
        find_hop(laying);
}

struct laying *laying_start(struct origin *origin, laying_done *done, void *owner) {
    struct laying *laying = allocate(sizeof *laying);
    *laying = (struct laying){ origin, done, owner, .parley.origin = origin };
    approach_init(&laying->approach, on_approached);
    ev_timer_init(&laying->timer, on_begin, 0, 0);
    ev_timer_start(EV_DEFAULT, &laying->timer);
    return laying;
}
