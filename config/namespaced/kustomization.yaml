# Every reconciler, on Roles alone. Each served namespace has a directory like shop, and a flag below.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - shop
components:
  - ../components/namespaced
  - ../components/group
  - ../components/secretdefinition
  - ../components/user
patches:
  - target: {kind: Deployment, name: credkeel}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--watch-namespaces=shop"}
