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
  onDenied: {action: Revoke, after: 10m} # withdrawing a grant ends the access that it gave
  removalLimit: {count: 20, per: 10m} # more deletions and revocations than that wait for a person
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
      certificateNames: ["*.{namespace}.svc", "*.{namespace}.svc.cluster.local"]
      maxCertificateTTL: 720h
  - namespaces: [billing]
    secrets:
      paths: ["secret/data/shop/for-billing/*"]
