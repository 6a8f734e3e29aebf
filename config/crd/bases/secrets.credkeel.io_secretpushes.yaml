---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: secretpushes.secrets.credkeel.io
spec:
  group: secrets.credkeel.io
  names:
    categories:
    - credkeel
    kind: SecretPush
    listKind: SecretPushList
    plural: secretpushes
    shortNames:
    - ckpush
    singular: secretpush
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.secretRef.name
      name: Secret
      type: string
    - jsonPath: .spec.path
      name: Path
      type: string
    - jsonPath: .status.backend.name
      name: Backend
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
        description: SecretPush keeps a secret in a store equal to a Secret of its
          own namespace.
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
            description: The Secret, and where it goes.
            properties:
              adopt:
                description: |-
                  Whether to take over a secret that is there and that no other push owns. On a shared
                  Backend, it needs the grant's adopt.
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
              fields:
                additionalProperties:
                  type: string
                description: |-
                  Each field in the store, and the key of the Secret that it takes. If unset: every key,
                  by its name. A store without fields gets them as one JSON object.
                maxProperties: 1024
                minProperties: 1
                type: object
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
              path:
                description: |-
                  The secret to write, spelled as in a SecretDefinition. The push owns the whole of it.
                  Once it does, neither this nor backendRef can change.
                maxLength: 1024
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: 'a path may hold no . or .. segment, no %, ? or #, and
                    no control character'
                  rule: '!self.matches(''(^|/)[.][.]?(/|$)|[%?#[:cntrl:]]'')'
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
              secretRef:
                description: 'The Secret to push. It must be annotated credkeel.io/exportable:
                  "true".'
                properties:
                  name:
                    description: The Secret's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
              updatePolicy:
                description: |-
                  Always follows the Secret and repairs drift. IfAbsent writes only a secret that does not
                  exist. If unset: Always.
                enum:
                - Always
                - IfAbsent
                type: string
              value:
                description: In place of fields, the key of the Secret that is the
                  whole value. Not for Vault.
                maxLength: 253
                minLength: 1
                type: string
            required:
            - path
            - secretRef
            type: object
            x-kubernetes-validations:
            - message: set only one of fields and value
              rule: '!has(self.fields) || !has(self.value)'
          status:
            default:
              observedGeneration: -1
            description: The result of the last sync.
            properties:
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
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes; -1
                  until the object is first seen.
                format: int64
                type: integer
              path:
                description: The secret that the push owns, or has begun to write.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec.path
          message: path cannot change while the push owns a secret; delete the push
            and create it again, so that its deletionPolicy decides about that secret
          rule: '!has(oldSelf.status) || !has(oldSelf.status.path) || self.spec.path
            == oldSelf.spec.path'
        - fieldPath: .spec.backendRef
          message: backendRef cannot change while the push owns a secret; delete the
            push and create it again, so that its deletionPolicy decides about that
            secret
          rule: '!has(oldSelf.status) || !has(oldSelf.status.path) || (has(self.spec.backendRef)
            ? has(oldSelf.spec.backendRef) && self.spec.backendRef == oldSelf.spec.backendRef
            : !has(oldSelf.spec.backendRef))'
    served: true
    storage: true
    subresources:
      status: {}
