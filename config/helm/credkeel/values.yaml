# values.schema.json and docs/reference/values.md are generated from this file. A value's type is
# that of its default, and a "schema:" line adds to it.

controllers:
  user:
    # Reconcile Users. A reconciler that is off gets no CRD and no rights.
    enabled: true
    # Serve the topology operator's Users (rabbitmq.com) in place of Credkeel's. Apply config/crd/drop-in first.
    dropIn: false
  group:
    # Reconcile Groups and Memberships.
    enabled: true
    # Serve ACK's Groups (iam.services.k8s.aws) in place of Credkeel's Groups and Memberships.
    dropIn: false
  secretdefinition:
    # Reconcile SecretDefinitions.
    enabled: true
    # Serve secrets-manager's SecretDefinitions (secrets-manager.tuenti.io) in place of Credkeel's.
    dropIn: false

# The namespaces to serve, which must exist. Empty means all. With a list, the chart renders Roles and no ClusterRole.
# schema: {items: {$ref: "#/definitions/namespace"}}
watchNamespaces: []
# Namespaces never to touch. Wins over `watchNamespaces`.
# schema: {items: {$ref: "#/definitions/namespace"}}
excludeNamespaces: []

# Shared Backends, as a map from each one's name to its `spec`.
# schema: {propertyNames: {pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"}, additionalProperties: {$ref: "#/definitions/backend"}}
backends: {}
# Let namespaces have local Backends of their own.
tenantBackends: true
# Where local Backends may point: `host`, `host:port` or `*.domain`. Empty means anywhere but link-local addresses.
# schema: {items: {type: string, minLength: 1}}
allowedBackendHosts: []

vault:
  # A Vault server that every watched namespace may read in full, in place of a Backend.
  url: ""
  # How to log in: `approle`, `token` or `kubernetes`.
  # schema: {enum: [approle, token, kubernetes]}
  authMethod: approle
  # A Secret in the release's namespace with the keys `role_id` and `secret_id`, or `token`.
  existingSecret: ""
  # The Vault role for a `kubernetes` login.
  kubernetesRole: ""
rabbitmq:
  # The management API of a broker that every watched namespace may use in full, in place of a Backend.
  url: ""
  # The address that applications connect to. Empty means the management API's host.
  amqpURL: ""
  # A Secret in the release's namespace with the keys `username` and `password`.
  existingSecret: ""
aws:
  # The region of an account whose groups every watched namespace may manage, in place of a Backend.
  region: ""
  # A Secret in the release's namespace with the keys `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`. Empty means the pod's own identity.
  existingSecret: ""
azure:
  # The client id of the pods' Azure workload identity. Labels the pods and annotates the ServiceAccount for Azure's webhook.
  clientID: ""
  # That identity's Microsoft Entra tenant. Empty means the cluster's.
  tenantID: ""

# Tells apart clusters that share a broker. Empty means a name that is generated once and kept in a ConfigMap.
# schema: {pattern: "^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$"}
clusterName: ""
# How often to check for drift; at least 1s.
# schema: {pattern: "^([0-9]+([.][0-9]+)?(ms|s|m|h))+$"}
refreshInterval: 1m

crds:
  # Install and upgrade the CRDs with the release. The release never deletes them.
  enabled: true
rbac:
  # Create the operator's roles and bindings.
  create: true
  # In a cluster-wide install, add Credkeel's kinds to the built-in view, edit and admin roles.
  aggregate: true
  # Let the operator watch namespaces, for grants with a `namespaceSelector` and for SecretFanouts that select by pattern or label. On by itself when `backends` has such a grant.
  namespaceSelector: false
  # Let the operator get and patch Deployments, StatefulSets, DaemonSets and Argo Rollouts in the served namespaces, for `spec.restart`.
  restart: false
  # Names of tenants' ServiceAccounts that the operator may request tokens for. Those that `backends` logs in as are added.
  # schema: {items: {type: string, minLength: 1}}
  tenantServiceAccounts: []
  # Let the operator also read the ServiceAccounts named in `tenantServiceAccounts`, for their Azure client ids. Those that `backends` needs are added.
  tenantAnnotations: false
serviceAccount:
  # Create the operator's ServiceAccount.
  create: true
  # Its name. Empty means the Deployment's.
  name: ""
  # Its annotations, such as `eks.amazonaws.com/role-arn`.
  # schema: {additionalProperties: {type: string}}
  annotations: {}

image:
  # Where you pushed the image that `make image` built.
  # schema: {minLength: 1}
  repository: credkeel
  # Empty means the chart's `appVersion`.
  # schema: {type: [string, integer]}
  tag: ""
  # Pins the image, and wins over the tag.
  # schema: {pattern: "^(sha256:[0-9a-f]{64})?$"}
  digest: ""
  # When the kubelet pulls it.
  # schema: {enum: [Always, IfNotPresent, Never]}
  pullPolicy: IfNotPresent
# Secrets to pull it with, each as `{name: ...}`.
# schema: {items: {type: object, required: [name]}}
imagePullSecrets: []

# One replica leads. The others keep warm caches and take over.
# schema: {minimum: 0}
replicas: 2
# The container's resources.
# schema: {properties: {requests: {type: object}, limits: {type: object}, claims: {type: array}}, additionalProperties: false}
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}
# The pod's security context. The user, 65532, comes from the image.
# schema: {additionalProperties: true}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
# More labels for the pods.
# schema: {additionalProperties: {type: string}}
podLabels: {}
# Annotations for the pods.
# schema: {additionalProperties: {type: string}}
podAnnotations: {}
# The pods' `nodeSelector`.
# schema: {additionalProperties: {type: string}}
nodeSelector: {}
# The pods' `tolerations`.
tolerations: []
# The pods' `affinity`.
affinity: {}
# The pods' `topologySpreadConstraints`. Empty means that replicas prefer different nodes.
topologySpreadConstraints: []
# The pods' `priorityClassName`.
priorityClassName: ""
# More flags for `credkeel run`.
# schema: {items: {type: string}}
extraArgs: []
# More entries for the container's `env`.
# schema: {items: {type: object, required: [name]}}
extraEnv: []
# The pods' `volumes`.
# schema: {items: {type: object, required: [name]}}
extraVolumes: []
# The container's `volumeMounts`.
# schema: {items: {type: object, required: [name, mountPath]}}
extraVolumeMounts: []

podDisruptionBudget:
  # Let evictions take one replica at a time.
  enabled: true
networkPolicy:
  # Admit traffic to the metrics port alone.
  enabled: false
  # The peers that may scrape. Empty means any.
  metricsFrom: []
  # Egress rules, which must cover DNS, the API server and every backend. Empty leaves egress open.
  egress: []
serviceMonitor:
  # Create a ServiceMonitor. Needs the Prometheus Operator.
  enabled: false
  # Labels that your Prometheus selects it by.
  # schema: {additionalProperties: {type: string}}
  labels: {}
prometheusRule:
  # Create a PrometheusRule with Credkeel's alerts. Needs the Prometheus Operator.
  enabled: false
  # Labels that your Prometheus selects it by.
  # schema: {additionalProperties: {type: string}}
  labels: {}
