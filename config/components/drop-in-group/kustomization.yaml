# In place of ../group, serves ACK's Groups. Apply ../../crd/drop-in first.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../../rbac/features/drop-in-group
patches:
  - target: {kind: Deployment, name: credkeel}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--controllers=group"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--drop-in=group"}
