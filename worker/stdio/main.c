/* toolgate-stdio: what `toolgate stdio` becomes. It is no worker but an ordinary client, of the
 * gateway's /sse, and runs as its own user.
 * Usage: toolgate-stdio URL PATIENCE_MS [CA_FILE CERT CERT_KEY], of which the last three may be "".
 */
#include "common/files.h"
#include "common/tls.h"
#include "worker/shared/outbound/outbound.h"
#include "worker/stdio/relay.h"

#include <ev.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>

/* People give the gateway's address, or the URL that their other clients have. */
static char *stream_url(const char *given) {
    struct slice base = { given, strcspn(given, "?#") };
    const char *query = given + base.size;
    if (slice_ends_with(base, SLICE("/")))
        base.size--;
    bool has_path = !slice_ends_with(slice_head(base, base.size - strlen("/mcp")), SLICE(":/"));
    if (has_path && (slice_ends_with(base, SLICE("/mcp")) || slice_ends_with(base, SLICE("/sse"))))
        base.size -= strlen("/mcp");
    return text_format("%.*s/sse%s", SLICE_ARGS(base), query);
}

/* Empty if no file is named. Exits unless the file has `mark` in it. */
static struct buffer read_pem(const char *path, const char *mark, const char *option) {
    struct buffer pem = { 0 };
    if (!path[0])
        return pem;
    if (!file_read(AT_FDCWD, path, MAX_TLS_FILE_BYTES, &pem))
        fprintf(stderr, "toolgate stdio: cannot read %s: %m; correct %s\n", path, option);
    else if (!strstr(buffer_text(&pem), mark) || strstr(buffer_text(&pem), "ENCRYPTED"))
        fprintf(stderr, "toolgate stdio: %s has no unencrypted %s in PEM; correct %s\n", path, mark,
                option);
    else
        return pem;
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    if ((argc != 3 && argc != 6) || !strstr(argv[1], "://")) {
        fputs("toolgate-stdio is started by `toolgate stdio`, not by hand\n", stderr);
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    /* Not epoll, which takes no plain file. */
    if (!ev_default_loop(EVBACKEND_POLL | EVFLAG_NOENV | EVFLAG_NOTIMERFD))
        return EXIT_FAILURE;
    const char *key = getenv("TOOLGATE_KEY");
    scoped(memory) char *url = stream_url(argv[1]);
    static struct buffer authorities, certificate, certificate_key;
    if (argc == 6) {
        authorities = read_pem(argv[3], "CERTIFICATE", "--ca-file");
        certificate = read_pem(argv[4], "CERTIFICATE", "--cert");
        certificate_key = read_pem(argv[5][0] ? argv[5] : argv[4], "PRIVATE KEY", "--cert-key");
        outbound_show_certificate(buffer_slice(&certificate), buffer_slice(&certificate_key));
    }
    relay_run(url, key && *key ? key : NULL, buffer_slice(&authorities),
              strtod(argv[2], NULL) / 1000);
    return EXIT_SUCCESS;
}
