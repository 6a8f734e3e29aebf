# Puts one image pull Secret in the namespace of every team. A SecretFanout belongs in the operator's namespace.
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretFanout
metadata:
  name: pull
  namespace: credkeel-system
spec:
  namespaces: ["team-*"]
  secret:
    type: kubernetes.io/dockerconfigjson
    keysMap:
      .dockerconfigjson: {path: secret/data/platform/registry, key: config}
