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
            exp_annotations:
              summary: "No Credkeel replica is reconciling. Credentials keep working, but nothing is created or repaired."
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts

  # A failure whose reason changes is still one failure.
  - interval: 1m
    input_series:
      - {series: 'credkeel_object_ready{job="credkeel", kind="User", namespace="shop", name="orders", reason="Denied"}', values: 0+0x9 stale}
      - {series: 'credkeel_object_failing{job="credkeel", kind="User", namespace="shop", name="orders", backend="ops/broker", reason="Denied"}', values: 1+0x9 stale}
      - {series: 'credkeel_object_ready{job="credkeel", kind="User", namespace="shop", name="orders", reason="Conflict"}', values: _x10 0+0x10}
      - {series: 'credkeel_object_failing{job="credkeel", kind="User", namespace="shop", name="orders", backend="ops/broker", reason="Conflict"}', values: _x10 1+0x10}
      - {series: 'credkeel_object_ready{job="credkeel", kind="User", namespace="shop", name="on-and-off", reason="Denied"}', values: 0+0x4 stale _x4 0+0x10}
      - {series: 'credkeel_object_failing{job="credkeel", kind="User", namespace="shop", name="on-and-off", backend="ops/broker", reason="Denied"}', values: 1+0x4 stale _x4 1+0x10}
      - {series: 'credkeel_object_ready{job="credkeel", kind="User", namespace="shop", name="on-and-off", reason="Synced"}', values: _x5 1+0x4 stale}
      - {series: 'credkeel_object_ready{job="credkeel", kind="User", namespace="shop", name="typo", reason="BackendNotFound"}', values: 0+0x20}
      - {series: 'credkeel_object_failing{job="credkeel", kind="User", namespace="shop", name="typo", backend="", reason="BackendNotFound"}', values: 1+0x20}
      - {series: 'credkeel_object_ready{job="credkeel", kind="User", namespace="shop", name="parked", reason="Suspended"}', values: 0+0x20}
      - {series: 'credkeel_object_ready{job="credkeel", kind="User", namespace="shop", name="fine", reason="Synced"}', values: 1+0x20}
      - {series: 'credkeel_namespace_readable{job="credkeel", namespace="gone"}', values: 0+0x20}
      - {series: 'credkeel_namespace_readable{job="credkeel", namespace="shop"}', values: 1+0x20}
    alert_rule_test:
      - {alertname: CredkeelObjectNotReady, eval_time: 10m}
      - alertname: CredkeelObjectNotReady
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, kind: User, namespace: shop, name: orders, backend: ops/broker, reason: Conflict}
            exp_annotations:
              summary: "User shop/orders is not Ready: Conflict. Its Ready condition says what to do."
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/troubleshooting.md#by-reason
          - exp_labels: {severity: warning, kind: User, namespace: shop, name: typo, reason: BackendNotFound}
            exp_annotations:
              summary: "User shop/typo is not Ready: BackendNotFound. Its Ready condition says what to do."
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/troubleshooting.md#by-reason
      - alertname: CredkeelNamespaceUnreadable
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: gone}
            exp_annotations:
              summary: "Watched namespace gone is missing, or lacks the operator's RoleBinding."
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts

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
            exp_annotations:
              summary: More than a quarter of the requests to bad fail.
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      - alertname: CredkeelBackendSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, backend: bad}
            exp_annotations:
              summary: More than a tenth of the requests to bad take over 2.5 s.
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts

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
            exp_annotations:
              summary: The login to fixed has under ten minutes left and is not being renewed.
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      - alertname: CredkeelDriftKeepsReturning
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, kind: Group}
            exp_annotations:
              summary: Group objects have needed repairs for an hour. Something else may be managing the same thing.
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      - alertname: CredkeelLeftSomethingBehind
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, kind: User}
            exp_annotations:
              summary: A deleted User could not be cleaned up in its backend. The operator's log names it.
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts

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
            exp_annotations:
              summary: The credentials of SecretDefinition shop/stuck fell due over 15 minutes ago. Its Ready condition says why.
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      - {alertname: CredkeelCredentialsExpiring, eval_time: 35m}
      - alertname: CredkeelCredentialsExpiring
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: critical, kind: SecretDefinition, namespace: shop, name: stuck}
            exp_annotations:
              summary: "The credentials of SecretDefinition shop/stuck are about to expire, or have. Its Ready condition says why."
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts

  # An outage is one alert, however many objects it holds up.
  - interval: 1m
    input_series:
      - {series: 'credkeel_object_ready{job="credkeel", kind="User", namespace="shop", name="a", reason="BackendUnavailable"}', values: 0+0x20}
      - {series: 'credkeel_object_failing{job="credkeel", kind="User", namespace="shop", name="a", backend="ops/broker", reason="BackendUnavailable"}', values: 1+0x20}
      - {series: 'credkeel_object_ready{job="credkeel", kind="User", namespace="shop", name="b", reason="BackendUnavailable"}', values: 0+0x20}
      - {series: 'credkeel_object_failing{job="credkeel", kind="User", namespace="shop", name="b", backend="ops/broker", reason="BackendUnavailable"}', values: 1+0x20}
      - {series: 'credkeel_backend_requests_total{job="credkeel", backend="ops/broker", code="none"}', values: 0+10x20}
      - {series: 'credkeel_backend_errors_total{job="credkeel", backend="ops/broker"}', values: 0+10x20}
      - {series: 'credkeel_revocation_waiting{job="credkeel", kind="User", namespace="shop", name="a"}', values: _x10 1+0x10}
      - {series: 'credkeel_backend_late_objects{job="credkeel", backend="ops/aws"}', values: 1000+0x20}
      - {series: 'credkeel_backend_late_objects{job="credkeel", backend="ops/broker"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: CredkeelBackendDown, eval_time: 4m}
      - {alertname: CredkeelObjectNotReady, eval_time: 20m}
      - {alertname: CredkeelBackendFailing, eval_time: 20m}
      - alertname: CredkeelBackendDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, backend: ops/broker, reason: BackendUnavailable}
            exp_annotations:
              summary: "ops/broker leaves 2 objects BackendUnavailable. `credkeel status` says why."
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/troubleshooting.md#by-reason
      - {alertname: CredkeelRevocationWaiting, eval_time: 10m}
      - alertname: CredkeelRevocationWaiting
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, kind: User, namespace: shop, name: a}
            exp_annotations:
              summary: "The revocation of User shop/a is waiting, so its old credentials may still work."
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/runbook-leaked-password.md
      - alertname: CredkeelBackendLate
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, backend: ops/aws}
            exp_annotations:
              summary: "ops/aws checks 1000 objects less often than their refresh interval asks, so changes reach them late."
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/kinds/backend.md#status

  # Access that has ended as it should is no failure, and a hold is one alert for its Backend.
  - interval: 1m
    input_series:
      - {series: 'credkeel_backend_held_removals{job="credkeel", backend="ops/broker"}', values: 0+0x4 980+0x14 0+0x5}
      - {series: 'credkeel_backend_held_removals{job="credkeel", backend="ops/aws"}', values: 0+0x25}
      - {series: 'credkeel_object_failing{job="credkeel", kind="User", namespace="shop", name="pruned", backend="ops/broker", reason="Held"}', values: 1+0x25}
      - {series: 'credkeel_object_failing{job="credkeel", kind="User", namespace="shop", name="on-call", backend="ops/broker", reason="Expired"}', values: 1+0x25}
      - {series: 'credkeel_object_failing{job="credkeel", kind="User", namespace="left", name="orders", backend="ops/broker", reason="Revoked"}', values: 1+0x25}
    alert_rule_test:
      - {alertname: CredkeelRemovalsHeld, eval_time: 4m}
      - alertname: CredkeelRemovalsHeld
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, backend: ops/broker}
            exp_annotations:
              summary: "The removalLimit of ops/broker holds 980 removals. Release them, or undo what called for them."
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/removal-limit.md#when-removals-are-held
      - {alertname: CredkeelRemovalsHeld, eval_time: 21m}
      - {alertname: CredkeelObjectNotReady, eval_time: 21m}

  # Each end is due at 10m. One is not carried out.
  - interval: 1m
    input_series:
      - {series: 'credkeel_access_end_timestamp_seconds{job="credkeel", kind="User", namespace="left", name="orders", reason="Revoked"}', values: 600+0x10 stale}
      - {series: 'credkeel_access_end_timestamp_seconds{job="credkeel", kind="IAMRole", namespace="left", name="stuck", reason="Revoked"}', values: 600+0x20}
      - {series: 'credkeel_access_end_timestamp_seconds{job="credkeel", kind="User", namespace="shop", name="on-call", reason="Expired"}', values: 600+0x10 stale}
    alert_rule_test:
      - alertname: CredkeelRevocationComing
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: left}
            exp_annotations:
              summary: "2 objects in namespace left have lost their grant, and their access is about to be revoked. Restore the grant if that is a mistake."
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
      - {alertname: CredkeelRevocationComing, eval_time: 12m}
      - {alertname: CredkeelAccessEndOverdue, eval_time: 14m}
      - alertname: CredkeelAccessEndOverdue
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, kind: IAMRole, namespace: left, name: stuck, reason: Revoked}
            exp_annotations:
              summary: "The access of IAMRole left/stuck should have ended (Revoked) over 5 minutes ago, and may still work."
              runbook_url: https://github.com/credkeel/credkeel/blob/main/docs/guides/monitoring.md#alerts
