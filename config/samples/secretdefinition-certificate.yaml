# A kubernetes.io/tls Secret from Vault's PKI engine, issued anew every 20 days.
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata:
  name: shop-tls
spec:
  certificate:
    path: pki/issue/shop
    commonName: shop.example.com
    dnsNames: [www.shop.example.com]
    ttl: 720h
