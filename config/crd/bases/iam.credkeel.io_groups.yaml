---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: groups.iam.credkeel.io
spec:
  group: iam.credkeel.io
  names:
    categories:
    - credkeel
    kind: Group
    listKind: GroupList
    plural: groups
    shortNames:
    - ckgroup
    singular: group
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.name
      name: Group
      type: string
    - jsonPath: .status.memberCount
      name: Members
      type: integer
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
        description: Group is an AWS IAM group with its members and policies.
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
            description: The group, its members and its policies.
            properties:
              adopt:
                description: |-
                  Take over the group if it exists and no other object owns it. Set mode to Observe
                  first to see what would be removed from it.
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
              membershipPolicy:
                description: |-
                  Exclusive removes every member that neither users nor a Membership claims. Additive
                  removes only members that Credkeel added. If unset: Exclusive when users is present.
                enum:
                - Exclusive
                - Additive
                type: string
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
                  The group's name in IAM, where letter case does not tell names apart. Changing it
                  renames the group in place. If unset: <namespace>.<name>.
                maxLength: 128
                pattern: ^[\w+=,.@-]+$
                type: string
              path:
                description: |-
                  The group's IAM path, such as /teams/; a missing slash at either end is supplied.
                  Changing it moves the group in place. If unset: /, or the path an adopted group has.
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
              users:
                description: |-
                  The IAM users to make members, in any letter case, besides those that Memberships
                  claim. An empty list means none; without the list, members are not managed.
                items:
                  maxLength: 64
                  pattern: ^[\w+=,.@-]+$
                  type: string
                maxItems: 5000
                type: array
            type: object
          status:
            default:
              observedGeneration: -1
            description: What was last seen in IAM.
            properties:
              arn:
                description: The group's ARN.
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
              groupID:
                description: The id that IAM gave the group. It stays the same through
                  a rename.
                type: string
              lastHandledReconcileAt:
                description: The value of the credkeel.io/reconcile-at annotation
                  that was last acted on.
                type: string
              memberCount:
                description: How many members the group has, whoever added them.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              name:
                description: The group's name in IAM.
                type: string
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes; -1
                  until the object is first seen.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
