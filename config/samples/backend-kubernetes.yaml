# This cluster as a store: each team reads those Secrets of the namespace platform that are offered to it.
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata:
  name: cluster
  namespace: credkeel-system
spec:
  kubernetes: {} # or, for another cluster: url, caBundle and secretRef (key token)
  grants:
  - namespaces: [shop, "team-*"]
    secrets:
      paths: ["platform/*"]
      findPaths: ["platform/*"]
