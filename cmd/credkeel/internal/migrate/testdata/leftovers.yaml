apiVersion: rabbitmq.com/v1beta1
kind: Permission
metadata: {name: guest, namespace: shop}
spec: {vhost: /, user: guest, permissions: {read: ".*"}, rabbitmqClusterReference: {name: broker}}
---
apiVersion: rabbitmq.com/v1beta1
kind: User
metadata: {name: torn, namespace: shop}
spec: {rabbitmqClusterReference: {name: broker}}
---
apiVersion: rabbitmq.com/v1beta1
kind: Permission
metadata: {name: torn-read, namespace: shop}
spec: {vhost: /, userReference: {name: torn}, permissions: {read: ".*"}, rabbitmqClusterReference: {name: broker}}
---
apiVersion: rabbitmq.com/v1beta1
kind: Permission
metadata: {name: torn-write, namespace: shop}
spec: {vhost: /, userReference: {name: torn}, permissions: {write: ".*"}, rabbitmqClusterReference: {name: broker}}
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: Group
metadata: {name: readers, namespace: shop}
spec: {name: readers, policyRefs: [{from: {name: read}}]}
---
apiVersion: secrets-manager.tuenti.io/v1alpha1
kind: SecretDefinition
metadata: {name: escape, namespace: shop}
spec: {name: escape, keysMap: {a: {path: secret/../sys/mounts, key: a}}}
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: cloud, namespace: shop}
spec: {provider: {gcpsm: {projectID: example}}}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: cloud, namespace: shop}
spec: {secretStoreRef: {name: cloud}, data: [{secretKey: a, remoteRef: {key: a}}]}
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: vault, namespace: shop}
spec: {provider: {vault: {server: "https://vault.example.com", auth: {tokenSecretRef: {name: vault, key: token}}}}}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: found, namespace: shop}
spec: {secretStoreRef: {name: vault}, dataFrom: [{find: {path: shop}}]}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: unwritten, namespace: shop}
spec: {secretStoreRef: {name: vault}, target: {creationPolicy: None}, dataFrom: [{extract: {key: secret/shop}}]}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: keystore, namespace: shop}
spec:
  secretStoreRef: {name: vault}
  target: {template: {data: {cert: "{{ .p12 | rsaDecrypt }}"}}}
  dataFrom: [{extract: {key: secret/shop}}]
