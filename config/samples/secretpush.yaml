# Keeps a Vault secret equal to two keys of the Secret "shop-tls", which must be annotated
# credkeel.io/exportable: "true". The Backend's grant needs the path in writePaths.
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretPush
metadata:
  name: tls
spec:
  secretRef: {name: shop-tls}
  path: secret/data/shop/pushed/tls
  fields: {cert: tls.crt, key: tls.key}
