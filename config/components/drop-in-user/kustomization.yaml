# Beside ../user, serves the topology operator's Users in place of Credkeel's. Apply ../../crd/drop-in first.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../../rbac/features/drop-in-user
patches:
  - target: {kind: Deployment, name: credkeel}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--drop-in=user"}
