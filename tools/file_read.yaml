name: file_read
description: >-
  Read a range of lines from one text file in the shared folders. If more follows, next_line says
  where to go on. Not for binary files, or for finding which file to read (file_search, file_list).
tags: [local, filesystem]
idempotent: true
endpoint:
  command: [python3, -IS, ./bin/files.py, read]
  output: json
parameters:
  type: object
  properties:
    path:
      type: string
      minLength: 1
      maxLength: 4096
      description: The file, as file_search or file_list gave it.
    start_line:
      type: integer
      minimum: 1
      maximum: 1000000000
      default: 1
      description: The first line to return. Lines count from 1.
    max_lines:
      type: integer
      minimum: 1
      maximum: 2000
      default: 200
      description: Return at most this many lines; fewer if they are long.
  required: [path]
  additionalProperties: false
auth: {required_scope: "filesystem:read"}
sandbox: documents
