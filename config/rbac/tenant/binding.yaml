apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: credkeel
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: credkeel
subjects:
  - kind: ServiceAccount
    name: credkeel
    namespace: credkeel-system
