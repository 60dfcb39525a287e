name: on_call.kube_scale
description: >-
  Set how many replicas a Kubernetes deployment has. A person must approve each call first. Not for
  seeing how many it has; use on_call.kube_get.
tags: [on-call, kubernetes]
endpoint:
  command: [kubectl, patch, deployment, "--namespace={namespace}", --type=merge,
            '--patch={{"spec":{{"replicas":{replicas}}}}}', --, "{name}"]
  stdin: none
preview: # the cluster checks it, admission rules included, and stores nothing
  command: [kubectl, patch, deployment, "--namespace={namespace}", --type=merge, --dry-run=server,
            '--patch={{"spec":{{"replicas":{replicas}}}}}',
            "--output=jsonpath={.metadata.name} has {.status.replicas} replicas, and would have {.spec.replicas}",
            --, "{name}"]
parameters:
  properties:
    name: {type: string, pattern: "^[a-z0-9][a-z0-9.-]*$"}
    namespace: {type: string, pattern: "^[a-z0-9][a-z0-9-]*$", default: default}
    replicas: {type: integer, minimum: 0, maximum: 100}
  required: [name, replicas]
  additionalProperties: false
auth: {required_scope: "on-call:act", dangerous: true}
timeout_ms: 60000 # it learns the cluster's API afresh for each call
sandbox: on-call-kubernetes
