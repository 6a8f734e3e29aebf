# A kubernetes.io/tls Secret from Vault's PKI engine, issued anew every 20 days.
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata:
  name: shop-tls
spec:
  certificate:
    path: pki/issue/shop
    commonName: orders.shop.svc
    dnsNames: [orders.shop.svc.cluster.local]
    ttl: 720h
