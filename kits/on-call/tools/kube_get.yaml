name: on_call.kube_get
description: >-
  List Kubernetes objects of one kind, or one of them, as a table. Not for a pod's output; use
  on_call.kube_logs.
tags: [on-call, kubernetes]
endpoint:
  command: [kubectl, get, "--namespace={namespace}", --output=wide, ["--selector={selector}"], --, "{kind}", ["{name}"]]
  stdin: none
  output: lines
parameters:
  properties:
    kind: {enum: [pods, deployments, statefulsets, jobs, services, events, nodes]} # never secrets
    name: {type: string, pattern: "^[a-z0-9][a-z0-9.-]*$"}
    namespace: {type: string, pattern: "^[a-z0-9][a-z0-9-]*$", default: default}
    selector: {type: string, minLength: 1, maxLength: 200, examples: [app=web]}
  required: [kind]
  additionalProperties: false
required_scope: "on-call:read"
read_only: true
timeout_ms: 60000 # it learns the cluster's API afresh for each call
sandbox: on-call-kubernetes
