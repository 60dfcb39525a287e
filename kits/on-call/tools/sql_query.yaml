name: on_call.sql_query
description: >-
  Run one SQL query that only reads on PostgreSQL, and get its rows. pg_stat_activity shows what is
  running. Not for ending a query; use on_call.sql_cancel.
tags: [on-call, postgresql]
endpoint:
  command: [psql, --no-psqlrc, --no-password, --quiet, --csv, "--command={sql}"]
  stdin: none
  output: csv
parameters:
  properties:
    # psql would run a text that starts with a backslash itself, and \! is a shell.
    sql: {type: string, pattern: '^\s*[A-Za-z(]', maxLength: 20000}
  required: [sql]
  additionalProperties: false
required_scope: "on-call:read"
read_only: true # by the role's rights: see host/roles.sql
adds_labels: [untrusted]
sandbox: {extends: on-call-postgresql, user: toolgate-reader}
