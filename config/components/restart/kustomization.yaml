# Lets spec.restart roll Deployments, StatefulSets, DaemonSets and Argo Rollouts in the served namespaces.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../../rbac/features/restart
