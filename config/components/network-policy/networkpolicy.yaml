apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: credkeel
  namespace: credkeel-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: credkeel
      app.kubernetes.io/instance: credkeel
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: metrics, protocol: TCP}
