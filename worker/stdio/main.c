/* toolgate-stdio: what `toolgate stdio` becomes. It is no worker but an ordinary client, of the
 * gateway's /sse, and runs as its own user.
 * Usage: toolgate-stdio URL PATIENCE_MS [CA_FILE CERT CERT_KEY], of which the last three may be "".
 */
#include "worker/stdio/dial.h"
#include "worker/stdio/relay.h"

#include <ev.h>
#include <signal.h>
#include <stdlib.h>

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
    scoped(memory) char *url = dial_url(argv[1], "/sse");
    struct slice authorities = argc == 6 ? dial_read_tls_files("stdio", argv + 3) : SLICE("");
    relay_run(url, key && *key ? key : NULL, authorities, strtod(argv[2], NULL) / 1000);
    return EXIT_SUCCESS;
}
