# An IAM group with two members and one inline policy. The users must exist in IAM.
apiVersion: iam.credkeel.io/v1alpha1
kind: Group
metadata:
  name: developers
spec:
  name: shop.developers
  users: [alice, bob]
  inlinePolicies:
    list-buckets: |
      {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": "s3:ListAllMyBuckets", "Resource": "*"}]
      }
