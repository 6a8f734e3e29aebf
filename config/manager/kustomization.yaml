apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: credkeel-system
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: credkeel
      app.kubernetes.io/instance: credkeel
resources:
  - serviceaccount.yaml
  - deployment.yaml
  - service.yaml
  - poddisruptionbudget.yaml
