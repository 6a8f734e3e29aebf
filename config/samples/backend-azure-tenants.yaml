# An Azure key vault, read under an identity for each namespace. Its ServiceAccount "secrets" names
# that identity in the annotation azure.workload.identity/client-id.
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata:
  name: azure-tenants
  namespace: credkeel-system
spec:
  azureKeyVault:
    url: https://example.vault.azure.net
    tenantID: 00000000-0000-0000-0000-000000000000
    serviceAccountName: secrets
  grants:
  - namespaces: ["team-*"]
    secrets:
      paths: ["{namespace}--*"]
