apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: credkeel-operator
  namespace: credkeel-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: credkeel-operator
subjects:
  - kind: ServiceAccount
    name: credkeel
    namespace: credkeel-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: credkeel
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: credkeel
subjects:
  - kind: ServiceAccount
    name: credkeel
    namespace: credkeel-system
