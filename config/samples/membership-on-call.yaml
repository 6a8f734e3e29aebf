# Access that ends by itself. Under a grant with maxLifetime, the date may be only that far ahead.
apiVersion: iam.credkeel.io/v1alpha1
kind: Membership
metadata:
  name: dave-on-call
spec:
  user: dave
  groups: [readers]
  expiresAt: "2099-01-31T18:00:00Z"
