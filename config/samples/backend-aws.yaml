# A shared account, reached with the operator's own identity, in which each team may own
# groups, users and roles named after its namespace, and join one more group.
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata:
  name: aws
  namespace: credkeel-system
spec:
  defaultFor: [Group]
  aws:
    region: eu-west-1
    accountID: "111122223333"
    oidcProviderARN: arn:aws:iam::111122223333:oidc-provider/oidc.eks.eu-west-1.amazonaws.com/id/EXAMPLE
  grants:
  - namespaces: ["team-*", shop]
    groups:
      names: ["{namespace}.*"]
      join: [readers]
      members: ["*"]
      paths: ["/teams/"]
    # The boundary caps whatever their inline policies say.
    iamUsers:
      names: ["{namespace}.*"]
      tags: {team: ["{namespace}"]}
      inlinePolicies: true
      permissionsBoundary: arn:aws:iam::111122223333:policy/tenant-boundary
      accessKeys: true
    iamRoles:
      names: ["{namespace}.*"]
      inlinePolicies: true
      permissionsBoundary: arn:aws:iam::111122223333:policy/tenant-boundary
  # An inline policy can give a group any right in the account, so only a trusted namespace may write one.
  - namespaces: [shop]
    groups:
      names: ["{namespace}.*"]
      members: ["*"]
      inlinePolicies: true
