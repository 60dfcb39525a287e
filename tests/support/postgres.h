/* postgres.h: Debian's PostgreSQL on loopback, for one test. It starts from a copy of a cluster
 * that is made once, runs without fsync, and is stopped when the test ends.
 *
 * With TEST_STORE=postgres in the environment, site_configure gives every site one. */
#pragma once
#include "tests/support/site.h"

#define POSTGRES_PASSWORD "pg-s3cret-of-the-test"

struct postgres {
    pid_t pid; /* 0 while it is stopped */
    unsigned port;
};
extern struct postgres postgres;

/* Waits until it serves. After a stop it has the same port and data. `settings` are more lines of
 * postgresql.conf, or "". */
void postgres_start(const char *settings);
/* SIGINT is a clean stop, and SIGQUIT a crash. */
void postgres_stop(int signal_number);
/* Sends SIGSTOP or SIGCONT to all of its processes. */
void postgres_signal(int signal_number);

/* postgresql://toolgate:PASSWORD@127.0.0.1:PORT/toolgate. The port is known before it starts. */
const char *postgres_url(void);
/* A line of gateway.yaml, `store: {url, key_file, node}`. All nodes get the site's store.key. */
const char *postgres_store(const char *node);
/* Runs SQL as the gateway's user, and returns the last result as psql -At would print it, without
 * its last line end. The tables are in the schema `toolgate`. */
const char *postgres_query(const char *sql);

/* A path in a folder that it may read; the cluster is in data/. */
const char *in_postgres(const char *path);

bool site_is_on_postgres(void);
/* For a test that holds only on SQLite, as one that opens or damages its file does. */
void skip_on_postgres(void);

/* For site.c. */
const char *postgres_store_unless_set(const char *settings);
void postgres_start_if_implied(void);
void postgres_end(void);
