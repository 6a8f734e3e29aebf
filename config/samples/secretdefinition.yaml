# Keeps the Secret "database" equal to two fields of one Vault secret.
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata:
  name: database
spec:
  keysMap:
    username: {path: secret/data/shop/db, key: username}
    password: {path: secret/data/shop/db, key: password}
