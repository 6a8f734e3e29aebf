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
      - alert: CredkeelObjectNotReady
        expr: max by (kind, namespace, name) (credkeel_object_ready{job=~".*credkeel.*", reason!="Suspended"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is not Ready. Its Ready condition says what to do."
      - alert: CredkeelBackendFailing
        expr: |
          sum by (backend) (rate(credkeel_backend_errors_total{job=~".*credkeel.*"}[5m]))
            / sum by (backend) (rate(credkeel_backend_requests_total{job=~".*credkeel.*"}[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "More than a quarter of the requests to {{ $labels.backend }} fail."
      - alert: CredkeelBackendSlow
        expr: |
          histogram_quantile(0.9, sum by (backend, le) (rate(credkeel_backend_request_duration_seconds_bucket{job=~".*credkeel.*"}[5m]))) > 2.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "More than a tenth of the requests to {{ $labels.backend }} take over 2.5 s."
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
      - alert: CredkeelCredentialsOverdue
        expr: max by (kind, namespace, name) (time() - credkeel_credentials_due_timestamp_seconds{job=~".*credkeel.*"}) > 900
        labels: {severity: warning}
        annotations:
          summary: "The credentials of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} fell due over 15 minutes ago. Its Ready condition says why."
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
      - alert: CredkeelDriftKeepsReturning
        expr: sum by (kind) (increase(credkeel_drift_repairs_total{job=~".*credkeel.*"}[10m])) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.kind }} objects have needed repairs for an hour. Something else may be managing the same thing."
      - alert: CredkeelNamespaceUnreadable
        expr: max by (namespace) (credkeel_namespace_readable{job=~".*credkeel.*"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Watched namespace {{ $labels.namespace }} is missing, or lacks the operator's RoleBinding."
      - alert: CredkeelLeftSomethingBehind
        expr: sum by (kind) (increase(credkeel_abandoned_objects_total{job=~".*credkeel.*"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A deleted {{ $labels.kind }} could not be cleaned up in its backend. The operator's log names it."
