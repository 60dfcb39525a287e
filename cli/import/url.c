#include "cli/import/url.h"

#include "cli/import/entry.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-" DIGITS

/* People leave / ? and # unescaped in a database's password, so there the last @ decides. */
static const char *end_of_credentials(const char *start, bool is_web) {
    size_t size = strcspn(start, is_web ? "/?# \"" : " \"");
    const char *next_url = memmem(start, size, "://", strlen("://"));
    return memrchr(start, '@', next_url ? (size_t)(next_url - start) : size);
}

bool url_find(const char *text, struct url *url) {
    const char *mark = strstr(text, "://"), *scheme = mark;
    while (scheme && scheme > text && (isalnum((unsigned char)scheme[-1]) || scheme[-1] == '+'))
        scheme--;
    if (scheme == mark)
        return false;
    *url = (struct url){ .scheme = { scheme, (size_t)(mark - scheme) } };
    bool is_web = memmem(scheme, url->scheme.size, "http", strlen("http"));
    const char *start = mark + strlen("://"), *at = end_of_credentials(start, is_web);
    if (at) {
        const char *colon = memchr(start, ':', (size_t)(at - start));
        url->credentials = (struct slice){ start, (size_t)(at - start) };
        if (colon && colon + 1 < at)
            url->secret = (struct slice){ colon + 1, (size_t)(at - colon - 1) };
        else if (is_web || matches(scheme, "redis* nats:*"))
            url->secret = (struct slice){ start, (size_t)((colon ?: at) - start) };
        start = at + 1;
    }
    url->hosts = (struct slice){ start, strcspn(start, "/?#; \"'") };
    url->rest = start + url->hosts.size;
    return true;
}

const char *usual_port(const char *service) {
    static const struct pair ports[] = {
        { "https wss", "443" },         { "http ws", "80" },  { "postgres* pg", "5432" },
        { "mysql* mariadb*", "3306" },  { "redis*", "6379" }, { "mongo mongodb", "27017" },
        { "mssql* sqlserver", "1433" }, { "amqp", "5672" },   { "amqps", "5671" },
        { "bolt* neo4j*", "7687" },     { "nats", "4222" },
    };
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        if (matches(service, ports[i].name))
            return ports[i].value;
    return NULL;
}

const char *place_of(const char *host, const char *port, struct arena *arena) {
    size_t size = host[0] == '[' ? strspn(host, "[]:abcdefABCDEF" DIGITS) : 0;
    const char *bracket = memchr(host, ']', size);
    size = bracket ? (size_t)(bracket + 1 - host) : strspn(host, HOST_CHARACTERS);
    port = host[size] == ':' ? host + size + 1 : host[size] ? NULL : port;
    if (size == 0 || !port || !port[0] || port[strspn(port, DIGITS)] ||
        matches(host, "0.0.0.0 0.0.0.0:*"))
        return NULL;
    return arena_format(arena, "%.*s:%s", (int)size, host, port);
}

struct strings url_places(const struct url *url, struct arena *arena) {
    struct strings places = { 0 };
    const char *port = usual_port(arena_copy(arena, url->scheme));
    for (struct slice rest = url->hosts, host; slice_split(&rest, ',', &host);) {
        const char *place = place_of(arena_copy(arena, host), port, arena);
        if (place)
            strings_add(&places, arena, place);
    }
    return places;
}
