# The shop's access.
---
apiVersion: v1
kind:    ConfigMap   # spaced like this on purpose
metadata: {name: settings, namespace: shop}
data:
    enabled: "yes"
---
# The database's login.
apiVersion: secrets-manager.tuenti.io/v1alpha1
kind: SecretDefinition
metadata:
  name: database
  namespace: shop
  labels: {team: shop}
spec:
  name: db # read by orders
  keysMap:
    password: &db {path: secret/data/shop/db, key: password}
    keystore:
      <<: *db
      key: jks
      encoding: base64
---
apiVersion: secrets-manager.tuenti.io/v1alpha1
kind: SecretDefinition
metadata: {name: azure, namespace: shop}
spec:
  name: azure
  type: Opaque
  keysMap:
    token:
      path: shop-token
      key: unused # never read
---
apiVersion: rabbitmq.com/v1beta1
kind: User
metadata:
  name: orders
  namespace: shop
spec:
  tags:
    - monitoring # for the dashboard
  limits: {connections: 50, channels: -1}
  rabbitmqClusterReference:
    name: broker
---
# Orders may use its own queues.
apiVersion: rabbitmq.com/v1beta1
kind: Permission
metadata: {name: orders, namespace: shop}
spec:
  vhost: shop
  userReference: {name: orders}
  permissions:
    configure: "^orders" # and no others
    write: ".*"
    read: ".*"
  rabbitmqClusterReference: {name: broker, namespace: shop}
---
apiVersion: rabbitmq.com/v1beta1
kind: TopicPermission
metadata: {name: orders, namespace: shop}
spec:
  vhost: shop
  userReference: {name: orders}
  permissions: {exchange: events, write: '^orders\.', read: ".*"}
  rabbitmqClusterReference: {name: broker}
---
apiVersion: v1
kind: Secret
metadata: {name: billing-login, namespace: shop}
stringData: {username: billing, password: example}
---
apiVersion: v1
kind: List
items:
- apiVersion: rabbitmq.com/v1beta1
  kind: User
  metadata: {name: billing, namespace: shop}
  spec:
    importCredentialsSecret: {name: billing-login}
    rabbitmqClusterReference: {connectionSecret: {name: broker}}
- apiVersion: rabbitmq.com/v1beta1
  kind: Permission
  metadata: {name: billing, namespace: shop}
  spec:
    vhost: /
    user: billing
    permissions: {read: "no"}
    rabbitmqClusterReference: {connectionSecret: {name: broker}}
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: Group
metadata:
  name: developers
  namespace: shop
  annotations:
    services.k8s.aws/deletion-policy: retain # people depend on it
spec:
  name: developers
  path: /teams/
  users: [alice, bob]
  inlinePolicies:
    list: |
      {"Version": "2012-10-17", "Statement": []}
