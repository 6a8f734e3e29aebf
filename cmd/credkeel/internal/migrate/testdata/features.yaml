apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata:
  name: vault
spec:
  provider:
    vault:
      server: https://vault.example.com
      path: secret
      auth:
        kubernetes: {mountPath: kubernetes, role: external-secrets}
---
# Long enough for the database.
apiVersion: generators.external-secrets.io/v1alpha1
kind: Password
metadata: {name: database, namespace: shop}
spec: {length: 40, symbols: 0}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: database
  namespace: shop
spec:
  refreshInterval: "0"
  dataFrom:
  - sourceRef:
      generatorRef: {kind: Password, name: database}
---
apiVersion: external-secrets.io/v1alpha1
kind: PushSecret
metadata:
  name: database
  namespace: shop
spec:
  secretStoreRefs: [{kind: ClusterSecretStore, name: vault}]
  selector:
    secret: {name: database} # Made above.
  data:
  - match: {secretKey: password, remoteRef: {remoteKey: shop/db, property: password}}
  - match: {remoteRef: {remoteKey: backup/shop}}
  - match: {remoteRef: {remoteKey: support/tickets}}
---
apiVersion: external-secrets.io/v1
kind: ClusterExternalSecret
metadata:
  name: certificates
spec:
  namespaceSelectors:
  - matchLabels: {tier: web}
  externalSecretSpec:
    secretStoreRef: {kind: ClusterSecretStore, name: vault}
    dataFrom:
    - find: {path: authorities, name: {regexp: '\.crt$'}}
      rewrite:
      - regexp: {source: ^authorities/, target: ""}
---
apiVersion: secrets.hashicorp.com/v1beta1
kind: VaultConnection
metadata: {name: vault, namespace: shop}
spec: {address: "https://vault.example.com"}
---
apiVersion: secrets.hashicorp.com/v1beta1
kind: VaultAuth
metadata: {name: web, namespace: shop}
spec: {vaultConnectionRef: vault, method: kubernetes, mount: kubernetes, kubernetes: {role: web, serviceAccount: web}}
---
apiVersion: secrets.hashicorp.com/v1beta1
kind: VaultPKISecret
metadata:
  name: web
  namespace: shop
spec:
  vaultAuthRef: web
  mount: pki
  role: web
  commonName: shop.example.com
  ttl: 30d
  destination: {name: web-tls, create: true, type: kubernetes.io/tls}
  rolloutRestartTargets: [{kind: argo.Rollout, name: web}]
