apiVersion: v1
kind: Namespace
metadata:
  name: credkeel-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
  # It holds the records of what Credkeel owns, so pruning must leave it.
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
