#include "common/url.h"

#include <arpa/inet.h>
#include <strings.h>

static const char *authority_in(const char *url) {
    const char *slashes = strstr(url, "://");
    return slashes ? slashes + strlen("://") : url;
}

struct slice url_origin(const char *url) {
    const char *authority = authority_in(url);
    return (struct slice){ url, (size_t)(authority - url) + strcspn(authority, "/?#") };
}

static bool has_scheme(const char *url, const char *scheme) {
    return strncasecmp(url, scheme, strlen(scheme)) == 0;
}

bool url_is_https(const char *url) {
    return has_scheme(url, "https://");
}

bool url_is_local(const char *url) {
    const char *authority = authority_in(url);
    bool has_brackets = authority[0] == '[';
    scoped(memory) char *host = text_copy(authority + has_brackets);
    host[strcspn(host, "/?#")] = '\0';
    if (strpbrk(host, "@\\"))
        return false;
    host[strcspn(host, has_brackets ? "]" : ":")] = '\0';
    return (url_is_https(url) || has_scheme(url, "http://")) && host_is_loopback(host);
}

bool host_is_loopback(const char *host) {
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, host, &v4) == 1)
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6);
    return strcasecmp(host, "localhost") == 0;
}
