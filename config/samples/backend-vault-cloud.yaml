# A Vault that knows the operator by its pod's AWS role. On Google Cloud: auth: {gcp: {role: credkeel}}.
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata:
  name: vault-cloud
  namespace: credkeel-system
spec:
  vault:
    url: https://vault.example.com:8200
    auth:
      aws: {role: credkeel, serverID: vault.example.com}
  grants:
  - namespaces: [shop]
    secrets:
      paths: ["secret/data/shop/**"]
