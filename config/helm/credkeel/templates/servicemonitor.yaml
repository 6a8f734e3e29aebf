{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- merge (dict "labels" (deepCopy (.Values.serviceMonitor.labels | default dict))) (include "credkeel.metadata" . | fromYaml) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "credkeel.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      # Keeps the namespace label on the object's namespace, not the pod's.
      honorLabels: true
{{- end }}
