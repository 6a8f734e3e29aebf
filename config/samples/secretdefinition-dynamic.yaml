# A broker user that Vault makes for this definition alone, and a URL to log in with.
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata:
  name: broker
spec:
  dynamic:
    path: rabbitmq/creds/shop
  template:
    data:
      url: "amqp://{{ .username | urlescape }}:{{ .password | urlescape }}@rabbitmq/shop"
