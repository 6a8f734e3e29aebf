# A Prometheus rule file. It expects a job whose name holds "credkeel", scraped with honor_labels.
groups:
  - name: credkeel
    rules:
      - alert: CredkeelHasNoLeader
        expr: absent(leader_election_master_status{job=~".*credkeel.*"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Credkeel replica is reconciling. Credentials keep working, but nothing is created or repaired.
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      # It looks back in place of waiting with "for", which would start over whenever the reason changes.
      - alert: CredkeelObjectNotReady
        expr: |
          max by (kind, namespace, name, backend, reason) (
            credkeel_object_failing{job=~".*credkeel.*", reason!~"Expired|Revoked|Held"} unless credkeel_object_failing{job=~".*credkeel.*", backend!="", reason=~"Backend(Unavailable|Rejected|NotFound)"}
          )
            and on (kind, namespace, name) credkeel_object_failing{job=~".*credkeel.*"} offset 15m
            unless on (kind, namespace, name) max_over_time(credkeel_object_ready{job=~".*credkeel.*"}[15m]) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is not Ready: {{ $labels.reason }}. Its Ready condition says what to do."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/troubleshooting.md#by-reason
      # By reason too, or one path that a policy refuses would hide a later outage.
      - alert: CredkeelBackendDown
        expr: count by (backend, reason) (credkeel_object_failing{job=~".*credkeel.*", backend!="", reason=~"Backend(Unavailable|Rejected|NotFound)"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.backend }} leaves {{ $value }} objects {{ $labels.reason }}. `credkeel status` says why."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/troubleshooting.md#by-reason
      - alert: CredkeelBackendLate
        expr: max by (backend) (credkeel_backend_late_objects{job=~".*credkeel.*"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.backend }} checks {{ $value }} objects less often than their refresh interval asks, so changes reach them late."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/kinds/backend.md#status
      - alert: CredkeelRevocationWaiting
        expr: max by (kind, namespace, name) (credkeel_revocation_waiting{job=~".*credkeel.*"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The revocation of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is waiting, so its old credentials may still work."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/runbook-leaked-password.md
      - alert: CredkeelRemovalsHeld
        expr: max by (backend) (credkeel_backend_held_removals{job=~".*credkeel.*"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "The removalLimit of {{ $labels.backend }} holds {{ $value }} removals. Release them, or undo what called for them."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/removal-limit.md#when-removals-are-held
      # By namespace, since one edit of a grant takes all of a tenant's access.
      - alert: CredkeelRevocationComing
        expr: count by (namespace) (credkeel_access_end_timestamp_seconds{job=~".*credkeel.*", reason="Revoked"} > time())
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} objects in namespace {{ $labels.namespace }} have lost their grant, and their access is about to be revoked. Restore the grant if that is a mistake."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      - alert: CredkeelAccessEndOverdue
        expr: max by (kind, namespace, name, reason) (time() - credkeel_access_end_timestamp_seconds{job=~".*credkeel.*"}) > 300
        labels: {severity: critical}
        annotations:
          summary: "The access of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} should have ended ({{ $labels.reason }}) over 5 minutes ago, and may still work."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      - alert: CredkeelBackendFailing
        expr: |
          sum by (backend) (rate(credkeel_backend_errors_total{job=~".*credkeel.*"}[5m]))
            / sum by (backend) (rate(credkeel_backend_requests_total{job=~".*credkeel.*"}[5m])) > 0.25
            unless on (backend) credkeel_object_failing{job=~".*credkeel.*", reason="BackendUnavailable"}
            unless on (backend) credkeel_object_failing{job=~".*credkeel.*", reason="BackendRejected", kind="Backend"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "More than a quarter of the requests to {{ $labels.backend }} fail."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      - alert: CredkeelBackendSlow
        expr: |
          histogram_quantile(0.9, sum by (backend, le) (rate(credkeel_backend_request_duration_seconds_bucket{job=~".*credkeel.*"}[5m]))) > 2.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "More than a tenth of the requests to {{ $labels.backend }} take over 2.5 s."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      # A token that is being renewed or replaced moves its expiry, however short its life is.
      - alert: CredkeelTokenExpiring
        expr: |
          min by (backend) (
            credkeel_backend_token_expiry_timestamp_seconds{job=~".*credkeel.*", tenant=""} - time() < 600
              and changes(credkeel_backend_token_expiry_timestamp_seconds{job=~".*credkeel.*"}[1h]) == 0
              and credkeel_backend_token_expiry_timestamp_seconds{job=~".*credkeel.*"} offset 1h
          )
        labels: {severity: warning}
        annotations:
          summary: "The login to {{ $labels.backend }} has under ten minutes left and is not being renewed."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      - alert: CredkeelCredentialsOverdue
        expr: max by (kind, namespace, name) (time() - credkeel_credentials_due_timestamp_seconds{job=~".*credkeel.*"}) > 900
        labels: {severity: warning}
        annotations:
          summary: "The credentials of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} fell due over 15 minutes ago. Its Ready condition says why."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      # Half of the margin, and the time of the scrape, so that one rule fits a lease of seconds and a certificate of years.
      - alert: CredkeelCredentialsExpiring
        expr: |
          max by (kind, namespace, name) (
            timestamp(credkeel_credentials_due_timestamp_seconds{job=~".*credkeel.*"})
              - (credkeel_credentials_due_timestamp_seconds{job=~".*credkeel.*"} + credkeel_credentials_expiry_timestamp_seconds{job=~".*credkeel.*"}) / 2
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: "The credentials of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} are about to expire, or have. Its Ready condition says why."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      - alert: CredkeelDriftKeepsReturning
        expr: sum by (kind) (increase(credkeel_drift_repairs_total{job=~".*credkeel.*"}[10m])) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.kind }} objects have needed repairs for an hour. Something else may be managing the same thing."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      - alert: CredkeelNamespaceUnreadable
        expr: max by (namespace) (credkeel_namespace_readable{job=~".*credkeel.*"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Watched namespace {{ $labels.namespace }} is missing, or lacks the operator's RoleBinding."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      - alert: CredkeelLeftSomethingBehind
        expr: sum by (kind) (increase(credkeel_abandoned_objects_total{job=~".*credkeel.*"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A deleted {{ $labels.kind }} could not be cleaned up in its backend. The operator's log names it."
          runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
