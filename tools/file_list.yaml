name: file_list
description: >-
  List what is in one of the shared folders, with each entry's path, type, size and time of change,
  or find files by name with `pattern` and `recursive`. Not for searching inside files (file_search).
tags: [local, filesystem]
idempotent: true
endpoint:
  command: [python3, -IS, ./bin/files.py, list]
  output: json
parameters:
  type: object
  properties:
    path:
      type: string
      minLength: 1
      maxLength: 4096
      description: The folder. Leave it out for the top of the shared folders.
    pattern:
      type: string
      minLength: 1
      maxLength: 200
      default: "*"
      description: Only names that match this glob, such as "*.md".
    recursive:
      type: boolean
      default: false
      description: Look in subfolders too.
    offset:
      type: integer
      minimum: 0
      default: 0
      description: Skip this many entries, to get the next page.
    max_results:
      type: integer
      minimum: 1
      maximum: 1000
      default: 100
      description: Return at most this many entries. `total` says how many there are.
  additionalProperties: false
auth: {required_scope: "filesystem:read"}
sandbox: documents
