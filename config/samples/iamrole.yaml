# An IAM role that the ServiceAccount "orders" of this namespace may assume. status.arn has its ARN.
apiVersion: iam.credkeel.io/v1alpha1
kind: IAMRole
metadata:
  name: orders
spec:
  serviceAccounts: [orders]
  inlinePolicies:
    send: |
      {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "arn:aws:sqs:*:*:shop-orders"}]
      }
