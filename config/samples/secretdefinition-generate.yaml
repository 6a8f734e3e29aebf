# Draws a session key and an SSH key pair once, and keeps them in the Secret "app-generated". It needs no Backend.
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata:
  name: app
spec:
  generate:
    session: {type: Password, length: 48}
    instance: {type: UUID}
    deploy: {type: SSHKey}
