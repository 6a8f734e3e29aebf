---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: users.rabbitmq.com
spec:
  group: rabbitmq.com
  names:
    categories:
    - rabbitmq
    kind: User
    listKind: UserList
    plural: users
    singular: user
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.username
      name: Username
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: User is a RabbitMQ user with its credentials and limits.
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
            description: What the broker user should be.
            properties:
              importCredentialsSecret:
                description: A Secret to take the credentials from, with the keys
                  username and password or passwordHash.
                properties:
                  name:
                    description: The Secret's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              limits:
                description: What the user may hold open at once.
                properties:
                  channels:
                    description: 'The most channels, over all connections. If unset
                      or negative: no limit.'
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  connections:
                    description: 'The most connections. If unset or negative: no limit.'
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                type: object
              rabbitmqClusterReference:
                description: The broker.
                properties:
                  connectionSecret:
                    description: 'A Secret with the keys uri, username and password:
                      the management API and an administrator.'
                    properties:
                      name:
                        description: The Secret's name.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  name:
                    description: The name of a RabbitmqCluster.
                    type: string
                  namespace:
                    description: 'The namespace of the RabbitmqCluster or the Secret.
                      If unset: this object''s.'
                    type: string
                type: object
              tags:
                description: The user's tags, such as management or monitoring. Absent
                  means none.
                items:
                  type: string
                type: array
            required:
            - rabbitmqClusterReference
            type: object
          status:
            description: What the broker user is, and where its credentials are.
            properties:
              conditions:
                description: Ready, whose message says what to do.
                items:
                  description: Condition is one aspect of a User's state.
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
                      description: The cause, in one word.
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
              credentials:
                description: The Secret that holds the credentials.
                properties:
                  name:
                    description: The Secret's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              credkeel:
                description: What Credkeel reports for its own kind.
                properties:
                  adopted:
                    description: Whether the user was taken over, not created. It
                      is then retained unless deletionPolicy is Delete.
                    type: boolean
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
                    description: The entries that Credkeel has set, and withdraws
                      if their list is dropped from the spec.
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
                    description: The metadata.generation that this status describes;
                      -1 until the object is first seen.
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
                    description: The last and the next rotation, and the user that
                      is on its way out.
                    properties:
                      last:
                        description: When the Secret was last switched to the other
                          user.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                        type: string
                      next:
                        description: When the next rotation is due. A time in the
                          past means that something holds it up.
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
                        description: The same as status.pendingDisconnect, for the
                          previous user.
                        type: string
                      previousUsername:
                        description: The user that was in service before the last
                          rotation, for as long as it still works.
                        type: string
                      request:
                        description: The last value of credkeel.io/rotate-at that
                          was carried out.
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
              observedGeneration:
                description: The metadata.generation that this status describes.
                format: int64
                type: integer
              takingOver:
                description: Whether Credkeel has begun to take the object over from
                  the topology operator, and has yet to sync it.
                type: boolean
              username:
                description: The user's name on the broker.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
