name: on_call.unit_restart
description: >-
  Restart a systemd unit, and wait until it is up. A person must approve each call first. Not for
  finding out what is wrong; read on_call.journal before.
tags: [on-call, systemd]
endpoint:
  command: [systemctl, --no-ask-password, restart, --, "{unit}"]
  stdin: none
preview:
  command: [systemctl, show, "--property=Id,ActiveState,ActiveEnterTimestamp,RequiredBy,BoundBy", --, "{unit}"]
parameters:
  properties:
    unit: {enum: [nginx.service, postgresql@15-main.service]} # EDIT: as in the polkit rule
  required: [unit]
  additionalProperties: false
auth: {required_scope: "on-call:act", dangerous: true}
timeout_ms: 200000 # systemd allows 90 s to stop, and as long to start
rate_limit: {qps: 0.1, burst: 10}
sandbox: {extends: on-call-systemd, user: toolgate-operator}
