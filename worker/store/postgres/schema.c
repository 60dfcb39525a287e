/* The tables on PostgreSQL, and how a database gets them. */
#include "worker/store/postgres/postgres.h"

#define MIGRATION(statements) "DO $migration$ BEGIN\n" statements "END $migration$"

/* cluster.version counts how many of these a database has had. Add to the end; change none. */
static const char *const migrations[] = {
    MIGRATION(
        "IF to_regnamespace('toolgate') IS NULL THEN CREATE SCHEMA toolgate; END IF;\n"
        "CREATE TABLE cluster (version bigint NOT NULL, key_check bytea, taken_from bytea);\n"
        "INSERT INTO cluster VALUES (0);\n"
        /* `puts` are the last that it wrote, of which it may not have heard. */
        "CREATE TABLE nodes (\n"
        "  name text COLLATE \"C\" PRIMARY KEY, number int GENERATED ALWAYS AS IDENTITY,\n"
        "  run text, joined timestamptz, seen timestamptz, puts bigint[] NOT NULL DEFAULT '{}');\n"

        "CREATE TABLE grants (\n"
        "  kind text COLLATE \"C\" CHECK (octet_length(kind) <= 32),\n"
        "  id bytea CHECK (length(id) <= 256),\n"
        "  revision bigint NOT NULL, body bytea NOT NULL, mac bytea NOT NULL,\n"
        "  change bigint GENERATED ALWAYS AS IDENTITY, PRIMARY KEY (kind, id));\n"
        "CREATE FUNCTION announce_row() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN\n"
        "  PERFORM pg_notify('" ROWS_CHANNEL "', coalesce(NEW.kind, OLD.kind) || ' ' ||\n"
        "                    encode(coalesce(NEW.id, OLD.id), 'hex'));\n"
        "  RETURN NULL;\n"
        "END $$;\n"
        "CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON grants\n"
        "  FOR EACH ROW EXECUTE FUNCTION announce_row();\n"
        /* It returns an enum put_outcome. */
        "CREATE FUNCTION put_row(_node text, _put bigint, _kind text, _id bytea,\n"
        "    _revision bigint, _body bytea, _mac bytea)\n"
        "RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN\n"
        "  IF EXISTS (SELECT FROM nodes WHERE name = _node AND _put = ANY (puts)) THEN\n"
        "    RETURN 2;\n"
        "  ELSIF _body = '' THEN\n"
        "    DELETE FROM grants WHERE (kind, id, revision) = (_kind, _id, _revision - 1);\n"
        "  ELSIF _revision = 1 THEN\n"
        "    INSERT INTO grants VALUES (_kind, _id, 1, _body, _mac) ON CONFLICT DO NOTHING;\n"
        "  ELSE\n"
        "    UPDATE grants SET revision = _revision, body = _body, mac = _mac, change = DEFAULT\n"
        "      WHERE (kind, id, revision) = (_kind, _id, _revision - 1);\n"
        "  END IF;\n"
        "  IF NOT FOUND THEN RETURN 0; END IF;\n"
        "  UPDATE nodes SET puts = (_put || puts)[1:64] WHERE name = _node;\n"
        "  RETURN 1;\n"
        "END $$;\n"

        /* `seq` is a record's number in its node's chain, and `place` in the whole trail. */
        "CREATE SEQUENCE places;\n"
        "CREATE TABLE audit (\n"
        "  place bigint NOT NULL DEFAULT nextval('places'), seq bigint, node text COLLATE \"C\",\n"
        "  record bytea NOT NULL, mac bytea NOT NULL, PRIMARY KEY (node, seq), UNIQUE (place));\n"
        "ALTER TABLE audit ALTER record SET STORAGE EXTERNAL;\n"
        "CREATE TABLE audit_blocks (block bigint PRIMARY KEY, summary bytea NOT NULL);\n"
        "ALTER TABLE audit_blocks ALTER summary SET STORAGE PLAIN;\n"
        "CREATE VIEW records AS\n"
        "  SELECT place, node, seq, convert_from(record, 'UTF8')::json AS record FROM audit;\n"),
};

static bool read_version(struct session *session, uint64_t *version, struct error *err) {
    scoped(result) PGresult *found = NULL;
    QUEUE(session, "SELECT count(*), count(*) FILTER (WHERE relname = 'cluster') FROM pg_class "
                   "WHERE relnamespace = to_regnamespace('toolgate')");
    if (!session_run(session, "look for the tables", &found, err))
        return false;
    *version = 0;
    if (result_number(found, 0, 0) == 0)
        return true;
    if (result_number(found, 0, 1) == 0)
        return fail(err, ERR_CONFIG,
                    "the database's schema 'toolgate' holds tables that are not Toolgate's; choose "
                    "another database");
    QUEUE(session, "SELECT version FROM cluster");
    if (!session_run(session, "read the tables' version", &found, err))
        return false;
    *version = result_number(found, 0, 0);
    return *version <= COUNT_OF(migrations) ||
           fail(err, ERR_CONFIG,
                "a newer Toolgate wrote the database (its schema is version %zu, and we know up to "
                "%zu); upgrade this node",
                (size_t)*version, COUNT_OF(migrations));
}

bool postgres_settle_schema(struct session *session, struct slice key_check, struct error *err) {
    uint64_t version;
    QUEUE(session, "BEGIN");
    QUEUE(session, "SELECT pg_advisory_xact_lock(" SCHEMA_LOCK ", 0)");
    if (!read_version(session, &version, err))
        return false;
    while (version < COUNT_OF(migrations))
        QUEUE(session, migrations[version++]);

    scoped(result) PGresult *stored = NULL;
    QUEUE(session,
          "UPDATE cluster SET version = $1, key_check = coalesce(key_check, $2) "
          "RETURNING key_check",
          AS_NUMBER(version), AS_BYTES(key_check));
    if (!session_run(session, "make the tables, in the schema 'toolgate'", &stored, err))
        return false;
    if (!slice_equal(result_bytes(stored, 0, 0, SIZE_MAX), key_check))
        return fail(err, ERR_CONFIG,
                    "store.key_file is not the key that this database was made with; copy that "
                    "file from another node, or choose another database");
    QUEUE(session, "COMMIT");
    return session_run(session, "make the tables", NULL, err);
}
