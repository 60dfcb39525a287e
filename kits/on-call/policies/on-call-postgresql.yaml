# The server knows the tool's `user` by the socket, so there is no password.
sockets: [/run/postgresql/.s.PGSQL.5432]
env:
  PGDATABASE: postgres # EDIT
  PGHOST: /run/postgresql
  PGAPPNAME: toolgate
  PGCLIENTENCODING: UTF8
