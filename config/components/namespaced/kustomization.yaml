# Takes away every ClusterRole and binding. See ../../namespaced for what takes their place.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ClusterRole|ClusterRoleBinding, name: credkeel|credkeel-view|credkeel-edit}
    patch: |
      $patch: delete
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: any}
