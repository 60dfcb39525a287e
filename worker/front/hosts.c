#include "worker/front/hosts.h"

#include "worker/front/http/request.h"

#include <arpa/inet.h>
#include <ctype.h>

#define MAX_QUOTED_BYTES 256

static struct buffer own_hosts, allowed_hosts, allowed_origins;
static bool is_for_people;

static void replace(struct buffer *list, const char *lines) {
    list->size = 0;
    buffer_add_text(list, lines);
}

void hosts_configure(const struct message_listen *settings) {
    replace(&own_hosts, settings->own_hosts);
    replace(&allowed_hosts, settings->allowed_hosts);
    replace(&allowed_origins, settings->allowed_origins);
    is_for_people = settings->is_for_people;
}

static struct slice without_last(struct slice text, const char *last) {
    struct slice head = slice_head(text, text.size - 1);
    return slice_is(slice_after(text, head.size), last) ? head : text;
}

/* Leaves out the port, the brackets of an IPv6 address and the final dot of a name. */
static struct slice name_of(struct slice host) {
    size_t end = host.size;
    while (end > 0 && isdigit((unsigned char)host.data[end - 1]))
        end--;
    if (end > 1 && host.data[end - 1] == ':' &&
        (host.data[end - 2] == ']' || !memchr(host.data, ':', end - 1)))
        host = slice_head(host, end - 1);
    if (host.size > 2 && host.data[0] == '[' && host.data[host.size - 1] == ']')
        return (struct slice){ host.data + 1, host.size - 2 };
    return without_last(host, ".");
}

static bool is_loopback(struct slice name) {
    if (request_token_equal(name, SLICE("localhost")) || slice_is(name, "::1"))
        return true;
    char text[INET_ADDRSTRLEN] = "";
    if (name.size >= sizeof text || !slice_starts_with(name, SLICE("127.")))
        return false;
    memcpy(text, name.data, name.size);
    return inet_pton(AF_INET, text, &(struct in_addr){ 0 }) == 1;
}

static bool has_host(const struct buffer *list, struct slice name) {
    for (struct slice rest = buffer_slice(list), line; slice_split(&rest, '\n', &line);)
        if (name.size > 0 && request_token_equal(name_of(line), name))
            return true;
    return false;
}

static bool is_own(struct slice host) {
    return is_loopback(name_of(host)) || has_host(&own_hosts, name_of(host));
}

bool hosts_check_host(struct slice host, struct error *err) {
    if (!host.data || is_own(host) || has_host(&allowed_hosts, name_of(host)))
        return true;
    return fail(err, ERR_PERMISSION_DENIED,
                "the Host '%.*s' is not a name of this gateway; if it should be, add it to "
                "allowed_hosts in gateway.yaml",
                SLICE_ARGS(slice_head(host, MAX_QUOTED_BYTES)));
}

static bool is_own_origin(struct slice origin, struct slice scheme, struct slice host) {
    struct slice authority = slice_after(origin, scheme.size);
    return request_token_equal(slice_head(origin, scheme.size), scheme) &&
           (is_for_people ? host.size > 0 && request_token_equal(authority, host)
                          : is_own(authority));
}

bool hosts_check_origin(struct slice origin, struct slice host, struct error *err) {
    if (!origin.data || is_own_origin(origin, SLICE("http://"), host) ||
        is_own_origin(origin, SLICE("https://"), host))
        return true;
    for (struct slice rest = buffer_slice(&allowed_origins), line; slice_split(&rest, '\n', &line);)
        if (origin.size > 0 && request_token_equal(without_last(line, "/"), origin))
            return true;
    return fail(err, ERR_PERMISSION_DENIED,
                "pages from the Origin '%.*s' may not use this gateway; if they should, add it to "
                "allowed_origins in gateway.yaml",
                SLICE_ARGS(slice_head(origin, MAX_QUOTED_BYTES)));
}
