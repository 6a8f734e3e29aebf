# A shared broker on which each team may own users named after its namespace, on its own vhost.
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
  grants:
  - namespaces: ["team-*", shop]
    users:
      names: ["{namespace}.*"]
      vhosts: ["{namespace}"]
      tags: [monitoring]
