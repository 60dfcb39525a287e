name: on_call.kube_logs
description: >-
  Read the newest lines that a Kubernetes pod has printed. Not for finding pods; use
  on_call.kube_get.
tags: [on-call, kubernetes, logs]
endpoint:
  command:
    - kubectl
    - [logs, "--namespace={namespace}", "--tail={lines}"]
    - ["--container={container}"]
    - {if: previous, then: [--previous]}
    - [--, "{pod}"]
  stdin: none
  output: lines
parameters:
  properties:
    pod: {type: string, pattern: "^[a-z0-9][a-z0-9.-]*$"}
    container: {type: string, pattern: "^[a-z0-9][a-z0-9.-]*$"}
    namespace: {type: string, pattern: "^[a-z0-9][a-z0-9-]*$", default: default}
    lines: {type: integer, minimum: 1, maximum: 2000, default: 100}
    previous: {type: boolean, description: Of the run before its last restart.}
  required: [pod]
  additionalProperties: false
required_scope: "on-call:read"
read_only: true
adds_labels: [untrusted]
timeout_ms: 60000 # it learns the cluster's API afresh for each call
sandbox: on-call-kubernetes
