# Lets grants choose namespaces by label, and SecretFanouts by pattern or label. Only for a cluster-wide install.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../../rbac/features/namespace-selector
