apiVersion: broker.credkeel.io/v1alpha1
kind: User
metadata:
  name: orders
  namespace: shop
spec:
  tags: [monitoring]
  limits:
    connections: 50
    channels: 200
  permissions:
    - vhost: shop
      configure: "^orders"
      write: ".*"
      read: ".*"
  topicPermissions:
    - vhost: shop
      exchange: events
      write: '^orders\.'
      read: ".*"
