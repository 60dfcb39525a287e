#include "worker/stdio/dial.h"

#include "common/files.h"
#include "common/tls.h"
#include "worker/shared/outbound/outbound.h"

#include <fcntl.h>
#include <stdlib.h>

char *dial_url(const char *given, const char *path) {
    struct slice base = { given, strcspn(given, "?#") };
    const char *query = given + base.size;
    if (slice_ends_with(base, SLICE("/")))
        base.size--;
    bool has_path = !slice_ends_with(slice_head(base, base.size - strlen("/mcp")), SLICE(":/"));
    if (has_path && (slice_ends_with(base, SLICE("/mcp")) || slice_ends_with(base, SLICE("/sse"))))
        base.size -= strlen("/mcp");
    return text_format("%.*s%s%s", SLICE_ARGS(base), path, query);
}

/* Empty if no file is named. Exits unless the file has `mark` in it. */
static struct buffer read_pem(const char *command, const char *path, const char *mark,
                              const char *option) {
    struct buffer pem = { 0 };
    if (!path[0])
        return pem;
    if (!file_read(AT_FDCWD, path, MAX_TLS_FILE_BYTES, &pem))
        fprintf(stderr, "toolgate %s: cannot read %s: %m; correct %s\n", command, path, option);
    else if (!strstr(buffer_text(&pem), mark) || strstr(buffer_text(&pem), "ENCRYPTED"))
        fprintf(stderr, "toolgate %s: %s has no unencrypted %s in PEM; correct %s\n", command, path,
                mark, option);
    else
        return pem;
    exit(EXIT_FAILURE);
}

struct slice dial_read_tls_files(const char *command, char *const *files) {
    static struct buffer authorities, certificate, key;
    authorities = read_pem(command, files[0], "CERTIFICATE", "--ca-file");
    certificate = read_pem(command, files[1], "CERTIFICATE", "--cert");
    key = read_pem(command, files[2][0] ? files[2] : files[1], "PRIVATE KEY", "--cert-key");
    outbound_show_certificate(buffer_slice(&certificate), buffer_slice(&key));
    return buffer_slice(&authorities);
}
