apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata:
  name: company
spec:
  conditions:
  - namespaces: [shop]
  - namespaceSelector: {matchLabels: {vault: "true"}}
  provider:
    vault:
      server: https://vault.example.com:8200 # behind the load balancer
      path: secret
      auth:
        kubernetes:
          mountPath: kubernetes
          role: tenant
          serviceAccountRef: {name: vault-reader}
---
apiVersion: external-secrets.io/v1beta1
kind: SecretStore
metadata: {name: own, namespace: shop}
spec:
  provider:
    vault:
      server: https://vault.example.com:8200
      path: kv
      version: v1
      auth:
        appRole: {path: approle, roleId: example, secretRef: {name: vault-login, key: secret-id}}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: postgres, namespace: shop}
spec:
  secretStoreRef: {name: company, kind: ClusterSecretStore}
  target:
    name: db
    template:
      metadata:
        labels: {team: shop}
      data:
        url: "postgres://app:{{ .password | urlquery }}@db/shop"
  data:
  # Rotated monthly.
  - secretKey: password
    remoteRef:
      key: shop/db
      property: password # not the administrator's
---
apiVersion: external-secrets.io/v1beta1
kind: ExternalSecret
metadata: {name: env, namespace: shop}
spec:
  refreshInterval: 90s
  secretStoreRef: {name: own}
  target: {creationPolicy: Orphan}
  dataFrom:
  - extract: {key: shop/env, decodingStrategy: Base64}
    rewrite:
    - regexp: {source: "(.*)", target: "APP_$1"}
---
apiVersion: secrets.hashicorp.com/v1beta1
kind: VaultConnection
metadata: {name: default, namespace: vault-operator}
spec:
  address: https://vault.example.com:8200 # the primary
  skipTLSVerify: false
---
apiVersion: secrets.hashicorp.com/v1beta1
kind: VaultAuth
metadata: {name: reader, namespace: shop}
spec:
  method: kubernetes
  mount: kubernetes
  kubernetes: {role: shop, serviceAccount: default, audiences: [vault]}
---
apiVersion: secrets.hashicorp.com/v1beta1
kind: VaultStaticSecret
metadata: {name: registry, namespace: shop}
spec:
  vaultAuthRef: reader
  type: kv-v2
  mount: secret
  path: shop/registry
  version: 3
  refreshAfter: 10m
  destination:
    name: registry
    create: true
    transformation:
      excludeRaw: true
      excludes: [".*"]
      templates:
        login: {text: '{{ .Secrets.username }}:{{ get .Secrets "password" }}'}
