#include "worker/shared/outbound/url.h"

#include <curl/curl.h>
#include <strings.h>

#define MAX_URL_BYTES KiB(8)

static void drop_url(CURLU **url) {
    curl_url_cleanup(*url);
}

static CURLU *parse(const char *text, unsigned flags) {
    scoped(url) CURLU *url = curl_url();
    return curl_url_set(url, CURLUPART_URL, text, flags) == CURLUE_OK ? take(url) : NULL;
}

static char *part_of(CURLU *url, CURLUPart part, unsigned flags) {
    char *found = NULL;
    if (url)
        curl_url_get(url, part, &found, flags);
    char *copy = text_copy(found ? found : "");
    curl_free(found);
    return copy;
}

static char *address_of(CURLU *url) {
    scoped(memory) char *host = part_of(url, CURLUPART_HOST, 0);
    scoped(memory) char *port = part_of(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    return text_format("%s%s%s", host, *port ? ":" : "", port);
}

char *url_resolve(const char *base, struct slice reference) {
    if (reference.size == 0 || reference.size > MAX_URL_BYTES ||
        memchr(reference.data, '\0', reference.size))
        return NULL;
    scoped(memory) char *text = text_format("%.*s", SLICE_ARGS(reference));
    scoped(url) CURLU *url = parse(base, 0);
    if (!url || curl_url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK)
        return NULL;
    scoped(memory) char *scheme = part_of(url, CURLUPART_SCHEME, 0);
    if (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0)
        return NULL;
    return part_of(url, CURLUPART_URL, 0);
}

static char *origin_of(const char *text) {
    scoped(url) CURLU *url = parse(text, 0);
    scoped(memory) char *scheme = part_of(url, CURLUPART_SCHEME, 0);
    scoped(memory) char *address = address_of(url);
    return url ? text_format("%s://%s", scheme, address) : NULL;
}

bool url_shares_origin(const char *url, const char *other) {
    scoped(memory) char *origin = origin_of(url);
    scoped(memory) char *other_origin = origin_of(other);
    return origin && other_origin && strcasecmp(origin, other_origin) == 0;
}

/* A proxy's URL may have another scheme, or none. */
char *url_address(const char *text) {
    scoped(url) CURLU *url = parse(text, CURLU_NON_SUPPORT_SCHEME | CURLU_GUESS_SCHEME);
    return address_of(url);
}

char *url_for_showing(const char *text) {
    static const CURLUPart hidden[] = { CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY,
                                        CURLUPART_FRAGMENT };
    scoped(url) CURLU *url = parse(text, 0);
    for (size_t i = 0; url && i < COUNT_OF(hidden); i++)
        curl_url_set(url, hidden[i], NULL, 0);
    return part_of(url, CURLUPART_URL, 0);
}
