# An Azure key vault, for SecretDefinitions that name it in backendRef.
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata:
  name: azure
  namespace: credkeel-system
spec:
  azureKeyVault:
    url: https://example.vault.azure.net
    tenantID: 00000000-0000-0000-0000-000000000000
    clientID: 00000000-0000-0000-0000-000000000000
    secretRef: {name: azure-login} # key AZURE_CLIENT_SECRET; leave out for the operator's own identity
  grants:
  - namespaces: [shop]
    secrets:
      paths: ["shop--*"]
