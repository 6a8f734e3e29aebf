# A Backend that grants logins to its account's ECR, and an image pull Secret that is kept valid with it.
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata:
  name: ecr
  namespace: credkeel-system
spec:
  aws:
    region: eu-west-1
    roleARN: arn:aws:iam::111122223333:role/image-puller
  grants:
  - namespaces: ["team-*", shop]
    secrets:
      registryTokens: true
---
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata:
  name: ecr-pull
spec:
  backendRef: {name: ecr}
  registryToken: {type: ECR}
