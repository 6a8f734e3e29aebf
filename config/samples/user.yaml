# A broker user shop.orders, in namespace shop, with its credentials in the Secret orders-user-credentials.
apiVersion: broker.credkeel.io/v1alpha1
kind: User
metadata:
  name: orders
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
