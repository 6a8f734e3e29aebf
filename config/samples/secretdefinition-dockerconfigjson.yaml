# Builds an image pull Secret from a registry login. The Secret holds only .dockerconfigjson.
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata:
  name: registry
spec:
  type: kubernetes.io/dockerconfigjson
  keysMap:
    username: {path: secret/data/shop/registry, key: username}
    password: {path: secret/data/shop/registry, key: password}
  template:
    includeInputs: false
    data:
      .dockerconfigjson: |
        {"auths": {"registry.example.com": {
          "username": {{ .username | toJson }},
          "password": {{ .password | toJson }},
          "auth": {{ printf "%s:%s" .username .password | b64enc | toJson }}
        }}}
