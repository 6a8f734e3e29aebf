---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: vhosts.broker.credkeel.io
spec:
  group: broker.credkeel.io
  names:
    categories:
    - credkeel
    kind: Vhost
    listKind: VhostList
    plural: vhosts
    shortNames:
    - ckvhost
    singular: vhost
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.name
      name: Vhost
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.backend.name
      name: Backend
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Vhost is a RabbitMQ virtual host with its limits and policies.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: What the virtual host should be.
            properties:
              adopt:
                description: |-
                  Whether to take over a virtual host of this name that exists and has no owner. Its
                  description and tags are replaced by this object's.
                type: boolean
              backendRef:
                description: |-
                  The Backend to use. If unset: the shared Backend that is the default for this
                  kind, or else the backend given by the operator's flags.
                properties:
                  name:
                    description: The Backend's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  scope:
                    default: Shared
                    description: Shared for a Backend in the operator's namespace,
                      Local for one in this object's.
                    enum:
                    - Shared
                    - Local
                    type: string
                required:
                - name
                type: object
              defaultQueueType:
                description: The type of the queues that are declared without one.
                  If absent it is not managed.
                enum:
                - classic
                - quorum
                - stream
                type: string
              deletionPolicy:
                description: |-
                  Whether deleting this object deletes what it owns (Delete) or leaves it (Retain).
                  If unset: Delete for what it created, Retain for what it adopted. A grant's mustCleanUp
                  overrules it on a User and the IAM kinds.
                enum:
                - Delete
                - Retain
                type: string
              description:
                description: What it is for. Always managed, so absent means none.
                maxLength: 1024
                type: string
              limits:
                description: |-
                  Its limits. If absent they are not managed; {} means none. Either way, the grant's
                  maxLimits apply to those that are not named.
                properties:
                  connections:
                    description: The most client connections; 0 allows none.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  queues:
                    description: The most queues; 0 allows none.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-map-type: atomic
              mode:
                default: Enforce
                description: |-
                  Enforce makes the backend equal to this object. Observe reports the difference
                  and changes nothing, also on deletion. Suspend does neither, and holds a deletion back.
                  An expiry, the Backend's onDenied and a grant's mustCleanUp apply whatever it says.
                enum:
                - Enforce
                - Observe
                - Suspend
                type: string
              name:
                description: 'The name on the broker, which cannot be changed. If
                  unset: <namespace>.<name>.'
                maxLength: 255
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: must not be . or .., nor hold a newline or another control
                    character
                  rule: self != '.' && self != '..' && !self.matches('[[:cntrl:]]')
              policies:
                description: |-
                  Its policies; all others are deleted. If absent they are not managed; [] means none.
                  Operator policies are never touched.
                items:
                  description: Policy gives settings to the queues and exchanges whose
                    names match.
                  properties:
                    applyTo:
                      description: 'What it is for. If unset: all.'
                      enum:
                      - all
                      - queues
                      - exchanges
                      - classic_queues
                      - quorum_queues
                      - streams
                      type: string
                    definition:
                      description: 'The settings, as RabbitMQ spells them, such as
                        max-length: 1000. At most 4 KiB as JSON.'
                      maxProperties: 32
                      minProperties: 1
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: The policy's name on the broker.
                      maxLength: 255
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must not be . or .., nor hold a newline or another
                          control character
                        rule: self != '.' && self != '..' && !self.matches('[[:cntrl:]]')
                    pattern:
                      description: A PCRE that may match anywhere in the name of a
                        queue or exchange.
                      maxLength: 1024
                      type: string
                    priority:
                      description: Of the policies that match, only the one of the
                        highest priority applies.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                  required:
                  - definition
                  - name
                  - pattern
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: a policy's name may appear only once
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
              rabbitmqClusterReference:
                description: The broker, named as RabbitMQ's topology operator does,
                  in place of backendRef.
                properties:
                  connectionSecret:
                    description: 'A Secret with the keys uri, username and password:
                      the management API and an administrator.'
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  name:
                    description: The name of a RabbitmqCluster.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: |-
                      The namespace of the RabbitmqCluster or the Secret. If unset: this object's. With another, the
                      target's annotation rabbitmq.com/topology-allowed-namespaces must allow this object's
                      namespace, and a shared Backend for that broker must have a grant that covers the object.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of name and connectionSecret
                  rule: has(self.name) != has(self.connectionSecret)
              refreshInterval:
                description: |-
                  How often to check for drift, such as 30s or 1h; at least 5s. If unset: the
                  operator's --refresh-interval.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 5s in ms, s, m or h, such
                    as 90s or 24h
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('5s')
              tags:
                description: Tags of your own. Always managed, so absent means none.
                items:
                  maxLength: 64
                  pattern: ^[A-Za-z0-9_.:-]{1,64}$
                  type: string
                maxItems: 30
                type: array
                x-kubernetes-validations:
                - message: 'the prefix credkeel: is reserved, in any letter case'
                  rule: self.all(t, !t.lowerAscii().startsWith('credkeel:'))
            type: object
            x-kubernetes-validations:
            - message: set backendRef or rabbitmqClusterReference, not both
              rule: '!has(self.backendRef) || !has(self.rabbitmqClusterReference)'
            - message: name cannot be changed, as a virtual host cannot be renamed;
                declare another Vhost
              rule: has(self.name) == has(oldSelf.name) && (!has(self.name) || self.name
                == oldSelf.name)
          status:
            default:
              observedGeneration: -1
            description: What Credkeel has set on the broker.
            properties:
              adopted:
                description: Whether it was taken over, not created.
                type: boolean
              backend:
                description: The Backend this object is pinned to.
                properties:
                  default:
                    description: Whether it was chosen as the default, not named by
                      the object.
                    type: boolean
                  name:
                    description: The Backend's name.
                    type: string
                  scope:
                    description: 'Where it is defined: Shared, Local, or Flags for
                      the operator''s command line.'
                    type: string
                  system:
                    description: A digest that identifies the broker or account behind
                      the Backend.
                    type: string
                required:
                - name
                - scope
                type: object
              conditions:
                description: Ready, whose message says what to do, and Reconciling
                  or Stalled while they hold.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              grant:
                description: |-
                  The Backend's grant that covers the object, such as grants[0], where that grant sets conditions
                  for it: a boundary, limits, mustCleanUp or maxLifetime.
                type: string
              lastHandledReconcileAt:
                description: The value of the credkeel.io/reconcile-at annotation
                  that was last acted on.
                type: string
              managed:
                description: What Credkeel has set, and withdraws if it is dropped
                  from the spec.
                properties:
                  defaultQueueType:
                    description: Whether the default queue type is among them.
                    type: boolean
                  limits:
                    description: The limits, as the broker names them.
                    items:
                      type: string
                    type: array
                  policies:
                    description: The names of the policies.
                    items:
                      type: string
                    type: array
                type: object
              name:
                description: Its name on the broker, once it is this object's.
                type: string
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes; -1
                  until the object is first seen.
                format: int64
                type: integer
              refusedPolicies:
                description: The policies that the broker refuses. The Ready condition
                  says why.
                items:
                  type: string
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
