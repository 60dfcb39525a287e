name: on_call.journal
description: >-
  Read the newest lines that a systemd unit has logged, oldest first. Not for whether it is running;
  use on_call.unit_status.
tags: [on-call, systemd, logs]
endpoint:
  command:
    - journalctl
    - [--no-pager, --quiet, --utc, --output=short-iso, "--unit={unit}", "--lines={lines}"]
    - ["--since=-{minutes}min"]
    - ["--priority={priority}"]
    - ["--grep={pattern}"]
  stdin: none
  output: lines
  ok_exit_codes: [0, 1] # 1 when the pattern matches nothing
parameters:
  properties:
    unit: {enum: [nginx.service, postgresql@15-main.service]} # EDIT: the units that may be read
    lines: {type: integer, minimum: 1, maximum: 2000, default: 100}
    minutes: {type: integer, minimum: 1, maximum: 43200, description: Look back only this far.}
    priority: {enum: [crit, err, warning, notice, info], description: Only this and worse.}
    pattern: {type: string, minLength: 1, maxLength: 200, description: A regular expression.}
  required: [unit]
  additionalProperties: false
required_scope: "on-call:read"
adds_labels: [untrusted] # anyone who can reach a service can write in its log
sandbox: on-call-journal
