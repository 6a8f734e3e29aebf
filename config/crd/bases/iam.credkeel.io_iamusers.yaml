---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: iamusers.iam.credkeel.io
spec:
  group: iam.credkeel.io
  names:
    categories:
    - credkeel
    kind: IAMUser
    listKind: IAMUserList
    plural: iamusers
    shortNames:
    - ckiamuser
    singular: iamuser
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.name
      name: User
      type: string
    - jsonPath: .status.accessKey.secretName
      name: Secret
      type: string
    - jsonPath: .status.rotation.next
      name: Next rotation
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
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
        description: IAMUser is an AWS IAM user with its tags, its policies and an
          access key that rotates.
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
            description: The user, its policies and its access key.
            properties:
              accessKey:
                description: |-
                  Gives the user an access key, in a Secret with the keys AWS_ACCESS_KEY_ID and
                  AWS_SECRET_ACCESS_KEY. Removing the field deletes the key and the Secret.
                properties:
                  secretName:
                    description: 'The Secret''s name. If unset: <name>-access-key.'
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                type: object
              adopt:
                description: |-
                  Take it over if it exists and no other object owns it. Set mode to Observe first to see
                  what would change.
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
                  A user's keys are then deactivated. A role trusts nobody, and its earlier sessions are denied.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                type: string
              inlinePolicies:
                additionalProperties:
                  description: PolicyDocument is an IAM policy as JSON.
                  maxLength: 32768
                  minLength: 2
                  type: string
                description: |-
                  The inline policies, as JSON documents by name; all others are deleted. An empty map
                  means none; without the map, only those that Credkeel put there are deleted.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: a policy's name is 1 to 128 letters, digits and characters
                    of _+=,.@-
                  rule: self.all(name, name.matches('^[A-Za-z0-9_+=,.@-]{1,128}$'))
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
                description: |-
                  The name in IAM, where letter case does not tell names apart. It cannot be changed.
                  If unset: <namespace>.<name>.
                maxLength: 64
                pattern: ^[\w+=,.@-]+$
                type: string
              path:
                description: |-
                  The IAM path, such as /teams/; a missing slash at either end is supplied. Changing it moves
                  a user in place, but IAM cannot move a role. If unset: /, or the path that an adopted one has.
                maxLength: 510
                pattern: ^[!-~]*$
                type: string
              policies:
                description: |-
                  The ARNs of the managed policies to attach; all others are detached. An empty list
                  means none; without the list, only those that Credkeel attached are detached.
                items:
                  maxLength: 2048
                  pattern: ^arn:[a-z-]+:iam::(aws|[0-9]{12}):policy/[!-~]+$
                  type: string
                maxItems: 32
                type: array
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
                  The workloads to restart when the Secret's content changes. The operator needs its
                  opt-in right to do so.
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
                  Replaces the access key with no failed call. The annotations credkeel.io/rotate-at and
                  credkeel.io/revoke-at replace it on request, also without this field.
                properties:
                  interval:
                    description: |-
                      How long a key stays in service, such as 720h; at least 5s. If unset, only the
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
                      How long the previous key goes on working after a rotation, at the least: it also waits
                      for the rollouts in spec.restart. If unset: 1h, or half the interval if that is shorter.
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
              tags:
                additionalProperties:
                  description: TagValue is the value of a tag in IAM.
                  maxLength: 256
                  pattern: ^[\p{L}\p{Z}\p{N}_.:/=+@-]*$
                  type: string
                description: |-
                  The tags, whose keys IAM compares in any letter case; all others are removed. An empty map
                  means none; without the map, only those that Credkeel set are removed.
                maxProperties: 49
                type: object
                x-kubernetes-validations:
                - message: a tag's key is 1 to 128 letters, digits, spaces and characters
                    of _.:/=+@-
                  rule: self.all(key, key.matches(r'^[\pL\pZ\pN_.:/=+@-]{1,128}$'))
                - message: 'the prefixes credkeel: and aws: are reserved, in any letter
                    case'
                  rule: self.all(key, !key.matches('(?i)^(credkeel|aws):'))
            type: object
            x-kubernetes-validations:
            - message: name cannot be changed; declare another IAMUser
              rule: has(self.name) == has(oldSelf.name) && (!has(self.name) || self.name
                == oldSelf.name)
            - message: 'rotation and restart need accessKey; add accessKey: {}, or
                remove them'
              rule: has(self.accessKey) || !has(self.rotation) && !has(self.restart)
          status:
            default:
              observedGeneration: -1
            description: What was last seen in IAM.
            properties:
              accessKey:
                description: The access key in service.
                properties:
                  id:
                    description: The key's id.
                    type: string
                  secretName:
                    description: The Secret that holds it.
                    type: string
                required:
                - id
                - secretName
                type: object
              adopted:
                description: Whether it was taken over, not created. It is then retained
                  unless deletionPolicy is Delete.
                type: boolean
              arn:
                description: The ARN.
                type: string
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
              foreignAccessKeys:
                description: |-
                  The ids of the user's keys that Credkeel did not make, and so never deletes. Each takes
                  one of the two places that a rotation needs.
                items:
                  type: string
                type: array
              grant:
                description: |-
                  The Backend's grant that covers the object, such as grants[0], where that grant sets conditions
                  for it: a boundary, limits, mustCleanUp or maxLifetime.
                type: string
              lastHandledReconcileAt:
                description: The value of the credkeel.io/reconcile-at annotation
                  that was last acted on.
                type: string
              name:
                description: The name in IAM.
                type: string
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes; -1
                  until the object is first seen.
                format: int64
                type: integer
              permissionsBoundary:
                description: The ARN of its permissions boundary.
                type: string
              revocation:
                description: The last credkeel.io/revoke-at request that was carried
                  out.
                properties:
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
                description: The last and the next rotation, and the key that is on
                  its way out.
                properties:
                  last:
                    description: When the Secret was last switched to another key.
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
                    description: When the previous key is deleted, unless a rollout
                      is unfinished.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                  previousAccessKeyID:
                    description: The key that was in service before the last rotation,
                      for as long as it still works.
                    type: string
                  request:
                    description: The last value of credkeel.io/rotate-at that was
                      carried out.
                    type: string
                  waitingFor:
                    description: What keeps the previous key beyond the overlap, and
                      so holds up the next rotation.
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
