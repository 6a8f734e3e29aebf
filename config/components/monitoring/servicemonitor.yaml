apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: credkeel
  namespace: credkeel-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: credkeel
      app.kubernetes.io/instance: credkeel
  endpoints:
    - port: metrics
      # Keeps the namespace label on the object's namespace, not the pod's.
      honorLabels: true
