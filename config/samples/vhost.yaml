# The virtual host "shop", where a message that the orders queues reject goes to the exchange dead-letters.
apiVersion: broker.credkeel.io/v1alpha1
kind: Vhost
metadata:
  name: main
spec:
  name: shop
  description: Orders and stock
  defaultQueueType: quorum
  limits: {connections: 200}
  policies:
  - name: dead-letters
    pattern: ^orders
    applyTo: queues
    definition: {dead-letter-exchange: dead-letters}
