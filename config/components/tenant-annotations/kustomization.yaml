# Lets an Azure Backend read each tenant's client id from its ServiceAccount vault-auth.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../../rbac/features/tenant-annotations
