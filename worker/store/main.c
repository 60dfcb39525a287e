/* toolgate-store: the store worker, on SQLite. */
#include "sandbox/confine/confine.h"
#include "worker/store/engines.h"
#include "worker/store/serve.h"

static struct database *open_file(const struct message_store_open *wish UNUSED,
                                  const char *password UNUSED, struct error *err) {
    return sqlite_open(SQLITE_FILE, err);
}

int main(int argc, char **argv) {
    static const struct store_kind on_sqlite = { WORKER_KEEPS_FILES, .open = open_file };
    return store_serve(&on_sqlite, argc, argv);
}
