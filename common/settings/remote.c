#include "common/settings/remote.h"

#include "common/bounds.h"
#include "common/files.h"
#include "common/settings/types.h"

#include <ctype.h>
#include <fcntl.h>
#include <strings.h>

#define MAX_AUTHORITIES_BYTES MiB(4)

bool has_control(struct slice text) {
    for (size_t i = 0; i < text.size; i++)
        if ((unsigned char)text.data[i] < ' ' || text.data[i] == '\x7f')
            return true;
    return false;
}

bool is_header_name(struct slice name) {
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum((unsigned char)name.data[i]) &&
            (!name.data[i] || !strchr("!#$%&'*+-.^_`|~", name.data[i])))
            return false;
    return name.size > 0;
}

bool header_is_the_transports(const char *name) {
    static const char *const ours[] = {
        "Accept",
        "Accept-Encoding",
        "Connection",
        "Content-Encoding",
        "Content-Length",
        "Content-Type",
        "Expect",
        "Host",
        "Keep-Alive",
        "Last-Event-ID",
        "MCP-Protocol-Version",
        "Mcp-Method",
        "Mcp-Name",
        "Mcp-Session-Id",
        "TE",
        "Trailer",
        "Transfer-Encoding",
        "Upgrade",
    };
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        if (strcasecmp(name, ours[i]) == 0)
            return true;
    return strncasecmp(name, "Mcp-Param-", strlen("Mcp-Param-")) == 0;
}

/* What stands between the scheme and the path; empty unless the scheme is one of `schemes`. */
static struct slice authority_of(const char *url, const char *schemes) {
    for (struct slice rest = slice_of(schemes), scheme; slice_split(&rest, ' ', &scheme);)
        if (strncasecmp(url, scheme.data, scheme.size) == 0)
            return (struct slice){ url + scheme.size, strcspn(url + scheme.size, "/?#") };
    return SLICE("");
}

static bool parse_url(const struct setting_value *value, const char *schemes, const char **field) {
    struct slice url;
    if (!setting_is_text(value) || !reading_expand(value->reading, value->node, 0, &url))
        return false;
    if (authority_of(url.data, schemes).size == 0)
        return setting_fault(value, "must be a URL: one of %s and then a host", schemes);
    if (has_control(url) || strchr(url.data, ' ') || url.size > MAX_TEXT_BYTES)
        return setting_fault(value,
                             "must be at most %zu bytes, with no space or control character; "
                             "write a space as %%20",
                             MAX_TEXT_BYTES);
    *field = url.data;
    return true;
}

static bool parse_endpoint(const struct setting_value *value, void *field) {
    static const char schemes[] = "http:// https://";
    const char **url = field;
    if (!parse_url(value, schemes, url))
        return false;
    struct slice authority = authority_of(*url, schemes);
    return !memchr(authority.data, '@', authority.size) ||
           setting_fault(value, "cannot hold a user or a password; give them in 'headers'");
}

static bool parse_proxy(const struct setting_value *value, void *field) {
    static const char schemes[] = "http:// https:// socks5:// socks5h://";
    const char **url = field;
    if (!parse_url(value, schemes, url))
        return false;
    struct slice authority = authority_of(*url, schemes);
    const char *end = memrchr(authority.data, '@', authority.size);
    const char *colon = end ? memchr(authority.data, ':', (size_t)(end - authority.data)) : NULL;
    struct arena *arena = value->reading->arena;
    if (colon && colon + 1 < end)
        strings_add(&value->reading->secrets, arena,
                    arena_copy(arena, (struct slice){ colon + 1, (size_t)(end - colon - 1) }));
    return true;
}

static bool parse_authorities(const struct setting_value *value, void *field) {
    struct reading *reading = value->reading;
    const char *path;
    scoped(buffer) struct buffer pem = { 0 };
    if (!as_path.parse(value, &path))
        return false;
    strings_add(reading->files_watched, reading->arena, path);
    if (!file_read(AT_FDCWD, path, MAX_AUTHORITIES_BYTES, &pem))
        return setting_fault(value,
                             "cannot be read: %m; name a file of at most %zu MiB that the "
                             "gateway may read",
                             MAX_AUTHORITIES_BYTES / MiB(1));
    if (!strstr(buffer_text(&pem), "CERTIFICATE-----"))
        return setting_fault(value, "holds no certificate; name a file in PEM form");
    if (strstr(pem.data, "PRIVATE KEY-----"))
        return setting_fault(value, "holds a private key; name a file of certificates alone");
    *(struct slice *)field = arena_keep(reading->arena, buffer_slice(&pem));
    return true;
}

const struct setting_type as_endpoint = { "URL", .parse = parse_endpoint };
const struct setting_type as_proxy = { "URL", .parse = parse_proxy };
const struct setting_type as_authorities = { "path", .parse = parse_authorities };
