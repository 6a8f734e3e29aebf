# Keeps one key in the Secret "database-passwords" for each Vault secret below a folder whose name starts
# with db-: the field password of db-orders becomes orders.password. The grant needs findPaths.
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata:
  name: database-passwords
spec:
  dataFrom:
  - path: secret/data/shop/apps
    find: {name: "^db-"}
    key: password
    rewrite: [{regexp: "^db-(.*)", with: "${1}.password"}]
