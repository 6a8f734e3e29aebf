---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: backends.credkeel.io
spec:
  group: credkeel.io
  names:
    categories:
    - credkeel
    kind: Backend
    listKind: BackendList
    plural: backends
    shortNames:
    - ckbackend
    singular: backend
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.type
      name: Type
      type: string
    - jsonPath: .spec.defaultFor
      name: Default
      type: string
    - jsonPath: .spec.mode
      name: Mode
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
        description: |-
          Backend describes one external system and how to log in to it. In the operator's
          namespace it is shared, and serves other namespaces as far as its grants allow.
          Anywhere else it is local, and serves its own namespace alone.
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
            description: The system, the login and the grants.
            properties:
              aws:
                description: An AWS account, for IAM and as a secret store.
                properties:
                  accountID:
                    description: The account that the credentials must belong to.
                      With any other, nothing is read or written.
                    pattern: ^[0-9]{12}$
                    type: string
                  audience:
                    description: 'The audience of the tenants'' tokens; never one
                      that the API server accepts. If unset: sts.amazonaws.com.'
                    maxLength: 256
                    type: string
                  blockedUsers:
                    description: |-
                      IAM users, in any letter case, to keep out of every group that Credkeel owns or has
                      a claim on, whatever any object declares.
                    items:
                      pattern: ^[\w+=,.@-]{1,64}$
                      type: string
                    maxItems: 5000
                    type: array
                  caBundle:
                    description: The PEM certificates of the authorities to trust,
                      in place of the system's.
                    maxLength: 524288
                    type: string
                  clientCertSecretRef:
                    description: A Secret with the keys tls.crt and tls.key, for servers
                      that ask for a client certificate.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  endpoint:
                    description: An address to send every request to, in place of
                      AWS's own endpoints.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http:// or https:// URL with no credentials,
                        query or fragment
                      rule: self.matches('^(?i)https?://[^/?#@ ]+(/[^?# ]*)?$')
                  externalID:
                    description: The external id that the role's trust policy asks
                      for.
                    maxLength: 1224
                    type: string
                  oidcProviderARN:
                    description: The cluster's OpenID Connect provider in IAM, through
                      which an IAMRole trusts its ServiceAccounts (IRSA).
                    maxLength: 512
                    pattern: ^arn:[a-z-]+:iam::[0-9]{12}:oidc-provider/[A-Za-z0-9._~/-]+$
                    type: string
                  podIdentityClusterARN:
                    description: This EKS cluster, whose Pod Identity an IAMRole trusts
                      for its ServiceAccounts.
                    maxLength: 256
                    pattern: ^arn:[a-z-]+:eks:[a-z0-9-]+:[0-9]{12}:cluster/[A-Za-z0-9_-]+$
                    type: string
                  region:
                    description: The region, such as eu-west-1. It also selects the
                      partition.
                    maxLength: 64
                    pattern: ^[a-z0-9]+(-[a-z0-9]+)+$
                    type: string
                  roleARN:
                    description: A role to assume. With serviceAccountName, {namespace}
                      stands for the tenant's namespace.
                    maxLength: 2048
                    pattern: ^arn:[a-z-]+:iam::[0-9]{12}:role/.+$
                    type: string
                  secretRef:
                    description: |-
                      A Secret with the keys AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, optionally,
                      AWS_SESSION_TOKEN. Without it or serviceAccountName: the operator's own identity (IRSA, Pod Identity),
                      which only a shared Backend may use.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  serviceAccountName:
                    description: |-
                      Log in to roleARN as the ServiceAccount of this name in each tenant's namespace, so that IAM's
                      policies and CloudTrail see the tenant. Only for shared Backends, which then serve secrets alone.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - region
                type: object
                x-kubernetes-validations:
                - message: externalID needs roleARN
                  rule: '!has(self.externalID) || has(self.roleARN)'
                - message: serviceAccountName needs roleARN, and goes with neither
                    secretRef nor externalID
                  rule: '!has(self.serviceAccountName) || (has(self.roleARN) && !has(self.secretRef)
                    && !has(self.externalID))'
                - message: with serviceAccountName a Backend serves no IAM kind; put
                    blockedUsers, oidcProviderARN and podIdentityClusterARN on another
                  rule: '!has(self.serviceAccountName) || !(has(self.blockedUsers)
                    || has(self.oidcProviderARN) || has(self.podIdentityClusterARN))'
                - message: audience needs serviceAccountName
                  rule: '!has(self.audience) || has(self.serviceAccountName)'
              azureKeyVault:
                description: An Azure key vault, for SecretDefinitions.
                properties:
                  audience:
                    description: 'The audience of the tenants'' tokens; never one
                      that the API server accepts. If unset: api://AzureADTokenExchange.'
                    maxLength: 256
                    type: string
                  caBundle:
                    description: The PEM certificates of the authorities to trust,
                      in place of the system's.
                    maxLength: 524288
                    type: string
                  clientCertSecretRef:
                    description: A Secret with the keys tls.crt and tls.key, for servers
                      that ask for a client certificate.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  clientID:
                    description: |-
                      The client id of the application or of the managed identity. A value that starts
                      with / is taken as a managed identity's resource id.
                    maxLength: 256
                    type: string
                  secretRef:
                    description: |-
                      A Secret with the key AZURE_CLIENT_SECRET. Without it or serviceAccountName: the operator's workload identity,
                      or else its managed identity, which only a shared Backend may use.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  serviceAccountName:
                    description: |-
                      Log in as the ServiceAccount of this name in each tenant's namespace, so that Azure's roles and
                      logs see the tenant. Unless clientID is set, the ServiceAccount's annotation
                      azure.workload.identity/client-id names the identity. Only for shared Backends.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  tenantID:
                    description: The Microsoft Entra tenant.
                    maxLength: 256
                    pattern: ^[A-Za-z0-9.-]+$
                    type: string
                  url:
                    description: The vault's address, such as https://example.vault.azure.net.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http:// or https:// URL with no credentials,
                        query or fragment
                      rule: self.matches('^(?i)https?://[^/?#@ ]+(/[^?# ]*)?$')
                required:
                - url
                type: object
                x-kubernetes-validations:
                - message: secretRef needs tenantID and clientID
                  rule: '!has(self.secretRef) || (has(self.tenantID) && has(self.clientID))'
                - message: serviceAccountName needs tenantID, and does not go with
                    secretRef
                  rule: '!has(self.serviceAccountName) || (has(self.tenantID) && !has(self.secretRef))'
                - message: with serviceAccountName, clientID is a GUID; leave it out
                    to take each ServiceAccount's annotation
                  rule: '!has(self.serviceAccountName) || !has(self.clientID) || self.clientID.matches(''^[0-9a-fA-F-]{36}$'')'
                - message: audience needs serviceAccountName
                  rule: '!has(self.audience) || has(self.serviceAccountName)'
              defaultFor:
                description: |-
                  The kinds that use this Backend when they have no backendRef. Group covers
                  Membership. Only for shared Backends, and for one Backend per kind.
                items:
                  description: Kind is a kind that a Backend can serve.
                  enum:
                  - User
                  - Group
                  - SecretDefinition
                  type: string
                maxItems: 3
                type: array
                x-kubernetes-list-type: set
              gcp:
                description: A project in Google Cloud's Secret Manager, for SecretDefinitions.
                properties:
                  audience:
                    description: |-
                      The workload identity provider that trusts this cluster:
                      `//iam.googleapis.com/projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME`, or for GKE's own pool
                      `identitynamespace:PROJECT.svc.id.goog:https://container.googleapis.com/v1/projects/PROJECT/locations/LOCATION/clusters/NAME`.
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: must be //iam.googleapis.com/projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME,
                        or identitynamespace:POOL:PROVIDER_URL
                      rule: self.matches('^((https:)?//iam[.]googleapis[.]com/projects/[0-9]+/locations/[a-z0-9-]+/workloadIdentityPools/[a-z0-9-]+/providers/[a-z0-9-]+|identitynamespace:[a-z0-9.-]+:https://[^
                        ]+)$')
                  caBundle:
                    description: The PEM certificates of the authorities to trust,
                      in place of the system's.
                    maxLength: 524288
                    type: string
                  clientCertSecretRef:
                    description: A Secret with the keys tls.crt and tls.key, for servers
                      that ask for a client certificate.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  endpoint:
                    description: Secret Manager's address, in place of Google's own
                      for the location. Logins do not go there.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http:// or https:// URL with no credentials,
                        query or fragment
                      rule: self.matches('^(?i)https?://[^/?#@ ]+(/[^?# ]*)?$')
                  impersonate:
                    description: |-
                      The email address of a service account to act as, after the login. With
                      serviceAccountName, {namespace} in it stands for the tenant's namespace.
                    maxLength: 256
                    pattern: ^([a-z0-9._-]|\{namespace\})+@([a-z0-9.-]|\{namespace\})+$
                    type: string
                  keepVersions:
                    description: |-
                      How many versions a SecretPush leaves of its secret when it adds one. Older ones are destroyed
                      for good, unless they have an alias. If unset: all stay, and each is billed.
                    format: int32
                    maximum: 2147483647
                    minimum: 2
                    type: integer
                  location:
                    description: |-
                      The location of regional secrets, such as europe-west1. If unset, or global: the
                      project's global secrets, wherever they are replicated.
                    maxLength: 63
                    pattern: ^[a-z]([a-z0-9-]*[a-z0-9])?$
                    type: string
                  project:
                    description: The project's id, or its number as a string.
                    maxLength: 128
                    pattern: ^[a-z0-9]([a-z0-9.:-]*[a-z0-9])?$
                    type: string
                  secretRef:
                    description: |-
                      A Secret whose key credentials.json holds a service account key. Without it or
                      serviceAccountName: the operator's own identity, which only a shared Backend may use.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  serviceAccountName:
                    description: |-
                      Log in as the ServiceAccount of this name in each tenant's namespace, through workload identity
                      federation, so that IAM and the audit log see the tenant. Only for shared Backends.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - project
                type: object
                x-kubernetes-validations:
                - message: set secretRef or serviceAccountName, not both
                  rule: '!has(self.secretRef) || !has(self.serviceAccountName)'
                - message: serviceAccountName and audience go together
                  rule: has(self.serviceAccountName) == has(self.audience)
                - message: '{namespace} in impersonate needs serviceAccountName'
                  rule: has(self.serviceAccountName) || !has(self.impersonate) ||
                    !self.impersonate.contains('{')
              grants:
                description: |-
                  What other namespaces may do through this Backend. One grant must cover the whole
                  of an object, and whatever none names is denied. Only for shared Backends.
                items:
                  description: Grant lets some namespaces do some things through a
                    shared Backend.
                  properties:
                    groups:
                      description: What their Groups and Memberships may be.
                      properties:
                        adopt:
                          description: Whether existing groups may be taken over.
                            What they already hold must fit this grant too.
                          type: boolean
                        inlinePolicies:
                          description: Whether inline policies may be set. An inline
                            policy can give any right in the account.
                          type: boolean
                        join:
                          description: The groups that may only be joined.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        members:
                          description: The IAM users that may be made members.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        names:
                          description: The groups that may be owned and joined.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        paths:
                          description: |-
                            The IAM paths, besides /, that a group may have. Policies elsewhere in the account
                            may give rights by path.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        policies:
                          description: The ARNs of the managed policies that may be
                            attached.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                      type: object
                    iamRoles:
                      description: What their IAMRoles may be.
                      properties:
                        adopt:
                          description: Whether existing ones may be taken over. What
                            they already hold must fit this grant too.
                          type: boolean
                        inlinePolicies:
                          description: |-
                            Whether inline policies may be set. It counts only together with permissionsBoundary,
                            since an inline policy can give any right in the account.
                          type: boolean
                        maxSessionDuration:
                          description: 'The longest maxSessionDuration that they may
                            have, from 1h to 12h. If unset: 1h.'
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration from 1h to 12h, such as 90m
                            rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                              && duration(self) >= duration('1h') && duration(self)
                              <= duration('12h')
                        names:
                          description: The names that may be owned. They match in
                            any letter case.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        paths:
                          description: The IAM paths, besides /, that may be used.
                            Policies elsewhere in the account may give rights by path.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        permissionsBoundary:
                          description: |-
                            The ARN of a managed policy that caps what each of them can do, in which {namespace} stands
                            for the object's namespace. It is set at creation, and put back if it is removed.
                          maxLength: 2048
                          pattern: ^arn:[a-z-]+:iam::(aws|[0-9]{12}):policy/[!-~]+$
                          type: string
                        policies:
                          description: The ARNs of the managed policies that may be
                            attached.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        tags:
                          additionalProperties:
                            description: |-
                              Patterns is a list of patterns. In each, * matches any run of characters (in a path,
                              within one segment), ** also spans a path's segments, and {namespace} stands for the
                              namespace of the object being judged. Every other character stands for itself.
                            items:
                              maxLength: 1024
                              minLength: 1
                              type: string
                            maxItems: 256
                            type: array
                          description: |-
                            The tags that may be set: for each key, the values that it may have. A key is a pattern
                            too, and matches in any letter case. Policies elsewhere in the account may give rights by tag.
                          maxProperties: 64
                          type: object
                      type: object
                    iamUsers:
                      description: What their IAMUsers may be.
                      properties:
                        accessKeys:
                          description: Whether they may have access keys.
                          type: boolean
                        adopt:
                          description: Whether existing ones may be taken over. What
                            they already hold must fit this grant too.
                          type: boolean
                        inlinePolicies:
                          description: |-
                            Whether inline policies may be set. It counts only together with permissionsBoundary,
                            since an inline policy can give any right in the account.
                          type: boolean
                        names:
                          description: The names that may be owned. They match in
                            any letter case.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        paths:
                          description: The IAM paths, besides /, that may be used.
                            Policies elsewhere in the account may give rights by path.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        permissionsBoundary:
                          description: |-
                            The ARN of a managed policy that caps what each of them can do, in which {namespace} stands
                            for the object's namespace. It is set at creation, and put back if it is removed.
                          maxLength: 2048
                          pattern: ^arn:[a-z-]+:iam::(aws|[0-9]{12}):policy/[!-~]+$
                          type: string
                        policies:
                          description: The ARNs of the managed policies that may be
                            attached.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        tags:
                          additionalProperties:
                            description: |-
                              Patterns is a list of patterns. In each, * matches any run of characters (in a path,
                              within one segment), ** also spans a path's segments, and {namespace} stands for the
                              namespace of the object being judged. Every other character stands for itself.
                            items:
                              maxLength: 1024
                              minLength: 1
                              type: string
                            maxItems: 256
                            type: array
                          description: |-
                            The tags that may be set: for each key, the values that it may have. A key is a pattern
                            too, and matches in any letter case. Policies elsewhere in the account may give rights by tag.
                          maxProperties: 64
                          type: object
                      type: object
                    maxLifetime:
                      description: |-
                        If set, the grant covers only objects whose spec.expiresAt is at most this far ahead, such
                        as 8h. It then covers no kind that lacks that field.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration of at least 1s in ms, s, m or
                          h, such as 8h
                        rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') &&
                          duration(self) >= duration('1s')
                    mustCleanUp:
                      description: |-
                        Whether deleting one of their Users, Groups, Memberships, IAMUsers or IAMRoles always removes
                        what it owns, whatever its mode, deletionPolicy and finalizers say.
                      type: boolean
                    namespaceSelector:
                      description: The namespaces that this grant is for, by label.
                        Only in cluster-wide installs.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    namespaces:
                      description: The namespaces that this grant is for, by name
                        or pattern.
                      items:
                        maxLength: 1024
                        minLength: 1
                        type: string
                      maxItems: 256
                      type: array
                    secrets:
                      description: What their SecretDefinitions may read, and their
                        SecretPushes write.
                      properties:
                        adopt:
                          description: Whether a SecretPush may take over a secret
                            that is there.
                          type: boolean
                        certificateNames:
                          description: |-
                            The names that a certificate may be for, such as *.{namespace}.svc. An empty list allows none.
                            If unset: Vault's role alone decides.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        certificatePaths:
                          description: |-
                            The Vault paths that spec.certificate may have certificates issued from, such as
                            pki/issue/{namespace}. {namespace} is bound as in paths.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        dynamicPaths:
                          description: |-
                            The Vault paths that spec.dynamic may have leased credentials issued from, such as
                            database/creds/{namespace}. {namespace} is bound as in paths.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        findPaths:
                          description: The paths that find may list, spelled as in
                            paths. It shows only what paths covers too.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        maxCertificateTTL:
                          description: 'The longest that a certificate may be valid
                            for, such as 720h. If unset: Vault''s role alone decides.'
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration of at least 1s in ms, s, m
                              or h, such as 720h
                            rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                              && duration(self) >= duration('1s')
                        parameters:
                          description: The names of the parameters that such a POST
                            may have.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        paths:
                          description: |-
                            The paths that may be read, as the store's API spells them: secret/data/... on Vault's
                            KV v2. There, {namespace} may not stand for a mount or for the data segment.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        postPaths:
                          description: The Vault paths that spec.dynamic may send
                            a POST to, such as aws/sts/{namespace}.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        registryTokens:
                          description: Whether spec.registryToken may be used. The
                            token has all of the Backend's rights on the registry.
                          type: boolean
                        unleasedPaths:
                          description: |-
                            The Vault paths that spec.dynamic may take an answer without a lease from: static roles,
                            such as database/static-creds/{namespace}, and access tokens.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        writePaths:
                          description: |-
                            The paths that may be written, by a SecretPush or by generate in keysMap. They are
                            spelled as in paths.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                      type: object
                    users:
                      description: What their Users may be.
                      properties:
                        adopt:
                          description: Whether existing users may be taken over. What
                            they already hold must fit this grant too.
                          type: boolean
                        names:
                          description: The broker usernames that may be owned.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        tags:
                          description: The tags that may be given. A pattern such
                            as * also allows administrator.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        vhosts:
                          description: The virtual hosts that permissions may be given
                            on.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                      type: object
                    vhosts:
                      description: What their Vhosts may be.
                      properties:
                        adopt:
                          description: Whether existing virtual hosts may be taken
                            over. The policies that they keep must fit this grant
                            too.
                          type: boolean
                        maxLimits:
                          description: The highest limits that each may have. One
                            that a Vhost does not name is set to this.
                          properties:
                            connections:
                              description: The most client connections; 0 allows none.
                              format: int32
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            queues:
                              description: The most queues; 0 allows none.
                              format: int32
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                          type: object
                          x-kubernetes-map-type: atomic
                        names:
                          description: The virtual hosts that may be owned.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        policyKeys:
                          description: |-
                            The keys that a policy may set, besides those whose effect stays inside the virtual host.
                            Federation's, such as federation-upstream, must be named here.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of namespaces and namespaceSelector
                    rule: has(self.namespaces) != has(self.namespaceSelector)
                maxItems: 256
                type: array
              kubernetes:
                description: The Secrets of this cluster or of another, for SecretDefinitions.
                  They are only read.
                properties:
                  caBundle:
                    description: The PEM certificates of the authorities to trust,
                      in place of the system's.
                    maxLength: 524288
                    type: string
                  clientCertSecretRef:
                    description: A Secret with the keys tls.crt and tls.key, for servers
                      that ask for a client certificate.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  secretRef:
                    description: A Secret with the key token, a bearer token for the
                      other cluster.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: |-
                      The address of another cluster's API server. If unset: this cluster, where a namespace reads
                      the Secrets that are offered to it with credkeel.io/readable-by. Only a shared Backend may leave it out.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http:// or https:// URL with no credentials,
                        query or fragment
                      rule: self.matches('^(?i)https?://[^/?#@ ]+(/[^?# ]*)?$')
                type: object
                x-kubernetes-validations:
                - message: secretRef, caBundle and clientCertSecretRef are for another
                    cluster; add its url, or remove them
                  rule: has(self.url) || !(has(self.secretRef) || has(self.caBundle)
                    || has(self.clientCertSecretRef))
                - message: another cluster needs a login; add secretRef or clientCertSecretRef
                  rule: '!has(self.url) || has(self.secretRef) || has(self.clientCertSecretRef)'
              mode:
                default: Enforce
                description: |-
                  Observe or Suspend here overrides the mode of every object that uses this
                  Backend, and holds their deletions, expiry and revocation back.
                enum:
                - Enforce
                - Observe
                - Suspend
                type: string
              onDenied:
                description: |-
                  What happens to access that a namespace holds and that no grant covers any longer. If unset:
                  it is kept.
                properties:
                  action:
                    default: Keep
                    description: |-
                      Keep leaves it, and only stops syncing the object. Revoke ends it, whatever the object's
                      mode and deletionPolicy say. Restoring the grant gives it back.
                    enum:
                    - Keep
                    - Revoke
                    type: string
                  after:
                    description: |-
                      How long the access must have been without a grant before it is revoked, such as 30s or 1h.
                      If unset: 10m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in ms, s, m or h, such as 0s, 10m
                        or 24h
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('0s')
                type: object
              qps:
                description: 'The most requests per second to send; 0 is unlimited.
                  If unset: 10 for aws, 500 otherwise.'
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              rabbitmq:
                description: A RabbitMQ broker, for Users and Vhosts.
                properties:
                  amqpURL:
                    description: |-
                      The address that applications connect to, written into the Users' Secrets. If unset: the
                      management API's host, on port 5672, or with amqps on 5671 when that API uses https.
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: must be amqp://host[:port] or amqps://host[:port]
                      rule: self.matches('^(?i)amqps?://[^/?#@ ]+/?$')
                  caBundle:
                    description: The PEM certificates of the authorities to trust,
                      in place of the system's.
                    maxLength: 524288
                    type: string
                  clientCertSecretRef:
                    description: A Secret with the keys tls.crt and tls.key, for servers
                      that ask for a client certificate.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  clusterRef:
                    description: The RabbitmqCluster to take the address and credentials
                      from.
                    properties:
                      name:
                        description: The RabbitmqCluster's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      namespace:
                        description: 'Its namespace. If unset: the Backend''s, which
                          is the only one a local Backend may name.'
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  secretRef:
                    description: A Secret with the keys username and password, of
                      a broker administrator.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: The address of the management API, such as https://rabbitmq.example.com:15671.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http:// or https:// URL with no credentials,
                        query or fragment
                      rule: self.matches('^(?i)https?://[^/?#@ ]+(/[^?# ]*)?$')
                type: object
                x-kubernetes-validations:
                - message: set url and secretRef, or else clusterRef
                  rule: 'has(self.clusterRef) ? !has(self.url) && !has(self.secretRef)
                    : has(self.url) && has(self.secretRef)'
              removalLimit:
                description: |-
                  Holds back deletions and revocations past this rate, until the Backend is annotated
                  credkeel.io/release-at. It never delays an expiry or a revoke-at request. If unset: no limit.
                properties:
                  count:
                    description: The most removals in any period of per. With 0, every
                      removal waits to be released.
                    format: int32
                    maximum: 10000
                    minimum: 0
                    type: integer
                  per:
                    description: The period, such as 10m or 24h; at least 1s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s in ms, s, m or h,
                        such as 10m or 24h
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('1s')
                required:
                - count
                - per
                type: object
              timeout:
                description: 'How long one request may take, from 1s to 1m. If unset:
                  10s.'
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 1s to 1m
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m))+$') && duration(self)
                    >= duration('1s') && duration(self) <= duration('1m')
              vault:
                description: A HashiCorp Vault server, for SecretDefinitions.
                properties:
                  auth:
                    description: How to log in.
                    properties:
                      appRole:
                        description: Log in with a role id and a secret id.
                        properties:
                          mountPath:
                            description: 'The path under auth/ where the method is
                              mounted. If unset: approle, kubernetes, jwt, cert, aws
                              or gcp.'
                            maxLength: 256
                            pattern: ^[A-Za-z0-9_./-]*$
                            type: string
                          secretRef:
                            description: A Secret with the keys role_id and secret_id.
                            properties:
                              name:
                                description: The Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                        required:
                        - secretRef
                        type: object
                      aws:
                        description: Log in to the AWS auth method with an IAM identity.
                        properties:
                          mountPath:
                            description: 'The path under auth/ where the method is
                              mounted. If unset: approle, kubernetes, jwt, cert, aws
                              or gcp.'
                            maxLength: 256
                            pattern: ^[A-Za-z0-9_./-]*$
                            type: string
                          region:
                            description: 'The region of the STS endpoint that Vault
                              asks. If unset: the global endpoint, as in Vault.'
                            maxLength: 64
                            pattern: ^[a-z0-9]+(-[a-z0-9]+)+$
                            type: string
                          role:
                            description: The Vault role, whose auth_type is iam.
                            maxLength: 256
                            minLength: 1
                            type: string
                          secretRef:
                            description: |-
                              A Secret with the keys AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, optionally,
                              AWS_SESSION_TOKEN. If unset: the operator's own identity, which only a shared Backend may use.
                            properties:
                              name:
                                description: The Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          serverID:
                            description: The method's iam_server_id_header_value,
                              which keeps the login from being used at another Vault.
                            maxLength: 256
                            pattern: ^[ -~]*$
                            type: string
                        required:
                        - role
                        type: object
                      cert:
                        description: Log in with a TLS client certificate.
                        properties:
                          mountPath:
                            description: 'The path under auth/ where the method is
                              mounted. If unset: approle, kubernetes, jwt, cert, aws
                              or gcp.'
                            maxLength: 256
                            pattern: ^[A-Za-z0-9_./-]*$
                            type: string
                          role:
                            description: The certificate role. If unset, Vault tries
                              them all.
                            maxLength: 256
                            type: string
                          secretRef:
                            description: A Secret with the keys tls.crt and tls.key.
                            properties:
                              name:
                                description: The Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                        required:
                        - secretRef
                        type: object
                      gcp:
                        description: Log in to the Google Cloud auth method with a
                          service account.
                        properties:
                          mountPath:
                            description: 'The path under auth/ where the method is
                              mounted. If unset: approle, kubernetes, jwt, cert, aws
                              or gcp.'
                            maxLength: 256
                            pattern: ^[A-Za-z0-9_./-]*$
                            type: string
                          role:
                            description: The Vault role, whose type is iam.
                            maxLength: 256
                            minLength: 1
                            type: string
                          secretRef:
                            description: |-
                              A Secret whose key credentials.json holds a service account key. If unset: the operator's
                              own identity, which only a shared Backend may use.
                            properties:
                              name:
                                description: The Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          serviceAccountEmail:
                            description: 'The Google service account that the operator''s
                              own identity signs as. If unset: its own.'
                            maxLength: 256
                            pattern: ^[a-z0-9._-]+@[a-z0-9.-]+$
                            type: string
                        required:
                        - role
                        type: object
                        x-kubernetes-validations:
                        - message: a key names its own service account; drop serviceAccountEmail
                          rule: '!has(self.secretRef) || !has(self.serviceAccountEmail)'
                      jwt:
                        description: Log in to the JWT auth method with a ServiceAccount
                          token or another JWT.
                        properties:
                          audience:
                            description: 'The audience of the tenants'' tokens; never
                              one that the API server accepts. If unset: vault.'
                            maxLength: 256
                            type: string
                          mountPath:
                            description: 'The path under auth/ where the method is
                              mounted. If unset: approle, kubernetes, jwt, cert, aws
                              or gcp.'
                            maxLength: 256
                            pattern: ^[A-Za-z0-9_./-]*$
                            type: string
                          role:
                            description: The Vault role. With serviceAccountName,
                              {namespace} stands for the tenant's namespace.
                            maxLength: 256
                            minLength: 1
                            type: string
                          secretRef:
                            description: A Secret whose key token holds the JWT.
                            properties:
                              name:
                                description: The Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          serviceAccountName:
                            description: |-
                              Log in as the ServiceAccount of this name in each tenant's namespace, so that Vault's
                              policies and audit log see the tenant. Only for shared Backends.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - role
                        type: object
                        x-kubernetes-validations:
                        - message: set secretRef or serviceAccountName, not both
                          rule: '!has(self.secretRef) || !has(self.serviceAccountName)'
                        - message: audience, and {namespace} in role, need serviceAccountName
                          rule: has(self.serviceAccountName) || !(has(self.audience)
                            || self.role.contains('{namespace}'))
                      kubernetes:
                        description: Log in to the Kubernetes auth method with a ServiceAccount
                          token.
                        properties:
                          audience:
                            description: 'The audience of the tenants'' tokens; never
                              one that the API server accepts. If unset: vault.'
                            maxLength: 256
                            type: string
                          mountPath:
                            description: 'The path under auth/ where the method is
                              mounted. If unset: approle, kubernetes, jwt, cert, aws
                              or gcp.'
                            maxLength: 256
                            pattern: ^[A-Za-z0-9_./-]*$
                            type: string
                          role:
                            description: The Vault role. With serviceAccountName,
                              {namespace} stands for the tenant's namespace.
                            maxLength: 256
                            minLength: 1
                            type: string
                          secretRef:
                            description: A Secret whose key token holds the JWT.
                            properties:
                              name:
                                description: The Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          serviceAccountName:
                            description: |-
                              Log in as the ServiceAccount of this name in each tenant's namespace, so that Vault's
                              policies and audit log see the tenant. Only for shared Backends.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - role
                        type: object
                        x-kubernetes-validations:
                        - message: set secretRef or serviceAccountName, not both
                          rule: '!has(self.secretRef) || !has(self.serviceAccountName)'
                        - message: audience, and {namespace} in role, need serviceAccountName
                          rule: has(self.serviceAccountName) || !(has(self.audience)
                            || self.role.contains('{namespace}'))
                      token:
                        description: Use a Vault token as it is.
                        properties:
                          secretRef:
                            description: A Secret with the key token.
                            properties:
                              name:
                                description: The Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                        required:
                        - secretRef
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of appRole, token, kubernetes, jwt,
                        cert, aws and gcp
                      rule: '[has(self.appRole), has(self.token), has(self.kubernetes),
                        has(self.jwt), has(self.cert), has(self.aws), has(self.gcp)].exists_one(x,
                        x)'
                  caBundle:
                    description: The PEM certificates of the authorities to trust,
                      in place of the system's.
                    maxLength: 524288
                    type: string
                  clientCertSecretRef:
                    description: A Secret with the keys tls.crt and tls.key, for servers
                      that ask for a client certificate.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  namespace:
                    description: The Vault namespace to log in to and read from.
                    maxLength: 256
                    pattern: ^[A-Za-z0-9_./-]*$
                    type: string
                  url:
                    description: The server's address, such as https://vault.example.com:8200.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http:// or https:// URL with no credentials,
                        query or fragment
                      rule: self.matches('^(?i)https?://[^/?#@ ]+(/[^?# ]*)?$')
                required:
                - auth
                - url
                type: object
                x-kubernetes-validations:
                - message: auth.cert already names the client certificate; drop clientCertSecretRef
                  rule: '!has(self.auth.cert) || !has(self.clientCertSecretRef)'
            type: object
            x-kubernetes-validations:
            - message: set exactly one of vault, rabbitmq, aws, azureKeyVault, gcp
                and kubernetes
              rule: '[has(self.vault), has(self.rabbitmq), has(self.aws), has(self.azureKeyVault),
                has(self.gcp), has(self.kubernetes)].exists_one(x, x)'
            - message: defaultFor names a kind that this type of backend cannot serve
              rule: '!has(self.defaultFor) || self.defaultFor.all(k, k == ''User''
                ? has(self.rabbitmq) : k == ''Group'' ? has(self.aws) : !has(self.rabbitmq))'
          status:
            default:
              observedGeneration: -1
            description: The result of the last health check.
            properties:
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
              type:
                description: 'The type of system: vault, rabbitmq, aws, azureKeyVault,
                  gcp or kubernetes.'
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
