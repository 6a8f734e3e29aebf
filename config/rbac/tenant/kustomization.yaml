# The operator's rights in one served namespace, in place of the ClusterRole.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - role.yaml
  - binding.yaml
