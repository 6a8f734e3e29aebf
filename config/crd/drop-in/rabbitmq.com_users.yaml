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
  - name: v1beta1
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
              observedGeneration:
                description: The metadata.generation that this status describes.
                format: int64
                type: integer
              username:
                description: The user's name on the broker.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
