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
  onDenied: {action: Revoke, after: 10m} # withdrawing a grant ends the access that it gave
  removalLimit: {count: 20, per: 10m} # more deletions and revocations than that wait for a person
  grants:
  - namespaces: ["team-*", shop]
    mustCleanUp: true # nothing in IAM outlives its object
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
    mustCleanUp: true
    groups:
      names: ["{namespace}.*"]
      members: ["*"]
      inlinePolicies: true
  # Whoever is on call may join the operators, for eight hours at a time.
  - namespaces: [on-call]
    mustCleanUp: true
    maxLifetime: 8h
    groups:
      join: [operators]
      members: ["*"]
