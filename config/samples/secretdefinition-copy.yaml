# A copy of another namespace's Secret, whose owner has offered it:
#   kubectl annotate secret wildcard-tls -n platform credkeel.io/readable-by=shop
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata:
  name: wildcard-tls
spec:
  backendRef: {name: cluster}
  type: kubernetes.io/tls
  dataFrom:
  - path: platform/wildcard-tls
  whenMissing: Delete # the copy goes when the offer does
