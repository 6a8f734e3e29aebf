# One replica that serves namespace shop on Roles alone, repairs drift quickly and logs for people.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../namespaced
replicas:
  - {name: credkeel, count: 1}
patches:
  - target: {kind: Deployment, name: credkeel}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--refresh-interval=10s"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--zap-log-level=debug"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--zap-encoder=console"}
  - patch: |
      $patch: delete
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: credkeel, namespace: credkeel-system}
