# The shop has a password drawn and stored in Vault, and billing reads it from there.
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata: {name: webhook, namespace: shop}
spec:
  keysMap:
    password: {path: secret/data/shop/for-billing/webhook, key: password, generate: {type: Password}}
---
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata: {name: webhook, namespace: billing}
spec:
  keysMap:
    password: {path: secret/data/shop/for-billing/webhook, key: password}
