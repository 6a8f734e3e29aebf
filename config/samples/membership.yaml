# One IAM user's groups. The claim is merged with the users that the Group itself lists.
apiVersion: iam.credkeel.io/v1alpha1
kind: Membership
metadata:
  name: carol
spec:
  user: carol
  groups: [shop.developers]
