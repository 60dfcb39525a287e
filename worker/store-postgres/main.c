/* toolgate-store-postgres: the store worker, on PostgreSQL. It is a program of its own so that a
 * gateway on SQLite loads no libpq. */
#include "sandbox/confine/confine.h"
#include "worker/store/engines.h"
#include "worker/store/serve.h"

int main(int argc, char **argv) {
    static const struct store_kind on_postgres = { WORKER_KEEPS_FILES | WORKER_CONNECTS,
                                                   postgres_prepare, postgres_open,
                                                   .may_be_away = true };
    return store_serve(&on_postgres, argc, argv);
}
