# A broker user whose credentials are replaced every 30 days. The Deployment is restarted each
# time, and the old credentials work for an hour, or until its rollout has finished.
# restart needs the chart value rbac.restart, or the kustomize component restart.
apiVersion: broker.credkeel.io/v1alpha1
kind: User
metadata:
  name: shipping
spec:
  permissions:
    - vhost: shop
      read: "^shipments$"
  rotation:
    interval: 720h
    overlap: 1h
  restart:
    - kind: Deployment
      name: shipping
