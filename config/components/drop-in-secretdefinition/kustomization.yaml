# In place of ../secretdefinition, serves secrets-manager's SecretDefinitions. Apply ../../crd/drop-in first.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../../rbac/features/drop-in-secretdefinition
patches:
  - target: {kind: Deployment, name: credkeel}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--controllers=secretdefinition"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--drop-in=secretdefinition"}
