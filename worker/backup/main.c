/* toolgate-backup: makes, checks and installs backups, with the rights of whoever runs it. */
#include "common/files.h"
#include "worker/backup/actions.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool act(char **argv, struct buffer *json, struct error *err) {
    bool has_file = argv[3];
    scoped(memory) char *state_dir = realpath(argv[2], NULL);
    struct backup_order order = { state_dir, argv[3], has_file && strcmp(argv[4], "sqlite") == 0 };
    if (!state_dir || chdir(state_dir) < 0)
        return fail(err, ERR_IO, "cannot enter the state folder %s: %m", argv[2]);
    if (!has_file)
        return backup_finish(&order, json, err);
    return (strcmp(argv[1], "pack") == 0 ? backup_pack : backup_unpack)(&order, json, err);
}

int main(int argc, char **argv) {
    scoped(buffer) struct buffer json = { 0 };
    struct error err;
    if (argc != 3 && argc != 5) {
        fprintf(stderr, "%s is started by toolgate backup and toolgate restore\n", argv[0]);
        return EXIT_FAILURE;
    }
    umask(077);
    signal(SIGXFSZ, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    bool is_done = act(argv, &json, &err);
    return fd_write_all(STDOUT_FILENO, is_done ? buffer_slice(&json) : slice_of(err.message)) &&
                   is_done
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}
