---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: iamroles.iam.credkeel.io
spec:
  group: iam.credkeel.io
  names:
    categories:
    - credkeel
    kind: IAMRole
    listKind: IAMRoleList
    plural: iamroles
    shortNames:
    - ckiamrole
    singular: iamrole
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.name
      name: Role
      type: string
    - jsonPath: .status.arn
      name: ARN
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
        description: IAMRole is an AWS IAM role that ServiceAccounts of its own namespace
          may assume.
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
            description: The role, its policies and whom it trusts.
            properties:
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
              maxSessionDuration:
                description: 'How long a session may last, from 1h to 12h. If unset:
                  1h.'
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 1h to 12h, such as 90m
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('1h') && duration(self) <= duration('12h')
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
              serviceAccounts:
                description: |-
                  The ServiceAccounts of this namespace that may assume the role, through the Backend's
                  oidcProviderARN or podIdentityClusterARN. Always managed, so absent means nobody.
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  type: string
                maxItems: 64
                type: array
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
            - message: name cannot be changed; declare another IAMRole
              rule: has(self.name) == has(oldSelf.name) && (!has(self.name) || self.name
                == oldSelf.name)
          status:
            default:
              observedGeneration: -1
            description: What was last seen in IAM.
            properties:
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
