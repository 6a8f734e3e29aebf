# AWS keys that last an hour, from an endpoint of Vault that takes parameters.
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata:
  name: aws-session
spec:
  dynamic:
    path: aws/sts/shop
    method: POST
    parameters: {ttl: 1h}
