name: log_cleanup
description: >-
  Delete log files (*.log, and rotated ones such as app.log.2.gz) that have not been written for
  some days. A person must approve each call first. For other files, use batch_delete.
tags: [local, filesystem, logs]
endpoint:
  command: [python3, -IS, ./bin/cleanup.py, logs]
  output: json
parameters:
  type: object
  properties:
    older_than_days:
      type: integer
      minimum: 1
      maximum: 36500
      default: 30
      description: Keep every log that was written within this many days.
  additionalProperties: false
auth: {required_scope: "filesystem:delete", dangerous: true}
sandbox: cleanup
guardrails:
  pre_exec_hook:
    - ../hooks/all_of.py
    - [../hooks/change_freeze.py, --file, ../hooks/FREEZE, +]
    - [../hooks/deletion_limit.py, --files, "10000"]
  sandbox: {read: [../hooks]}
