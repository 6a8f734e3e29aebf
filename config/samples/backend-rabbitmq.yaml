# A shared broker on which each team may own the vhost named after its namespace, and users on it.
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata:
  name: broker
  namespace: credkeel-system
spec:
  defaultFor: [User]
  rabbitmq:
    url: https://rabbitmq.example.com:15671
    secretRef:
      name: broker-login # keys username and password
  onDenied: {action: Revoke, after: 10m} # withdrawing a grant ends the access that it gave
  removalLimit: {count: 20, per: 10m} # more deletions and revocations than that wait for a person
  grants:
  - namespaces: ["team-*", shop]
    mustCleanUp: true # no user outlives its object
    users:
      names: ["{namespace}.*"]
      vhosts: ["{namespace}"]
      tags: [monitoring]
    vhosts:
      names: ["{namespace}"]
      maxLimits: {connections: 500, queues: 1000}
