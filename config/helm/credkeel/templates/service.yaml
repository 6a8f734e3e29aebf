apiVersion: v1
kind: Service
metadata:
  name: {{ printf "%s-metrics" (include "credkeel.name" .) | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "credkeel.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "credkeel.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
