# Adds one key to the Secret "argocd-secret", which must be annotated credkeel.io/merge: "true".
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata:
  name: sso
spec:
  name: argocd-secret
  ownership: Keys
  keysMap:
    oidc.clientSecret: {path: secret/data/shop/sso, key: clientSecret}
