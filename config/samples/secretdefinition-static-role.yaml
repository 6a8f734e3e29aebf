# The password of a database account that Vault rotates. The Secret follows each rotation.
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata:
  name: reports
spec:
  dynamic:
    path: database/static-creds/shop
  template:
    data:
      url: "postgresql://{{ .username | urlescape }}:{{ .password | urlescape }}@db/reports"
