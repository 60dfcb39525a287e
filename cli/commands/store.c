/* store migrate. The databases are another program's business, so that this one links neither. */
#include "cli/output.h"
#include "common/files.h"
#include "common/json/scan.h"
#include "common/settings/config.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool run_helper(char *config, struct buffer *said) {
    scoped(memory) char *path = path_of_helper("migrate");
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    scoped(fd) int output = ends[0];
    pid_t pid = fork();
    if (pid == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execv(path, (char *[]){ path, config, NULL });
        dprintf(STDOUT_FILENO, "cannot run %s: %m; is Toolgate wholly installed?\n", path);
        _exit(127);
    }
    close(ends[1]);
    return pid > 0 && fd_read_all(output, KiB(64), said) && waitpid(pid, &status, 0) == pid &&
           status == 0;
}

static void show_migration(struct slice result) {
    if (slice_is(span_member(result, "already_migrated"), "true"))
        say(stdout, STYLE_GOOD, "The database has this state already; nothing was copied.");
    else
        say(stdout, STYLE_GOOD, "Moved %.*s rows and %.*s audit records to PostgreSQL.",
            SLICE_ARGS(span_member(result, "rows")), SLICE_ARGS(span_member(result, "records")));
    say(stdout, STYLE_PLAIN,
        "Start this gateway again, as the node 'local'. Other nodes need a copy of "
        "store.key_file.");
}

enum exit_status command_store_migrate(const struct invocation *invocation) {
    struct error err;
    scoped(memory) char *config = config_find(invocation->options[OPTION_CONFIG], &err);
    if (!config)
        return report_failure("Failed", "%s", err.message);
    scoped(buffer) struct buffer said = { 0 };
    struct slice result;
    if (!run_helper(config, &said) || !span_scan(buffer_slice(&said), &result, &err))
        return said.size > 0
                   ? report_failure("Failed", "%.*s", (int)said.size - 1, said.data)
                   : report_failure("Failed", "the migration was cut short; run it again");
    (output_is_json ? output_json : show_migration)(result);
    return STATUS_DONE;
}
