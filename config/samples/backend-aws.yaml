# A shared account, reached with the operator's own identity, in which each team may own
# groups named after its namespace and join one more.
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
  grants:
  - namespaces: ["team-*", shop]
    groups:
      names: ["{namespace}.*"]
      join: [readers]
      members: ["*"]
      paths: ["/teams/"]
  # An inline policy can give a group any right in the account, so only a trusted namespace may write one.
  - namespaces: [shop]
    groups:
      names: ["{namespace}.*"]
      members: ["*"]
      inlinePolicies: true
