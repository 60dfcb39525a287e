name: batch_delete
description: >-
  Delete some files or folders. A person must approve each call first. To delete logs by their age,
  use log_cleanup.
tags: [local, filesystem]
endpoint:
  command: [python3, -IS, ./bin/cleanup.py, paths]
  output: json
parameters:
  type: object
  properties:
    paths:
      type: array
      minItems: 1
      maxItems: 10000
      items: {type: string, minLength: 1, maxLength: 4096}
      description: What to delete, each absolute or from the top of the tool's folder. No globs.
    recursive:
      type: boolean
      default: false
      description: Delete folders too, with all that is in them.
  required: [paths]
  additionalProperties: false
auth: {required_scope: "filesystem:delete", dangerous: true}
sandbox: cleanup
guardrails:
  pre_exec_hook:
    - ../hooks/all_of.py
    - [../hooks/change_freeze.py, --file, ../hooks/FREEZE, +]
    - [../hooks/protected_paths.py, "*.key", "*.pem", .env, .git, .ssh, +]
    - [../hooks/deletion_limit.py, --files, "1000", --argument, paths]
  sandbox: {read: [../hooks]}
