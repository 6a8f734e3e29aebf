# In place of ../user, serves the topology operator's Users. Apply ../../crd/drop-in first.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../../rbac/features/drop-in-user
patches:
  - target: {kind: Deployment, name: credkeel}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--controllers=user"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--drop-in=user"}
