/* toolgate-stdio: what `toolgate stdio` becomes. It is no worker but an ordinary client, of the
 * gateway's /sse, and runs as its own user. Usage: toolgate-stdio URL PATIENCE_MS */
#include "common/buffer.h"
#include "worker/stdio/relay.h"

#include <ev.h>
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

int main(int argc, char **argv) {
    if (argc != 3 || !strstr(argv[1], "://")) {
        fputs("toolgate-stdio is started by `toolgate stdio`, not by hand\n", stderr);
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    /* Not epoll, which takes no plain file. */
    if (!ev_default_loop(EVBACKEND_POLL | EVFLAG_NOENV | EVFLAG_NOTIMERFD))
        return EXIT_FAILURE;
    const char *key = getenv("TOOLGATE_KEY");
    scoped(memory) char *url = stream_url(argv[1]);
    relay_run(url, key && *key ? key : NULL, strtod(argv[2], NULL) / 1000);
    return EXIT_SUCCESS;
}
