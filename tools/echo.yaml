name: echo
description: Return the arguments unchanged. For checking that calls get through; it does nothing else.
tags: [local, diagnostics]
idempotent: true
endpoint:
  command: cat      # the arguments arrive on standard input, as one JSON object
  output: json
parameters:
  type: object
