# A project in Google Cloud's Secret Manager, for SecretDefinitions that name it in backendRef.
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata:
  name: gcp
  namespace: credkeel-system
spec:
  gcp:
    project: example-project
    secretRef: {name: gcp-key} # key credentials.json; leave out for the operator's own identity
  grants:
  - namespaces: [shop]
    secrets:
      paths: ["shop--*"]
