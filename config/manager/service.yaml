apiVersion: v1
kind: Service
metadata:
  name: credkeel-metrics
spec:
  clusterIP: None
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
