---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: groups.iam.services.k8s.aws
spec:
  group: iam.services.k8s.aws
  names:
    kind: Group
    listKind: GroupList
    plural: groups
    singular: group
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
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
            description: The group, its members and its policies.
            properties:
              inlinePolicies:
                additionalProperties:
                  type: string
                description: The inline policies, as JSON documents by name; all others
                  are deleted.
                type: object
              name:
                description: The group's name in IAM.
                type: string
              path:
                description: 'The group''s IAM path, such as /teams/. If unset: /.'
                type: string
              policies:
                description: The ARNs of the managed policies to attach; all others
                  are detached.
                items:
                  type: string
                type: array
              policyRefs:
                description: The ACK Policy objects whose policies to attach.
                items:
                  description: PolicyRef refers to an ACK Policy.
                  properties:
                    from:
                      description: The Policy.
                      properties:
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: 'The object''s namespace. If unset: the Group''s.'
                          type: string
                      type: object
                  type: object
                type: array
              users:
                description: The IAM users to make members. An empty list means none;
                  without the list, members are not managed.
                items:
                  type: string
                type: array
            required:
            - name
            type: object
          status:
            description: What was last seen in IAM.
            properties:
              ackResourceMetadata:
                description: Where the group is.
                properties:
                  arn:
                    description: Its ARN.
                    type: string
                  ownerAccountID:
                    description: The account that holds it.
                    type: string
                  partition:
                    description: The partition of that account, such as aws.
                    type: string
                  region:
                    description: The region through which it is reached.
                    type: string
                type: object
              conditions:
                description: Ready and ACK.ResourceSynced, whose messages say what
                  to do.
                items:
                  description: Condition is one aspect of a Group's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    reason:
                      description: The cause, in brief.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              createDate:
                description: When the group was created.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                type: string
              credkeel:
                description: What Credkeel reports for its own kind.
                properties:
                  arn:
                    description: The group's ARN.
                    type: string
                  backend:
                    description: The Backend this object is pinned to.
                    properties:
                      default:
                        description: Whether it was chosen as the default, not named
                          by the object.
                        type: boolean
                      name:
                        description: The Backend's name.
                        type: string
                      scope:
                        description: 'Where it is defined: Shared, Local, or Flags
                          for the operator''s command line.'
                        type: string
                      system:
                        description: A digest that identifies the broker or account
                          behind the Backend.
                        type: string
                    required:
                    - name
                    - scope
                    type: object
                  conditions:
                    description: Ready, whose message says what to do, and Reconciling
                      or Stalled while they hold.
                    items:
                      description: Condition contains details for one aspect of the
                        current state of this API Resource.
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
                          description: status of the condition, one of True, False,
                            Unknown.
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
                    description: The id that IAM gave the group. It stays the same
                      through a rename.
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
                    description: The metadata.generation that this status describes;
                      -1 until the object is first seen.
                    format: int64
                    type: integer
                type: object
              groupID:
                description: The id that IAM gave the group.
                type: string
              takingOver:
                description: Whether Credkeel has begun to take the object over from
                  ACK, and has yet to sync it.
                type: boolean
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
