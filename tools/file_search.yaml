name: file_search
description: >-
  Find lines that contain a keyword in the text files of the shared folders. Returns the path, line
  number and text of each match. Not for reading a file (file_read) or finding one by its name
  (file_list).
tags: [local, filesystem]
idempotent: true
endpoint:
  command: [python3, -IS, ./bin/files.py, search]
  output: json
parameters:
  type: object
  properties:
    keyword:
      type: string
      minLength: 1
      maxLength: 200
      description: Plain text to find within a line, in any case. Not a pattern.
    max_results:
      type: integer
      minimum: 1
      maximum: 1000
      default: 10
      description: Stop after this many matching lines.
    path:
      type: string
      minLength: 1
      maxLength: 4096
      description: Search only this folder or file. Leave it out to search everything.
  required: [keyword]
  additionalProperties: false
auth: {required_scope: "filesystem:read"}
sandbox: documents    # policies/documents.yaml says which folders
