/* toolgated: the supervisor. docs/architecture.md follows a call through it. */
#include "common/settings/config.h"
#include "supervisor/gateway.h"
#include "supervisor/service/sockets.h"

#include <ev.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define EXIT_USAGE 2

static const char usage[] =
    "Usage: toolgated [--config FILE] [--check-config]\n"
    "\n"
    "Runs the gateway between agents and their tools. `toolgate` manages it.\n"
    "\n"
    "  --config FILE    gateway.yaml; by default $TOOLGATE_CONFIG, then the one in\n"
    "                   ~/.config/toolgate, then the one in /etc/toolgate\n"
    "  --check-config   report every fault in the settings, tools and policies; serve nothing\n"
    "  --version        print the version\n"
    "  --help           print this\n"
    "\n"
    "SIGHUP reloads. SIGTERM lets the calls in flight finish, then stops.\n"
    "SIGUSR1 opens log.file again.\n";

static void prepare_process(void) {
    /* A socket that took a closed standard descriptor's number would be sent our log. */
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    drop_fd(&fd);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    ev_default_loop(EVBACKEND_EPOLL | EVFLAG_NOENV | EVFLAG_NOTIMERFD);
}

/* Under the same pid, so that whoever started us goes on watching. */
static int start_again(const char *program, char **argv) {
    sockets_pass_on();
    execv(program, argv);
    fprintf(stderr, "toolgated: cannot start %s again: %m\n", program);
    return EXIT_FAILURE;
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        { "config", required_argument, NULL, 'c' },
        { "check-config", no_argument, NULL, 't' },
        { "version", no_argument, NULL, 'v' },
        { "help", no_argument, NULL, 'h' },
        { 0 },
    };
    const char *given = NULL;
    enum gateway_purpose purpose = GATEWAY_SERVE;
    for (int option; (option = getopt_long(argc, argv, "c:h", options, NULL)) != -1;) {
        switch (option) {
        case 'c': given = optarg; break;
        case 't': purpose = GATEWAY_CHECK_CONFIG; break;
        case 'v': return puts("toolgated " TOOLGATE_VERSION) < 0;
        case 'h': return fputs(usage, stdout) < 0;
        default: fputs(usage, stderr); return EXIT_USAGE;
        }
    }
    if (optind < argc) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    struct error err;
    scoped(memory) char *path = sockets_inherit(&err) ? config_find(given, &err) : NULL;
    if (!path) {
        fprintf(stderr, "toolgated: %s\n", err.message);
        return EXIT_FAILURE;
    }
    prepare_process();
    scoped(memory) char *program = realpath("/proc/self/exe", NULL);
    int status = gateway_run(path, purpose);
    return gateway_is_restarting() ? start_again(program ?: argv[0], argv) : status;
}
