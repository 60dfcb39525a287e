#include "tests/support/postgres.h"

#include "tests/support/loopback.h"

#include <errno.h>
#include <fcntl.h>
#include <libpq-fe.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define QUICK_SETTINGS                                                                             \
    "fsync = off\nshared_buffers = 8MB\nmax_connections = 30\nautovacuum = off\n"                  \
    "max_worker_processes = 0\nmax_logical_replication_workers = 0\n"
#define SHARED_KEY "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff\n"

struct postgres postgres;
static char folder[] = "/tmp/toolgate-postgres-XXXXXX";
static bool has_folder;

const char *postgres_url(void) {
    if (!postgres.port)
        loopback_reserve(&postgres.port);
    return format("postgresql://toolgate:" POSTGRES_PASSWORD "@127.0.0.1:%u/toolgate",
                  postgres.port);
}

const char *postgres_store(const char *node) {
    return format("store: {url: '%s', key_file: %s, node: %s}\n", postgres_url(),
                  site_write("store.key", SHARED_KEY), node);
}

const char *in_postgres(const char *path) {
    in_site("");
    if (!has_folder)
        cr_assert(has_folder = mkdtemp(folder));
    return format("%s/%s", folder, path);
}

static bool is_serving(const char *log) {
    if (waitpid(postgres.pid, NULL, WNOHANG) != 0) {
        postgres.pid = 0;
        cr_assert_fail("PostgreSQL did not start:\n%s", site_read(log));
    }
    const char *said = site_read(log);
    return said && strstr(said, "ready to accept connections");
}

void postgres_start(const char *settings) {
    postgres_url();
    const char *argv[] = { in_checkout("tests/postgres.sh"), in_postgres(""),
                           format("%u", postgres.port), format(QUICK_SETTINGS "%s", settings),
                           NULL };
    scoped(fd) int log =
        open(in_site("postgres.log"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    postgres.pid = fork();
    if (postgres.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGQUIT);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        execv(argv[0], (char *const *)argv);
        _exit(127);
    }
    cr_assert_gt(postgres.pid, 0);
    EVENTUALLY(is_serving("postgres.log"));
}

/* Each of its children has a process group of its own. */
void postgres_signal(int signal_number) {
    cr_assert_gt(postgres.pid, 0);
    kill(postgres.pid, signal_number);
    FILE *children = fopen(format("/proc/%d/task/%d/children", postgres.pid, postgres.pid), "re");
    scoped(memory) char *word = NULL;
    for (size_t room = 0; children && getdelim(&word, &room, ' ', children) > 1;)
        kill((pid_t)strtol(word, NULL, 10), signal_number);
    cr_assert(children && fclose(children) == 0);
}

static void end_server(int signal_number) {
    kill(postgres.pid, signal_number);
    TEMP_FAILURE_RETRY(waitpid(postgres.pid, NULL, 0));
    postgres.pid = 0;
}

void postgres_stop(int signal_number) {
    postgres_signal(SIGCONT);
    end_server(signal_number);
}

void postgres_end(void) {
    if (postgres.pid) {
        kill(postgres.pid, SIGCONT);
        end_server(SIGQUIT);
    }
    pid_t remover = has_folder ? fork() : -1;
    if (remover == 0)
        _exit(execlp("rm", "rm", "-rf", folder, NULL));
    if (remover > 0)
        waitpid(remover, NULL, 0);
}

const char *postgres_query(const char *sql) {
    PGconn *connection = PQconnectdb(format("%s?sslmode=disable", postgres_url()));
    PGresult *result = PQexec(connection, sql);
    ExecStatusType status = PQresultStatus(result);
    cr_assert(status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK, "%s",
              PQerrorMessage(connection));
    scoped(buffer) struct buffer text = { 0 };
    for (int row = 0; row < PQntuples(result); row++)
        for (int column = 0; column < PQnfields(result); column++)
            buffer_format(&text, "%s%s",
                          column ? "|"
                          : row  ? "\n"
                                 : "",
                          PQgetvalue(result, row, column));
    PQclear(result);
    PQfinish(connection);
    return format("%s", buffer_text(&text));
}

bool site_is_on_postgres(void) {
    return slice_is(slice_of(getenv("TEST_STORE")), "postgres");
}

void skip_on_postgres(void) {
    if (site_is_on_postgres())
        cr_skip_test("skipped: it holds only on SQLite");
}

const char *postgres_store_unless_set(const char *settings) {
    return !site_is_on_postgres() || strstr(format("\n%s", settings), "\nstore:")
               ? ""
               : postgres_store("local");
}

void postgres_start_if_implied(void) {
    if (site_is_on_postgres() && !has_folder)
        postgres_start("");
}
