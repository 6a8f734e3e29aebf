# AWS's secret stores, read under a role for each namespace. The operator needs no AWS identity,
# only the right to request tokens for the ServiceAccounts named "secrets".
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata:
  name: aws-tenants
  namespace: credkeel-system
spec:
  aws:
    region: eu-west-1
    serviceAccountName: secrets
    roleARN: "arn:aws:iam::111122223333:role/tenant-{namespace}"
    accountID: "111122223333"
  grants:
  - namespaces: ["team-*"]
    secrets:
      paths: ["{namespace}/**", "ssm:/{namespace}/**"]
