# Vault as the default store. Each team reads the secrets under its own namespace's name.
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
      dynamicPaths: ["rabbitmq/creds/{namespace}"]
      certificatePaths: ["pki/issue/{namespace}"]
