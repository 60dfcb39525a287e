name: disk_usage
description: >-
  Say how much disk space one of the shared folders takes, which of its entries take the most, and
  how much is free on its file system. Not for listing files (file_list).
tags: [local, filesystem]
idempotent: true
endpoint:
  command: [python3, -IS, ./bin/files.py, usage]
  output: json
parameters:
  type: object
  properties:
    path:
      type: string
      minLength: 1
      maxLength: 4096
      description: The folder. Leave it out for the main shared folder.
    max_results:
      type: integer
      minimum: 1
      maximum: 100
      default: 10
      description: How many of the largest entries to name.
  additionalProperties: false
auth: {required_scope: "filesystem:read"}
sandbox: documents
