---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: secretdefinitions.secrets.credkeel.io
spec:
  group: secrets.credkeel.io
  names:
    categories:
    - credkeel
    kind: SecretDefinition
    listKind: SecretDefinitionList
    plural: secretdefinitions
    shortNames:
    - cksecret
    singular: secretdefinition
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.secretName
      name: Secret
      type: string
    - jsonPath: .status.keyCount
      name: Keys
      type: integer
    - jsonPath: .status.backend.name
      name: Backend
      priority: 1
      type: string
    - jsonPath: .status.expiresAt
      name: Expires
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
        description: SecretDefinition keeps a Secret of its own namespace equal to
          values in a secret store.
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
            description: The Secret, and where its values come from.
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: |-
                  The Secret's annotations. If unset: this object's, but for the tracking keys of kubectl,
                  Helm, Argo CD and Flux. Empty means none. Annotations that others put on the Secret stay.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: keys must be valid annotation keys outside credkeel.io/
                  rule: self.all(k, k.matches('^([A-Za-z0-9]([-A-Za-z0-9.]{0,251}[A-Za-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                    && !k.startsWith('credkeel.io/'))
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
              certificate:
                description: |-
                  A certificate from Vault, as the keys tls.crt, tls.key and ca.crt, over dataFrom and under
                  keysMap. It is issued anew at two thirds of its life, and when this request changes.
                properties:
                  commonName:
                    description: |-
                      The subject's common name. Vault also makes a host name here a DNS name. Unless the role
                      says otherwise, Vault requires one.
                    maxLength: 253
                    minLength: 1
                    type: string
                  dnsNames:
                    description: Further DNS names, one to an entry.
                    items:
                      maxLength: 253
                      pattern: ^[^,\s]+$
                      type: string
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  ipAddresses:
                    description: IPv4 and IPv6 addresses.
                    items:
                      maxLength: 45
                      pattern: ^[0-9A-Fa-f.:]+$
                      type: string
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  path:
                    description: A role's issue endpoint, such as pki/issue/shop or
                      pki/issuer/next/issue/shop.
                    maxLength: 1024
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'a path may hold no . or .. segment, no %, ? or #,
                        and no control character'
                      rule: '!self.matches(''(^|/)[.][.]?(/|$)|[%?#[:cntrl:]]'')'
                    - message: must be an issue endpoint, as in pki/issue/<role>
                      rule: self.matches('[^/]/+issue/+[^/]+/*$')
                  ttl:
                    description: |-
                      How long the certificate lasts, such as 720h; at least 10m. The role's max_ttl caps it.
                      If unset: the role's ttl.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 10m in s, m or h, such
                        as 720h
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('10m')
                  uris:
                    description: URIs, such as a SPIFFE id.
                    items:
                      maxLength: 2048
                      pattern: ^[^,\s]+$
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - path
                type: object
                x-kubernetes-validations:
                - message: set at least one of commonName, dnsNames, ipAddresses and
                    uris
                  rule: has(self.commonName) || (has(self.dnsNames) && size(self.dnsNames)
                    > 0) || (has(self.ipAddresses) && size(self.ipAddresses) > 0)
                    || (has(self.uris) && size(self.uris) > 0)
              dataFrom:
                description: Paths whose fields each become a key of the Secret. Later
                  entries win.
                items:
                  description: DataSource names a set of fields in the store, or with
                    find a set of secrets.
                  properties:
                    encoding:
                      description: |-
                        text takes a value as it is. base64 decodes it, whether wrapped, unpadded or URL-safe.
                        If unset: text.
                      enum:
                      - text
                      - base64
                      type: string
                    exclude:
                      description: The fields to leave out, by name or by pattern.
                        It wins over include.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      maxItems: 64
                      type: array
                    find:
                      description: |-
                        Makes path a folder or the start of a name, and each secret below it one key.
                        It needs the grant's findPaths. Finding none is an error, unless the entry is optional.
                      properties:
                        name:
                          description: A regular expression that some part of the
                            name, as it is below the path, must match.
                          maxLength: 512
                          type: string
                        tags:
                          additionalProperties:
                            type: string
                          description: The tags that a secret must have. In Vault,
                            they are its custom metadata.
                          maxProperties: 16
                          type: object
                      type: object
                    include:
                      description: |-
                        The fields to import, by name or by pattern, where * matches any run of characters.
                        If unset: all of them. Empty means none.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      maxItems: 64
                      type: array
                    key:
                      description: |-
                        The field that holds the JSON object to import, spelled as in keysMap. If unset: the
                        secret's own fields. With find: the field to take from each secret, in place of all of it.
                      maxLength: 512
                      type: string
                    optional:
                      description: |-
                        Whether to leave this entry out while its path, version or key does not exist.
                        Every other failure still stops the sync.
                      type: boolean
                    path:
                      description: |-
                        The secret, as the store's API spells it: secret/data/shop/db on Vault's KV v2, the
                        secret's name in Azure Key Vault, AWS Secrets Manager and GCP, ssm:/shop/db in Parameter Store.
                      maxLength: 1024
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: 'a path may hold no . or .. segment, no %, ? or #,
                          and no control character'
                        rule: '!self.matches(''(^|/)[.][.]?(/|$)|[%?#[:cntrl:]]'')'
                    prefix:
                      description: Text to put before each field's name.
                      maxLength: 128
                      pattern: ^[-._a-zA-Z0-9]*$
                      type: string
                    rewrite:
                      description: Changes to each name, made in order and before
                        prefix.
                      items:
                        description: Rewrite changes a name.
                        properties:
                          regexp:
                            description: A regular expression. Each match is replaced.
                            maxLength: 512
                            minLength: 1
                            type: string
                          with:
                            description: |-
                              The replacement, where $1 or ${1} stands for the first group. Write ${1}_x, since $1_x
                              names another group. If unset: nothing.
                            maxLength: 253
                            type: string
                        required:
                        - regexp
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    version:
                      description: |-
                        The version to read, as a string: a number on KV v2, a number or label in Parameter
                        Store, an id in Azure Key Vault, an id or stage in Secrets Manager, a number or alias in GCP.
                        If unset: the current one.
                      maxLength: 256
                      type: string
                  required:
                  - path
                  type: object
                  x-kubernetes-validations:
                  - message: version cannot be set with find; pin one secret in keysMap
                    rule: '!has(self.find) || !has(self.version)'
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              deletionPolicy:
                description: |-
                  Whether deleting this object deletes what it owns (Delete) or leaves it (Retain).
                  If unset: Delete for what it created, Retain for what it adopted. A grant's mustCleanUp
                  overrules it on a User and the IAM kinds.
                enum:
                - Delete
                - Retain
                type: string
              dynamic:
                description: |-
                  Credentials from one of Vault's engines: leased ones, a static role's password, or an access
                  token. Each field becomes a key, over dataFrom and under keysMap. They are replaced before
                  they end, and leases are revoked when the definition is deleted.
                properties:
                  method:
                    description: 'POST is for endpoints that take parameters, and
                      needs the grant''s postPaths. If unset: GET.'
                    enum:
                    - GET
                    - POST
                    type: string
                  parameters:
                    additionalProperties:
                      type: string
                    description: |-
                      What to send with a POST, such as ttl: 1h. The grant must name each parameter. Values are strings,
                      so put numbers and booleans in quotes, and commas between the items of a list. A change issues anew.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: a parameter's name is 1 to 64 letters, digits, '_',
                        '.' and '-'
                      rule: self.all(k, k.matches('^[A-Za-z0-9_.-]{1,64}$'))
                  path:
                    description: |-
                      The endpoint that gives them: under a lease, such as database/creds/shop; a static role's, such as
                      database/static-creds/shop; or an access token, such as gcp/roleset/shop/token. The last two need
                      the grant's unleasedPaths.
                    maxLength: 768
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'a path may hold no . or .. segment, no %, ? or #,
                        and no control character'
                      rule: '!self.matches(''(^|/)[.][.]?(/|$)|[%?#[:cntrl:]]'')'
                required:
                - path
                type: object
                x-kubernetes-validations:
                - message: parameters are sent only with method POST
                  rule: '!has(self.parameters) || size(self.parameters) == 0 || (has(self.method)
                    && self.method == ''POST'')'
              expiresAt:
                description: |-
                  When the access ends, such as 2030-01-31T18:00:00Z, whatever the mode. Moving the date gives it back.
                  Leases are then revoked and the Secret is deleted. Generated values are kept.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                type: string
              exportable:
                description: |-
                  Whether the Secret is annotated credkeel.io/exportable, so that it may be pushed to a
                  store or used as a template. Not with ownership Keys.
                type: boolean
              generate:
                additionalProperties:
                  description: Generator describes a random value. Changing it leaves
                    a value that has been drawn as it is.
                  properties:
                    alphabet:
                      description: 'The characters that a Password is drawn from.
                        If unset: letters and digits.'
                      maxLength: 256
                      minLength: 2
                      type: string
                    length:
                      description: 'How many characters a Password has. If unset:
                        32.'
                      format: int32
                      maximum: 1024
                      minimum: 1
                      type: integer
                    type:
                      description: 'Password, UUID, or SSHKey: an Ed25519 key, whose
                        public half gets the key''s name and .pub.'
                      enum:
                      - Password
                      - UUID
                      - SSHKey
                      type: string
                  required:
                  - type
                  type: object
                  x-kubernetes-validations:
                  - message: length and alphabet are only for type Password
                    rule: self.type == 'Password' || !has(self.length) && !has(self.alphabet)
                description: |-
                  Keys whose values are drawn at random, once, and kept in the Secret <name>-generated.
                  They win over dataFrom, and need no Backend. credkeel.io/rotate-at draws them again.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: a Secret key is 1 to 253 letters, digits, '-', '_' and
                    '.', and is neither '.' nor starts with '..'
                  rule: self.all(k, k.matches('^[-._a-zA-Z0-9]{1,253}$') && k != '.'
                    && !k.startsWith('..'))
              immutable:
                description: Whether the Secret is immutable. New content then replaces
                  it.
                type: boolean
              keysMap:
                additionalProperties:
                  description: KeySource names one value in the store.
                  properties:
                    encoding:
                      description: |-
                        text takes a value as it is. base64 decodes it, whether wrapped, unpadded or URL-safe.
                        If unset: text.
                      enum:
                      - text
                      - base64
                      type: string
                    generate:
                      description: |-
                        Draws the value and creates it in the store, if it has never existed there.
                        It needs the grant's writePaths.
                      properties:
                        alphabet:
                          description: 'The characters that a Password is drawn from.
                            If unset: letters and digits.'
                          maxLength: 256
                          minLength: 2
                          type: string
                        length:
                          description: 'How many characters a Password has. If unset:
                            32.'
                          format: int32
                          maximum: 1024
                          minimum: 1
                          type: integer
                        type:
                          description: 'Password, UUID, or SSHKey: an Ed25519 key,
                            whose public half gets the key''s name and .pub.'
                          enum:
                          - Password
                          - UUID
                          - SSHKey
                          type: string
                      required:
                      - type
                      type: object
                      x-kubernetes-validations:
                      - message: length and alphabet are only for type Password
                        rule: self.type == 'Password' || !has(self.length) && !has(self.alphabet)
                    key:
                      description: |-
                        The field to take. Dots lead into JSON, as in db.hosts.0, unless a field has that very
                        name. If unset: the field "data" in Vault, and the whole value in other stores.
                      maxLength: 512
                      type: string
                    optional:
                      description: |-
                        Whether to leave this entry out while its path, version or key does not exist.
                        Every other failure still stops the sync.
                      type: boolean
                    path:
                      description: |-
                        The secret, as the store's API spells it: secret/data/shop/db on Vault's KV v2, the
                        secret's name in Azure Key Vault, AWS Secrets Manager and GCP, ssm:/shop/db in Parameter Store.
                      maxLength: 1024
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: 'a path may hold no . or .. segment, no %, ? or #,
                          and no control character'
                        rule: '!self.matches(''(^|/)[.][.]?(/|$)|[%?#[:cntrl:]]'')'
                    version:
                      description: |-
                        The version to read, as a string: a number on KV v2, a number or label in Parameter
                        Store, an id in Azure Key Vault, an id or stage in Secrets Manager, a number or alias in GCP.
                        If unset: the current one.
                      maxLength: 256
                      type: string
                    whole:
                      description: Whether to take the whole secret as one value.
                        From Vault, that is its fields as JSON.
                      type: boolean
                  required:
                  - path
                  type: object
                  x-kubernetes-validations:
                  - message: set only one of key and whole
                    rule: '!has(self.whole) || !self.whole || !has(self.key)'
                description: The Secret's keys, and the value that each takes from
                  the store. They win over dataFrom.
                maxProperties: 1024
                type: object
                x-kubernetes-validations:
                - message: a Secret key is 1 to 253 letters, digits, '-', '_' and
                    '.', and is neither '.' nor starts with '..'
                  rule: self.all(k, k.matches('^[-._a-zA-Z0-9]{1,253}$') && k != '.'
                    && !k.startsWith('..'))
              labels:
                additionalProperties:
                  description: LabelValue is the value of a label.
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: |-
                  The Secret's labels. If unset: this object's, but for the tracking keys of kubectl, Helm,
                  Argo CD and Flux. Empty means none. Labels that others put on the Secret stay.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: keys must be valid label keys outside credkeel.io/
                  rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                    && !k.startsWith('credkeel.io/'))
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
                  The Secret's name. If unset: this object's. Changing it writes the new Secret, then
                  deletes the old one, or leaves it if it is to be retained.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              ownership:
                description: |-
                  Keys writes only this definition's keys, into a Secret that is annotated
                  credkeel.io/merge: "true" and that others write too. If unset: Secret, the whole of it.
                enum:
                - Secret
                - Keys
                type: string
              readableBy:
                description: |-
                  The namespaces that may read the Secret through a Backend of type kubernetes, by name or by
                  a pattern with *. It sets the annotation credkeel.io/readable-by. Not with ownership Keys.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9*]([-a-z0-9*]*[a-z0-9*])?$
                  type: string
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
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
              refreshPolicy:
                description: |-
                  Periodic reads the store at each refresh. OnChange reads it when the spec or
                  credkeel.io/reconcile-at changes, and Once only while the Secret is missing. If unset: Periodic.
                enum:
                - Periodic
                - OnChange
                - Once
                type: string
              registryToken:
                description: |-
                  A login to an image registry, as the keys registry, username and password. It is replaced
                  before it expires. With no template and no other key, it makes an image pull Secret.
                properties:
                  type:
                    description: ECR is the registry of the Backend's AWS account
                      and region.
                    enum:
                    - ECR
                    type: string
                required:
                - type
                type: object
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
              template:
                description: Keys computed from all those above. They win over them.
                properties:
                  data:
                    additionalProperties:
                      type: string
                    description: |-
                      A Go template for each key. The keys from the store are its input, as in
                      {{ .password }} or {{ index . "tls.crt" }}, and naming a missing one is an error.
                    maxProperties: 256
                    minProperties: 1
                    type: object
                    x-kubernetes-validations:
                    - message: a Secret key is 1 to 253 letters, digits, '-', '_'
                        and '.', and is neither '.' nor starts with '..'
                      rule: self.all(k, k.matches('^[-._a-zA-Z0-9]{1,253}$') && k
                        != '.' && !k.startsWith('..'))
                  from:
                    description: |-
                      ConfigMaps and Secrets of this namespace whose keys are templates too. Later entries
                      win, and data wins over them all.
                    items:
                      description: TemplateSource names an object that holds templates.
                      properties:
                        configMap:
                          description: A ConfigMap.
                          properties:
                            keys:
                              description: 'The keys to take. Each gives the Secret
                                a key of the same name. If unset: all of them.'
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 256
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: set
                            name:
                              description: Its name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - name
                          type: object
                        secret:
                          description: 'A Secret that is annotated credkeel.io/exportable:
                            "true".'
                          properties:
                            keys:
                              description: 'The keys to take. Each gives the Secret
                                a key of the same name. If unset: all of them.'
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 256
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: set
                            name:
                              description: Its name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - name
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of configMap and secret
                        rule: has(self.configMap) != has(self.secret)
                    maxItems: 16
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  includeInputs:
                    default: true
                    description: Whether the Secret also holds the input. False keeps
                      only the template's keys.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: set at least one of data and from
                  rule: has(self.data) || has(self.from)
              type:
                description: |-
                  The Secret's type, such as kubernetes.io/tls. If unset: that with certificate, an image pull
                  Secret's with registryToken alone, else Opaque.
                  Content that does not fit the type is never written. Changing it replaces the Secret.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: Secrets of type kubernetes.io/service-account-token are
                    always denied
                  rule: self != 'kubernetes.io/service-account-token'
              whenMissing:
                description: 'Delete removes the Secret once the store says that every
                  source is gone. If unset: Keep.'
                enum:
                - Keep
                - Delete
                type: string
            type: object
            x-kubernetes-validations:
            - message: set at least one of keysMap, dataFrom, generate, dynamic, certificate,
                registryToken and template
              rule: (has(self.keysMap) && size(self.keysMap) > 0) || (has(self.dataFrom)
                && size(self.dataFrom) > 0) || has(self.template) || has(self.dynamic)
                || has(self.certificate) || (has(self.generate) && size(self.generate)
                > 0) || has(self.registryToken)
            - message: set only one of dynamic and certificate
              rule: '!has(self.dynamic) || !has(self.certificate)'
            - message: registryToken goes with neither dynamic nor certificate
              rule: '!has(self.registryToken) || (!has(self.dynamic) && !has(self.certificate))'
            - message: a key is in both generate and keysMap; keep one, or set generate
                in the entry of keysMap
              rule: '!has(self.generate) || !has(self.keysMap) || self.generate.all(k,
                !(k in self.keysMap))'
            - message: with refreshPolicy OnChange or Once, the credentials of dynamic,
                certificate and registryToken would run out
              rule: '!has(self.refreshPolicy) || self.refreshPolicy == ''Periodic''
                || !(has(self.dynamic) || has(self.certificate) || has(self.registryToken))'
            - message: 'whenMissing: Delete goes with none of dynamic, certificate
                and registryToken, whose credentials are never missing'
              rule: '!has(self.whenMissing) || self.whenMissing == ''Keep'' || !(has(self.dynamic)
                || has(self.certificate) || has(self.registryToken))'
            - message: 'whenMissing: Delete does not go with find, because a listing
                cannot prove that a secret is gone'
              rule: '!has(self.whenMissing) || self.whenMissing == ''Keep'' || !has(self.dataFrom)
                || self.dataFrom.all(d, !has(d.find))'
            - message: 'whenMissing: Delete does not go with refreshPolicy Once, which
                never reads the store while the Secret exists'
              rule: '!has(self.whenMissing) || self.whenMissing == ''Keep'' || !has(self.refreshPolicy)
                || self.refreshPolicy != ''Once'''
            - message: 'ownership: Keys writes nothing but keys; remove type, immutable,
                exportable, readableBy, labels and annotations'
              rule: '!has(self.ownership) || self.ownership == ''Secret'' || !(has(self.type)
                && self.type != ''Opaque'' || has(self.immutable) && self.immutable
                || has(self.exportable) && self.exportable || has(self.readableBy)
                || has(self.labels) && size(self.labels) > 0 || has(self.annotations)
                && size(self.annotations) > 0)'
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
              expiresAt:
                description: 'When they stop working failing that: with their lease,
                  its token, or the certificate.'
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                type: string
              grant:
                description: |-
                  The Backend's grant that covers the object, such as grants[0], where that grant sets conditions
                  for it: a boundary, limits, mustCleanUp or maxLifetime.
                type: string
              keyCount:
                description: How many keys that Secret holds.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              lastHandledReconcileAt:
                description: The value of the credkeel.io/reconcile-at annotation
                  that was last acted on.
                type: string
              leasedUntil:
                description: |-
                  When the last of this definition's leases runs out, counting those of earlier credentials.
                  Until then, deleting the definition waits for them to be revoked.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                type: string
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes; -1
                  until the object is first seen.
                format: int64
                type: integer
              renewAt:
                description: |-
                  When the dynamic credentials, the certificate or the registry token are next renewed or
                  replaced, or when Vault next rotates the static role.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                type: string
              revocation:
                description: The last credkeel.io/revoke-at that has given the Secret
                  new credentials, and revoked the earlier ones.
                properties:
                  request:
                    description: The annotation's value.
                    type: string
                type: object
              rotation:
                description: The last credkeel.io/rotate-at that has given the Secret
                  new credentials or generated values.
                properties:
                  request:
                    description: The annotation's value.
                    type: string
                type: object
              secretName:
                description: The Secret that was last synced.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
