# Vault as the default store. Each team reads and writes the secrets under its own namespace's name,
# and billing reads what the shop keeps for it.
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata:
  name: vault
  namespace: credkeel-system
spec:
  defaultFor: [SecretDefinition]
  vault:
    url: https://vault.example.com:8200
    auth:
      appRole:
        secretRef: {name: vault-login} # keys role_id and secret_id
  grants:
  - namespaces: ["team-*", shop]
    secrets:
      paths: ["secret/data/{namespace}/**"]
      writePaths: ["secret/data/{namespace}/**"]
      findPaths: ["secret/data/{namespace}/**"]
      unleasedPaths: ["database/static-creds/{namespace}"]
      postPaths: ["aws/sts/{namespace}"]
      parameters: [ttl]
      dynamicPaths: ["rabbitmq/creds/{namespace}"]
      certificatePaths: ["pki/issue/{namespace}"]
  - namespaces: [billing]
    secrets:
      paths: ["secret/data/shop/for-billing/*"]
