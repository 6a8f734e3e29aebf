version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - godox
    - intrange
    - loggercheck
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - noctx
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      # Imports run one way: cmd -> controllers -> providers -> apis.
      rules:
        apis:
          files: ["${base-path}/apis/**", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/api/, k8s.io/apimachinery/, github.com/credkeel/credkeel/apis/]
        providers:
          files: ["${base-path}/providers/**"]
          deny:
            - {pkg: github.com/credkeel/credkeel/cmd, desc: imports run from cmd down}
            - {pkg: github.com/credkeel/credkeel/controllers, desc: imports run from controllers to providers}
            - {pkg: k8s.io/client-go, desc: a provider has no Kubernetes client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: a provider has no Kubernetes client}
        controllers:
          files: ["${base-path}/controllers/**"]
          list-mode: lax
          allow: # The contracts, and the table of types.
            - github.com/credkeel/credkeel/providers/backendtype
            - github.com/credkeel/credkeel/providers/broker
            - github.com/credkeel/credkeel/providers/iam
            - github.com/credkeel/credkeel/providers/store
          deny:
            - {pkg: github.com/credkeel/credkeel/cmd, desc: imports run from cmd down}
            - {pkg: github.com/credkeel/credkeel/providers/, desc: only cmd names a concrete provider}
            - {pkg: github.com/Azure, desc: SDKs stay inside their provider}
            - {pkg: github.com/aws, desc: SDKs stay inside their provider}
            - {pkg: github.com/hashicorp/vault, desc: SDKs stay inside their provider}
            - {pkg: github.com/michaelklishin/rabbit-hole, desc: SDKs stay inside their provider}
        credential:
          files: ["${base-path}/controllers/internal/credential/**"]
          deny:
            - {pkg: github.com/credkeel/credkeel/apis/broker, desc: credential serves every kind and knows none}
            - {pkg: github.com/credkeel/credkeel/providers, desc: a kind supplies its backend as Slots}
        installer:
          files: ["${base-path}/e2e/internal/tools/**"]
          list-mode: strict
          allow: [$gostd]
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/credkeel/credkeel]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
