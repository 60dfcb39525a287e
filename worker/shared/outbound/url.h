/* url.h: URLs, as requests read them. The caller frees the texts that these return. */
#pragma once
#include "common/buffer.h"
#include "sandbox/network/rule.h"

enum scheme {
    SCHEME_NONE,
    SCHEME_HTTP,
    SCHEME_HTTPS,
    SCHEME_SOCKS5,
    SCHEME_SOCKS5H, /* the proxy looks names up */
};

/* The slices lie in the URL. */
struct url {
    enum scheme scheme;
    struct slice credentials;  /* "user:password", with its escapes; or empty */
    char host[HOST_NAME_SIZE]; /* in lower case, without brackets */
    uint16_t port;
    struct slice target; /* path and query; may be empty */
};

/* False for another scheme, a host that is not in ASCII, a space or a control character. */
MUST_USE bool url_parse(const char *text, struct url *url);
bool url_is_http(const struct url *url); /* or https */
/* "host:port"; the scheme's usual port is left out unless `with_port`. */
void url_add_host(struct buffer *out, const struct url *url, bool with_port);

/* `reference` as seen from `base`. NULL unless that makes an http or https URL. */
char *url_resolve(const char *base, struct slice reference);
/* Whether scheme, host and port are the same. */
bool url_shares_origin(const char *url, const char *other);
/* For a message: "host:port", and the URL without its credentials, query and fragment. */
char *url_address(const char *text);
char *url_for_showing(const char *text);
