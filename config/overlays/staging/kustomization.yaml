# One replica for the whole cluster. A label can onboard a namespace, and tenants may bring Backends.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../default
components:
  - ../../components/namespace-selector
replicas:
  - {name: credkeel, count: 1}
patches:
  - target: {kind: Deployment, name: credkeel}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--refresh-interval=30s"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--exclude-namespaces=kube-system"}
