#include "worker/openapi/redirect.h"

#include "common/url.h"
#include "worker/shared/outbound/url.h"

static bool is_a_redirect(unsigned status) {
    return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

/* A server may undo an escape before it resolves the dots. */
static bool could_climb(const char *path) {
    scoped(memory) char *alone = text_format("%.*s", (int)strcspn(path, "?#"), path);
    return strstr(alone, "..") || strcasestr(alone, "%2e") || strchr(alone, '\\');
}

static bool lies_within(const char *url, const char *bounds) {
    struct slice origin = url_origin(url), base = slice_of(bounds + url_origin(bounds).size);
    const char *path = url + origin.size;
    base.size -= slice_ends_with(base, SLICE("/"));
    return url_shares_origin(url, bounds) && !memchr(origin.data, '@', origin.size) &&
           slice_starts_with(slice_of(path), base) && strchr("/?#", path[base.size]) &&
           (base.size == 0 || !could_climb(path));
}

char *redirect_target(const struct exchange *exchange, const char *url, const char *bounds) {
    if (!is_a_redirect(exchange->status))
        return NULL;
    scoped(memory) char *target = url_resolve(url, outbound_header(exchange, "Location"));
    if (!target || !lies_within(target, bounds))
        return NULL;
    target[strcspn(target, "#")] = '\0';
    return take(target);
}
