name: on_call.sql_cancel
description: >-
  Cancel the query that a PostgreSQL process is running. A person must approve each call first. Not
  for finding the process; use on_call.sql_query on pg_stat_activity.
tags: [on-call, postgresql]
endpoint:
  command: [psql, --no-psqlrc, --no-password, --csv, "--command=SELECT pg_cancel_backend({pid}) AS cancelled"]
  stdin: none
  output: csv
preview:
  command: [psql, --no-psqlrc, --no-password, --csv,
            "--command=SELECT usename, state, query_start, query FROM pg_stat_activity WHERE pid = {pid}"]
parameters:
  properties:
    pid: {type: integer, minimum: 1, maximum: 4194304} # an integer, so it is safe within SQL
  required: [pid]
  additionalProperties: false
auth: {required_scope: "on-call:act", dangerous: true}
sandbox: {extends: on-call-postgresql, user: toolgate-operator}
