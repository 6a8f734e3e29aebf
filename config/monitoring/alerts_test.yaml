# For `promtool test rules`. Each alert gets a series that must fire it and one that must not.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{job="credkeel-metrics", pod="a"}', values: 1+0x10 0+0x20}
      - {series: 'leader_election_master_status{job="credkeel-metrics", pod="b"}', values: 0+0x30}
      - {series: 'leader_election_master_status{job="another-operator"}', values: 1+0x30}
    alert_rule_test:
      - {alertname: CredkeelHasNoLeader, eval_time: 10m}
      - alertname: CredkeelHasNoLeader
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No Credkeel replica is reconciling. Credentials keep working, but nothing is created or repaired."}

  # A failure whose reason changes is still one failure.
  - interval: 1m
    input_series:
      - {series: 'credkeel_object_ready{job="credkeel", kind="User", namespace="shop", name="orders", reason="Denied"}', values: 0+0x9 stale}
      - {series: 'credkeel_object_ready{job="credkeel", kind="User", namespace="shop", name="orders", reason="Conflict"}', values: _x10 0+0x10}
      - {series: 'credkeel_object_ready{job="credkeel", kind="User", namespace="shop", name="parked", reason="Suspended"}', values: 0+0x20}
      - {series: 'credkeel_object_ready{job="credkeel", kind="User", namespace="shop", name="fine", reason="Synced"}', values: 1+0x20}
      - {series: 'credkeel_namespace_readable{job="credkeel", namespace="gone"}', values: 0+0x20}
      - {series: 'credkeel_namespace_readable{job="credkeel", namespace="shop"}', values: 1+0x20}
    alert_rule_test:
      - {alertname: CredkeelObjectNotReady, eval_time: 10m}
      - alertname: CredkeelObjectNotReady
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, kind: User, namespace: shop, name: orders}
            exp_annotations: {summary: User shop/orders is not Ready. Its Ready condition says what to do.}
      - alertname: CredkeelNamespaceUnreadable
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: gone}
            exp_annotations: {summary: "Watched namespace gone is missing, or lacks the operator's RoleBinding."}

  - interval: 1m
    input_series:
      - {series: 'credkeel_backend_requests_total{job="credkeel", backend="bad", code="5xx"}', values: 0+10x30}
      - {series: 'credkeel_backend_errors_total{job="credkeel", backend="bad"}', values: 0+10x30}
      - {series: 'credkeel_backend_requests_total{job="credkeel", backend="good", code="2xx"}', values: 0+100x30}
      - {series: 'credkeel_backend_errors_total{job="credkeel", backend="good"}', values: 0+1x30}
      - {series: 'credkeel_backend_request_duration_seconds_bucket{job="credkeel", backend="bad", le="2.5"}', values: 0+5x30}
      - {series: 'credkeel_backend_request_duration_seconds_bucket{job="credkeel", backend="bad", le="10"}', values: 0+10x30}
      - {series: 'credkeel_backend_request_duration_seconds_bucket{job="credkeel", backend="bad", le="+Inf"}', values: 0+10x30}
      - {series: 'credkeel_backend_request_duration_seconds_bucket{job="credkeel", backend="good", le="2.5"}', values: 0+99x30}
      - {series: 'credkeel_backend_request_duration_seconds_bucket{job="credkeel", backend="good", le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - alertname: CredkeelBackendFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, backend: bad}
            exp_annotations: {summary: More than a quarter of the requests to bad fail.}
      - alertname: CredkeelBackendSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, backend: bad}
            exp_annotations: {summary: More than a tenth of the requests to bad take over 2.5 s.}

  - interval: 1m
    input_series:
      - {series: 'credkeel_backend_token_expiry_timestamp_seconds{job="credkeel", backend="fixed"}', values: 5400+0x90}
      - {series: 'credkeel_backend_token_expiry_timestamp_seconds{job="credkeel", backend="renewed"}', values: 300+60x90}
      - {series: 'credkeel_drift_repairs_total{job="credkeel", kind="Group"}', values: 0+1x90}
      - {series: 'credkeel_drift_repairs_total{job="credkeel", kind="User"}', values: 0+0x60 500+0x30}
      - {series: 'credkeel_abandoned_objects_total{job="credkeel", kind="User"}', values: 0+0x60 1+0x30}
      - {series: 'credkeel_abandoned_objects_total{job="credkeel", kind="Group"}', values: 0+0x90}
    alert_rule_test:
      - {alertname: CredkeelTokenExpiring, eval_time: 70m}
      - alertname: CredkeelTokenExpiring
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: warning, backend: fixed}
            exp_annotations: {summary: The login to fixed has under ten minutes left and is not being renewed.}
      - alertname: CredkeelDriftKeepsReturning
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, kind: Group}
            exp_annotations: {summary: Group objects have needed repairs for an hour. Something else may be managing the same thing.}
      - alertname: CredkeelLeftSomethingBehind
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, kind: User}
            exp_annotations: {summary: A deleted User could not be cleaned up in its backend. The operator's log names it.}

  - interval: 1m
    input_series:
      - {series: 'credkeel_credentials_due_timestamp_seconds{job="credkeel", kind="SecretDefinition", namespace="shop", name="stuck"}', values: 600+0x60}
      - {series: 'credkeel_credentials_expiry_timestamp_seconds{job="credkeel", kind="SecretDefinition", namespace="shop", name="stuck"}', values: 4200+0x60}
      - {series: 'credkeel_credentials_due_timestamp_seconds{job="credkeel", kind="SecretDefinition", namespace="shop", name="renewed"}', values: 10+60x60}
      - {series: 'credkeel_credentials_expiry_timestamp_seconds{job="credkeel", kind="SecretDefinition", namespace="shop", name="renewed"}', values: 15+60x60}
      - {series: 'credkeel_credentials_due_timestamp_seconds{job="credkeel", kind="User", namespace="shop", name="orders"}', values: 1800+0x60}
    alert_rule_test:
      - {alertname: CredkeelCredentialsOverdue, eval_time: 20m}
      - alertname: CredkeelCredentialsOverdue
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, kind: SecretDefinition, namespace: shop, name: stuck}
            exp_annotations: {summary: The credentials of SecretDefinition shop/stuck fell due over 15 minutes ago. Its Ready condition says why.}
      - {alertname: CredkeelCredentialsExpiring, eval_time: 35m}
      - alertname: CredkeelCredentialsExpiring
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: critical, kind: SecretDefinition, namespace: shop, name: stuck}
            exp_annotations: {summary: "The credentials of SecretDefinition shop/stuck are about to expire, or have. Its Ready condition says why."}
