# A configuration file whose text is in a ConfigMap and whose password is in the store.
apiVersion: v1
kind: ConfigMap
metadata:
  name: app-config
data:
  app.yaml: |
    database:
      user: {{ .username | toJson }}
      password: {{ .password | toJson }}
---
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata:
  name: app-config
spec:
  dataFrom:
    - path: secret/data/shop/db
  template:
    includeInputs: false
    from:
      - configMap: {name: app-config}
