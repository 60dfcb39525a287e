name: on_call.unit_status
description: >-
  Say whether a systemd unit is running, since when, and how it last ended. Not for its log; use
  on_call.journal.
tags: [on-call, systemd]
endpoint:
  command:
    - systemctl
    - show
    - --property=Id,LoadState,ActiveState,SubState,Result,ActiveEnterTimestamp,NRestarts,MemoryCurrent
    - --
    - "{unit}"
  stdin: none
  output: lines
parameters:
  properties:
    unit: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9:_.@-]*$", examples: [nginx.service]}
  required: [unit]
  additionalProperties: false
required_scope: "on-call:read"
read_only: true
sandbox: {extends: on-call-systemd, user: toolgate-reader}
