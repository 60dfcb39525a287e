# Example alerts for Toolgate. They expect the scrape job to be named toolgate.
# Add this file to rule_files in prometheus.yml, and change the thresholds to suit.
groups:
  - name: toolgate
    rules:
      - alert: ToolgateDown
        expr: up{job="toolgate"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The gateway cannot be scraped."}
      - alert: ToolgateNotReady
        expr: toolgate_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The gateway refuses calls; toolgate status says why."}
      - alert: ToolgateAuditBehind
        expr: toolgate_audit_backlog_records > 1000
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The store is not keeping up with the audit trail."}
      - alert: ToolgateDiskFull
        expr: toolgate_disk_reserve_in_use == 1
        labels: {severity: critical}
        annotations: {summary: "The state folder's disk is full, and its reserve is being spent."}
      - alert: ToolgateWorkerRestarting
        expr: increase(toolgate_worker_restarts_total[15m]) > 3
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.worker }} worker keeps dying."}
      - alert: ToolgateReloadFailed
        expr: toolgate_config_faults > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The configuration has faults, so the last good one still serves."}
      - alert: ToolgateBackendOffline
        expr: toolgate_backend_unhealthy == 2
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.name }} is offline."}
      - alert: ToolgateBreakerOpen
        expr: toolgate_backend_breaker_open == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.name }} is cut off for every caller."}
      - alert: ToolgateCallsQueueing
        expr: toolgate_calls_waiting > 100
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Calls are waiting for turns to run."}
      - alert: ToolgateToolFailing
        expr: |
          sum without (status) (rate(toolgate_tool_calls_total{status="error"}[10m]))
            / sum without (status) (rate(toolgate_tool_calls_total{status!="refused"}[10m])) > 0.2
          and sum without (status) (increase(toolgate_tool_calls_total{status="error"}[10m])) >= 5
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Over a fifth of the calls of {{ $labels.tool }} fail."}
      - alert: ToolgateToolSlow
        expr: histogram_quantile(0.95, rate(toolgate_tool_duration_seconds_bucket[10m])) > 10
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "One call of {{ $labels.tool }} in twenty takes over 10 s."}
      - alert: ToolgateToolMisselected
        expr: |
          sum without (kind) (increase(toolgate_tool_misselections_total[1h])) >= 10
          and sum without (kind) (rate(toolgate_tool_misselections_total[1h]))
            > 0.1 * sum without (status) (rate(toolgate_tool_calls_total[1h]))
        labels: {severity: info}
        annotations: {summary: "Models often choose {{ $labels.tool }} wrongly; try toolgate tool lint."}
      - alert: ToolgateApprovalWaiting
        expr: toolgate_approval_longest_wait_seconds > 600
        labels: {severity: warning}
        annotations: {summary: "A call has waited ten minutes for an approver."}
      - alert: ToolgateToolsWithheld
        expr: toolgate_tools_withheld > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Tools are held back; see toolgate tool list and tool diff."}
      - alert: ToolgateManyRefusals
        expr: rate(toolgate_refusals_total{code=~"Unauthenticated|PermissionDenied"}[5m]) > 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "More than one request a second is refused as {{ $labels.code }}."}
