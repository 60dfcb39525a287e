#include "worker/shared/outbound/parley.h"

#include "worker/shared/net/tunnel.h"

/* RFC 1928 and RFC 1929. */
enum {
    SOCKS_VERSION = 5,
    SOCKS_NO_LOGIN = 0,
    SOCKS_PASSWORD = 2,
    SOCKS_PASSWORD_VERSION = 1,
    SOCKS_CONNECT = 1,
    SOCKS_IPV4 = 1,
    SOCKS_NAME = 3,
    SOCKS_IPV6 = 4,
};

#define SAY(parley, ...) buffer_add(&(parley)->to_say, BYTES_OF(((const uint8_t[]){ __VA_ARGS__ })))

static bool hear_tunnel(struct parley *parley, char byte, struct error *err) {
    const struct origin *origin = parley->origin;
    long status = tunnel_hear(&parley->heard, byte);
    if (status == 0 || parley->heard.size > MAX_TUNNEL_ANSWER_BYTES)
        return fail(err, ERR_IO, "%s does not answer in HTTP/1.1", origin->hop_name);
    if (status / 100 == 2)
        parley->hear = NULL;
    else if (status != TUNNEL_UNDECIDED)
        return fail(err, ERR_IO, "%s refused to connect to %s, with HTTP %ld%s", origin->hop_name,
                    origin->name, status, tunnel_advice(status));
    return true;
}

/* All that has been heard, once that is at least `size` bytes. */
static const uint8_t *gather(struct parley *parley, char byte, size_t size) {
    buffer_add_byte(&parley->heard, byte);
    return parley->heard.size >= size ? (const uint8_t *)parley->heard.data : NULL;
}

static bool await(struct parley *parley, bool (*hear)(struct parley *, char, struct error *)) {
    parley->heard.size = 0;
    parley->hear = hear;
    return true;
}

/* Version, verdict, a zero, and then an address and a port that we have no use for. */
static bool hear_verdict(struct parley *parley, char byte, struct error *err) {
    const uint8_t *reply = gather(parley, byte, 5);
    if (!reply)
        return true;
    if (reply[0] != SOCKS_VERSION || reply[1] != 0)
        return fail(err, ERR_IO, "%s refused to connect to %s, with SOCKS reply %u",
                    parley->origin->hop_name, parley->origin->name, reply[1]);
    size_t address_size = reply[3] == SOCKS_IPV4   ? sizeof(struct in_addr)
                          : reply[3] == SOCKS_IPV6 ? sizeof(struct in6_addr)
                                                   : 1U + reply[4];
    return parley->heard.size < 4 + address_size + 2 || await(parley, NULL);
}

static void say_counted(struct parley *parley, struct slice text) {
    SAY(parley, (uint8_t)text.size);
    buffer_add(&parley->to_say, text);
}

static bool ask_to_connect(struct parley *parley) {
    const struct url *server = &parley->origin->server;
    struct address *address = &parley->address;
    SAY(parley, SOCKS_VERSION, SOCKS_CONNECT, 0);
    if (parley->origin->proxy.scheme == SCHEME_SOCKS5H &&
        !address_parse(slice_of(server->host), address)) {
        SAY(parley, SOCKS_NAME);
        say_counted(parley, slice_of(server->host));
    } else {
        bool is_v4 = address_is_v4(address);
        SAY(parley, is_v4 ? SOCKS_IPV4 : SOCKS_IPV6);
        buffer_add(&parley->to_say, slice_after(BYTES_OF(*address), is_v4 ? MAPPED_BITS / 8 : 0));
    }
    SAY(parley, (uint8_t)(server->port >> 8), (uint8_t)server->port);
    return await(parley, hear_verdict);
}

static bool turn_away(const struct parley *parley, struct error *err) {
    return fail(err, ERR_IO, "%s does not let us in%s", parley->origin->hop_name,
                tunnel_advice(407));
}

static bool hear_admission(struct parley *parley, char byte, struct error *err) {
    const uint8_t *reply = gather(parley, byte, 2);
    return !reply || (reply[1] == 0 ? ask_to_connect(parley) : turn_away(parley, err));
}

static bool hear_method(struct parley *parley, char byte, struct error *err) {
    const uint8_t *reply = gather(parley, byte, 2);
    struct slice password = buffer_slice(&parley->origin->proxy_login), user;
    if (!reply)
        return true;
    if (reply[0] != SOCKS_VERSION)
        return fail(err, ERR_IO, "%s does not answer in SOCKS 5", parley->origin->hop_name);
    if (reply[1] == SOCKS_NO_LOGIN)
        return ask_to_connect(parley);
    if (reply[1] != SOCKS_PASSWORD || !slice_split(&password, ':', &user) ||
        MAX(user.size, password.size) > UINT8_MAX)
        return turn_away(parley, err);
    SAY(parley, SOCKS_PASSWORD_VERSION);
    say_counted(parley, user);
    say_counted(parley, password);
    return await(parley, hear_admission);
}

void parley_begin(struct parley *parley) {
    const struct origin *origin = parley->origin;
    if (!origin->proxy.scheme || origin_is_forwarded(origin))
        return;
    bool is_http = url_is_http(&origin->proxy);
    if (is_http)
        tunnel_add_request(&parley->to_say, slice_of(origin->name),
                           buffer_slice(&origin->proxy_login));
    else if (origin->proxy_login.size > 0)
        SAY(parley, SOCKS_VERSION, 2, SOCKS_NO_LOGIN, SOCKS_PASSWORD);
    else
        SAY(parley, SOCKS_VERSION, 1, SOCKS_NO_LOGIN);
    await(parley, is_http ? hear_tunnel : hear_method);
}

void drop_parley(struct parley *parley) {
    drop_buffer(&parley->to_say);
    drop_buffer(&parley->heard);
}
