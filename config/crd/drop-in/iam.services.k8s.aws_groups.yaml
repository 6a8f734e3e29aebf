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
  - name: v1alpha1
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
              groupID:
                description: The id that IAM gave the group.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
