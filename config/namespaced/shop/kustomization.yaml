# The operator's Role in namespace shop, which must exist.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
  - ../../rbac/tenant
