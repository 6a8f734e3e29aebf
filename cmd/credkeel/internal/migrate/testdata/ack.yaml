apiVersion: iam.services.k8s.aws/v1alpha1
kind: User
metadata:
  name: uploader
  namespace: shop
  annotations:
    services.k8s.aws/deletion-policy: retain
spec:
  name: shop-uploader # its name in IAM
  path: /shop/
  permissionsBoundary: arn:aws:iam::111122223333:policy/tenant
  tags:
    - {key: team, value: shop}
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: Role
metadata:
  name: orders
  namespace: shop
  annotations:
    services.k8s.aws/deletion-policy: delete
spec:
  name: shop-orders
  description: Takes orders
  maxSessionDuration: 7200
  policies:
    - arn:aws:iam::aws:policy/ReadOnlyAccess # until it has one of its own
  assumeRolePolicyDocument: |
    {"Version": "2012-10-17", "Statement": [{
      "Effect": "Allow",
      "Principal": {"Federated": "arn:aws:iam::111122223333:oidc-provider/issuer.example/id/A"},
      "Action": "sts:AssumeRoleWithWebIdentity",
      "Condition": {"StringEquals": {
        "issuer.example/id/A:aud": "sts.amazonaws.com",
        "issuer.example/id/A:sub": "system:serviceaccount:shop:orders"
      }}
    }]}
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: Role
metadata:
  name: nodes
  namespace: shop
spec:
  name: shop-nodes
  assumeRolePolicyDocument: '{"Statement": {"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}}'
