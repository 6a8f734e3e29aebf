# A leader and a standby in different zones, behind a NetworkPolicy, with shared Backends only.
# With the Prometheus Operator, add ../../components/monitoring.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../default
components:
  - ../../components/network-policy
patches:
  - target: {kind: Deployment, name: credkeel}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--tenant-backends=false"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--exclude-namespaces=kube-system,kube-public,kube-node-lease"}
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: 250m, memory: 1Gi}
          limits: {memory: 1Gi}
      - op: add
        path: /spec/template/spec/topologySpreadConstraints/-
        value:
          topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: credkeel
              app.kubernetes.io/instance: credkeel
