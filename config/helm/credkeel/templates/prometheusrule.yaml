{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- merge (dict "labels" (deepCopy (.Values.prometheusRule.labels | default dict))) (include "credkeel.metadata" . | fromYaml) | toYaml | nindent 2 }}
spec:
  {{- /* Each release alerts on its own metrics, whose job label is the Service's name. */}}
  {{- .Files.Get "files/alerts.yaml" | replace `job=~".*credkeel.*"` (printf `job="%s-metrics"` (include "credkeel.name" .)) | fromYaml | toYaml | nindent 2 }}
{{- end }}
