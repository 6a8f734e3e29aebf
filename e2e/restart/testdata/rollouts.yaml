# A stand-in for the CRD of Argo Rollouts, with the fields that a restart touches. Any other is pruned.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rollouts.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Rollout, plural: rollouts}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                replicas: {type: integer}
                restartAt: {type: string, format: date-time}
                workloadRef: {type: object, additionalProperties: {type: string}}
            status:
              type: object
              properties:
                observedGeneration: {type: string}
                restartedAt: {type: string, format: date-time}
                replicas: {type: integer}
                updatedReplicas: {type: integer}
                availableReplicas: {type: integer}
