/* Which nodes there are. One is live while its connection holds the lock on its number. */
#include "worker/store/postgres/postgres.h"

#define NODE_LOCKS                                                                                 \
    "pg_locks WHERE locktype = 'advisory' AND classid = " NODE_LOCK " AND objsubid = 2 AND "       \
    "granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
#define IN_MS(time) "(date_part('epoch', " time ") * 1000)::bigint"
#define SEEN_MS IN_MS("seen")
#define SINCE_MS IN_MS("CASE WHEN live THEN joined ELSE seen END")

/* A connection may outlive its node for a while, but only a node that lives goes on beating. */
static bool fail_as_taken(const char *name, uint64_t seen_ms, struct error *err) {
    static uint64_t first_seen_ms;
    first_seen_ms = first_seen_ms ?: seen_ms;
    if (seen_ms == first_seen_ms)
        return fail(err, ERR_IO, "waiting for an earlier connection of the node '%s' to end", name);
    return fail(err, ERR_CONFIG,
                "another running gateway is the node '%s'; give this one a store.node and a "
                "state_dir of its own",
                name);
}

bool postgres_join(struct postgres *postgres, const char *run, struct error *err) {
    struct session *session = &postgres->session;
    const char *name = postgres->database.node;
    scoped(result) PGresult *found = NULL;
    QUEUE(session,
          "INSERT INTO nodes (name) SELECT $1 WHERE NOT EXISTS (SELECT FROM nodes WHERE name = $1) "
          "ON CONFLICT DO NOTHING",
          AS_TEXT(name));
    /* What an earlier worker of this very gateway left could still be writing. */
    QUEUE(session,
          "SELECT pg_terminate_backend(pid) FROM " NODE_LOCKS
          " AND objid = (SELECT number FROM nodes WHERE name = $1 AND run = $2)",
          AS_TEXT(name), AS_TEXT(run));
    QUEUE(session,
          "SELECT pg_try_advisory_lock(" NODE_LOCK ", number)::int::bigint, " SEEN_MS
          " FROM nodes WHERE name = $1",
          AS_TEXT(name));
    if (!session_run(session, "take this node's name", &found, err))
        return false;
    if (!result_number(found, 0, 0))
        return fail_as_taken(name, result_number(found, 0, 1), err);

    QUEUE(session,
          "UPDATE nodes SET puts = CASE WHEN run = $2 THEN puts ELSE '{}' END, run = $2, "
          "joined = now(), seen = now() WHERE name = $1",
          AS_TEXT(name), AS_TEXT(run));
    QUEUE(session, "NOTIFY " NODES_CHANNEL);
    return session_run(session, "join the other nodes", NULL, err);
}

static struct message_node node_at(const PGresult *nodes, int row) {
    return (struct message_node){ PQgetvalue(nodes, row, 0), result_number(nodes, row, 1),
                                  result_number(nodes, row, 2) };
}

static bool was_told(const PGresult *told, int row, const struct message_node *node) {
    if (row >= PQntuples(told))
        return false;
    struct message_node old = node_at(told, row);
    return !strcmp(old.name, node->name) && old.is_live == node->is_live &&
           old.seen_ms == node->seen_ms;
}

/* A chain that no node owns up to must be verified too. Each costs one look in the index. */
bool postgres_tell_nodes(struct postgres *postgres, const struct news *news, struct error *err) {
    scoped(result) PGresult *told = take(postgres->nodes);
    QUEUE(&postgres->session,
          "WITH RECURSIVE chains (name) AS (SELECT min(node) FROM audit UNION ALL "
          "  SELECT (SELECT min(node) FROM audit WHERE node > name) FROM chains "
          "  WHERE name IS NOT NULL) "
          "SELECT name, live::int::bigint, " SINCE_MS " FROM ("
          "  SELECT *, number::oid IN (SELECT objid FROM " NODE_LOCKS ") AS live "
          "  FROM nodes FULL JOIN chains USING (name)) AS every "
          "WHERE name IS NOT NULL ORDER BY name");
    if (!session_run(&postgres->session, "see which nodes there are", &postgres->nodes, err))
        return false;
    for (int row = 0; row < PQntuples(postgres->nodes); row++) {
        struct message_node node = node_at(postgres->nodes, row);
        if (!was_told(told, row, &node))
            news->on_node(news->context, &node);
    }
    return true;
}
