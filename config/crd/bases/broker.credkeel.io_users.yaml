---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    servicebinding.io/provisioned-service: "true"
  name: users.broker.credkeel.io
spec:
  group: broker.credkeel.io
  names:
    categories:
    - credkeel
    kind: User
    listKind: UserList
    plural: users
    shortNames:
    - ckuser
    singular: user
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.username
      name: Username
      type: string
    - jsonPath: .status.credentials.name
      name: Secret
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
    - jsonPath: .status.rotation.next
      name: Next rotation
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
        description: User is a RabbitMQ user with its credentials, permissions and
          limits.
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
            description: 'What the broker user should be. With no spec: a user with
              generated credentials and no access.'
            properties:
              adopt:
                description: |-
                  Whether to take over a user of this name that exists and has no owner. Its password
                  and tags are replaced by this object's.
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
              deletionPolicy:
                description: |-
                  Whether deleting this object deletes what it owns (Delete) or leaves it (Retain).
                  If unset: Delete for what it created, Retain for what it adopted. A grant's mustCleanUp
                  overrules it on a User and the IAM kinds.
                enum:
                - Delete
                - Retain
                type: string
              expiresAt:
                description: |-
                  When the access ends, such as 2030-01-31T18:00:00Z, whatever the mode. Moving the date gives it back.
                  The user can then no longer log in, and its connections are closed.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                type: string
              importCredentialsSecret:
                description: |-
                  A Secret to take the credentials from, with the keys username and password or
                  passwordHash. An empty passwordHash means no password; with neither key, one is
                  generated. The Secret is watched, may be created later, and is never written to.
                properties:
                  name:
                    description: The Secret's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
              limits:
                description: The user's limits. If absent they are not managed; {}
                  means none.
                properties:
                  channels:
                    description: 'The most channels, over all connections; 0 allows
                      none. If unset: no limit.'
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  connections:
                    description: 'The most connections; 0 allows none. If unset: no
                      limit.'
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
              permissions:
                description: |-
                  What the user may do, with one entry per virtual host. If absent they are not
                  managed; [] means none.
                items:
                  description: |-
                    Permission is what a user may do in one virtual host. Each pattern is a PCRE that may
                    match anywhere in the name of a queue or exchange; an empty one allows nothing.
                  properties:
                    configure:
                      description: The queues and exchanges that the user may declare
                        and delete.
                      maxLength: 4096
                      type: string
                    read:
                      description: The queues that the user may consume from, and
                        the exchanges it may bind to.
                      maxLength: 4096
                      type: string
                    vhost:
                      description: The virtual host. The entry waits until it exists.
                      maxLength: 255
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must not be . or .., nor hold a newline or another
                          control character
                        rule: self != '.' && self != '..' && !self.matches('[[:cntrl:]]')
                    write:
                      description: The exchanges that the user may publish to, and
                        the queues it may bind.
                      maxLength: 4096
                      type: string
                  required:
                  - vhost
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: a vhost may appear only once
                  rule: self.all(a, self.exists_one(b, a.vhost == b.vhost))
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
              restart:
                description: |-
                  The workloads to restart when the generated Secret's content changes. The operator
                  needs its opt-in right to do so.
                items:
                  description: Workload names a workload in the same namespace, which
                    is restarted when a Secret's content changes.
                  properties:
                    kind:
                      description: The workload's kind. Rollout is that of Argo Rollouts.
                      enum:
                      - Deployment
                      - StatefulSet
                      - DaemonSet
                      - Rollout
                      type: string
                    name:
                      description: The workload's name.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - kind
                - name
                x-kubernetes-list-type: map
              rotation:
                description: |-
                  Replaces the credentials with no failed login, by taking turns between the user and a
                  second one, <username>~alt. Applications must read the username from the Secret too.
                properties:
                  interval:
                    description: |-
                      How long a password stays in service, such as 720h; at least 5s. If unset, only the
                      annotation credkeel.io/rotate-at rotates it.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 5s in ms, s, m or h,
                        such as 720h for 30 days
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('5s')
                  overlap:
                    description: |-
                      How long the previous credentials go on working after a rotation, at the least: they also
                      wait for the rollouts in spec.restart. If unset: 1h, or half the interval if that is shorter.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in ms, s, m or h, such as 10m or
                        24h
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('0s')
                type: object
                x-kubernetes-validations:
                - message: overlap must be shorter than interval
                  rule: '!has(self.interval) || !has(self.overlap) || duration(self.overlap)
                    < duration(self.interval)'
              secret:
                description: |-
                  The Secret that Credkeel writes for applications. With an imported password, it is
                  written only if this field is present.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations to put on the Secret. Those that others
                      put there stay.
                    maxProperties: 64
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels to put on the Secret. Those that others put
                      there stay.
                    maxProperties: 64
                    type: object
                  name:
                    description: 'The Secret''s name. If unset: <name>-user-credentials.'
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  vhost:
                    description: 'The virtual host in the Secret''s uri. If unset:
                      the first in permissions, or else /.'
                    maxLength: 255
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must not be . or .., nor hold a newline or another
                        control character
                      rule: self != '.' && self != '..' && !self.matches('[[:cntrl:]]')
                type: object
              tags:
                description: |-
                  The user's tags: management, policymaker, monitoring, administrator, impersonator,
                  or your own. Always managed, so absent means none.
                items:
                  maxLength: 64
                  pattern: ^[A-Za-z0-9_.:-]{1,64}$
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-validations:
                - message: 'the tag protected and the prefix credkeel: are reserved'
                  rule: self.all(t, t != 'protected' && !t.startsWith('credkeel:'))
              topicPermissions:
                description: |-
                  The routing keys that the user is confined to, with one entry per topic exchange. An
                  exchange without an entry is not restricted. If absent they are not managed; [] means none.
                items:
                  description: |-
                    TopicPermission confines a user to some routing keys on one topic exchange. Each pattern
                    is a PCRE; an empty one allows only the empty routing key.
                  properties:
                    exchange:
                      description: The topic exchange, which need not exist yet.
                      maxLength: 255
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must not be . or .., nor hold a newline or another
                          control character
                        rule: self != '.' && self != '..' && !self.matches('[[:cntrl:]]')
                    read:
                      description: The routing keys that the user may bind with.
                      maxLength: 4096
                      type: string
                    vhost:
                      description: The virtual host. The entry waits until it exists.
                      maxLength: 255
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must not be . or .., nor hold a newline or another
                          control character
                        rule: self != '.' && self != '..' && !self.matches('[[:cntrl:]]')
                    write:
                      description: The routing keys that the user may publish with.
                      maxLength: 4096
                      type: string
                  required:
                  - exchange
                  - vhost
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: an exchange may appear only once per vhost
                  rule: self.all(a, self.exists_one(b, a.vhost == b.vhost && a.exchange
                    == b.exchange))
              username:
                description: |-
                  The name on the broker. If unset: the username in the credentials Secret, which
                  starts as <namespace>.<name>. Changing it renames the user.
                maxLength: 255
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: must not hold a newline or another control character
                  rule: '!self.matches(''[[:cntrl:]]'')'
                - message: RabbitMQ's management API cannot address a user of this
                    name
                  rule: '!(self in [''.'', ''..'', ''bulk-delete'', ''without-permissions''])'
                - message: the suffix ~alt is reserved
                  rule: '!self.endsWith(''~alt'')'
            type: object
            x-kubernetes-validations:
            - message: set backendRef or rabbitmqClusterReference, not both
              rule: '!has(self.backendRef) || !has(self.rabbitmqClusterReference)'
            - message: imported credentials cannot be rotated; set rotation or importCredentialsSecret,
                not both
              rule: '!has(self.rotation) || !has(self.importCredentialsSecret)'
            - message: with rotation the username may be 251 bytes at most, to leave
                room for ~alt
              rule: '!has(self.rotation) || !has(self.username) || size(bytes(self.username))
                <= 251'
          status:
            default:
              observedGeneration: -1
            description: What the broker user is, and where its credentials are.
            properties:
              adopted:
                description: Whether the user was taken over, not created. It is then
                  retained unless deletionPolicy is Delete.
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
              binding:
                description: The generated Secret, as a Service Binding provisioned
                  service.
                properties:
                  name:
                    description: The Secret's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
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
              credentials:
                description: 'The Secret that the password comes from: the generated
                  one or the imported one.'
                properties:
                  name:
                    description: The Secret's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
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
                description: The entries that Credkeel has set, and withdraws if their
                  list is dropped from the spec.
                properties:
                  limits:
                    description: 'The limits: max-connections, max-channels.'
                    items:
                      type: string
                    type: array
                  permissions:
                    description: The virtual hosts of the permissions.
                    items:
                      type: string
                    type: array
                  topicPermissions:
                    description: The exchanges of the topic permissions.
                    items:
                      description: Exchange names a topic exchange.
                      properties:
                        exchange:
                          description: The exchange.
                          type: string
                        vhost:
                          description: The virtual host.
                          type: string
                      required:
                      - exchange
                      - vhost
                      type: object
                    type: array
                type: object
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes; -1
                  until the object is first seen.
                format: int64
                type: integer
              pendingDisconnect:
                description: |-
                  Present from just before access shrinks until the user's connections have been closed.
                  It identifies the access they were opened with, so that an interrupted change is finished.
                type: string
              revocation:
                description: The last credkeel.io/revoke-at request that was carried
                  out.
                properties:
                  locked:
                    description: Whether the user cannot log in, because the imported
                      Secret still holds the retired password.
                    type: boolean
                  request:
                    description: The value of the credkeel.io/revoke-at annotation.
                    type: string
                  time:
                    description: When it was carried out or, after a restore without
                      status, found to have been.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                required:
                - request
                - time
                type: object
              rotation:
                description: The last and the next rotation, and the user that is
                  on its way out.
                properties:
                  last:
                    description: When the Secret was last switched to the other user.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                  next:
                    description: When the next rotation is due. A time in the past
                      means that something holds it up.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                  overlapEnds:
                    description: When the previous user is removed, unless a rollout
                      is unfinished.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                  pendingDisconnect:
                    description: The same as status.pendingDisconnect, for the previous
                      user.
                    type: string
                  previousUsername:
                    description: The user that was in service before the last rotation,
                      for as long as it still works.
                    type: string
                  request:
                    description: The last value of credkeel.io/rotate-at that was
                      carried out.
                    type: string
                  waitingFor:
                    description: What keeps the previous user beyond the overlap,
                      and so holds up the next rotation.
                    type: string
                type: object
              username:
                description: The user's name on the broker. In a rename or a rotation
                  it changes once the new user is complete.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
