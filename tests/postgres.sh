#!/bin/sh
# Runs Debian's PostgreSQL on loopback, for a test or a benchmark, until it gets SIGINT.
# The cluster is made in FOLDER, as a copy of one that is made once for each user. It has the user
# `toolgate`, who owns the database `toolgate`. SETTINGS are lines for postgresql.conf.
# Its WAL segments have 1 MiB, to be copied quickly, unless another size is given.
# Usage: tests/postgres.sh FOLDER PORT SETTINGS [SEGMENT_MIB]
set -eu
bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

# It refuses to be root. A change of user clears the signal that would end it with its parent.
if [ "$(id -u)" = 0 ]; then
    chown -R nobody:nogroup "$1"
    exec setpriv --reuid nobody --regid nogroup --clear-groups --pdeathsig QUIT \
        sh -c "$(cat "$0")" sh "$@"
fi
cd "$1"

make_template() {
    rm -rf "$template.new"
    "$bin/initdb" -D "$template.new" -U postgres -E UTF8 --locale C --no-sync --wal-segsize 1 \
        -A scram-sha-256 --pwfile /proc/sys/kernel/random/uuid
    printf '%s\n' "CREATE USER toolgate PASSWORD 'pg-s3cret-of-the-test'" \
        'ALTER DATABASE postgres RENAME TO toolgate' 'ALTER DATABASE toolgate OWNER TO toolgate' |
        "$bin/postgres" --single -F -D "$template.new" template1
    mv "$template.new" "$template"
}

if [ ! -e data ]; then
    shelf=/var/tmp/toolgate-postgres-$(id -u)
    template=$shelf/$("$bin/postgres" --version | cksum | cut -d ' ' -f 1)
    mkdir -p "$shelf"
    [ "$(stat -c %u "$shelf")" = "$(id -u)" ]
    (flock 9 && { [ -e "$template" ] || make_template; }) 9>"$shelf/lock"
    cp -a "$template" data
    [ $# -lt 4 ] || "$bin/pg_resetwal" --wal-segsize "$4" data
fi
printf '%s\n' "listen_addresses = '127.0.0.1'" "port = $2" "unix_socket_directories = ''" \
    "dynamic_shared_memory_type = mmap" "$3" >data/postgresql.conf
exec "$bin/postgres" -D data
