# Lets a Backend log in as each tenant's ServiceAccount vault-auth.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../../rbac/features/tenant-tokens
