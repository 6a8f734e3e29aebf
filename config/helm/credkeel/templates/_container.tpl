{{- define "credkeel.image" -}}
{{- with .Values.image -}}
{{- if .digest }}{{ .repository }}@{{ .digest }}
{{- else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion | toJson | trimAll "\"" }}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* The container's args, as a JSON list. A flag with no value is left out. */}}
{{- define "credkeel.args" -}}
{{- $v := .Values -}}
{{- $flags := dict
  "controllers" (include "credkeel.controllers" . | fromJsonArray | join ",")
  "drop-in" (include "credkeel.dropIn" . | fromJsonArray | join ",")
  "watch-namespaces" (include "credkeel.namespaces" . | fromJsonArray | join ",")
  "exclude-namespaces" (join "," $v.excludeNamespaces)
  "allowed-backend-hosts" (join "," $v.allowedBackendHosts)
  "tenant-backends" (ternary "" "false" $v.tenantBackends)
  "cluster-name" $v.clusterName
  "refresh-interval" $v.refreshInterval
  "leader-election-id" (include "credkeel.name" .)
-}}
{{- if and $v.controllers.secretdefinition.enabled $v.vault.url -}}
  {{- $_ := set $flags "vault.url" $v.vault.url -}}
  {{- $_ = set $flags "vault.auth-method" $v.vault.authMethod -}}
  {{- if eq $v.vault.authMethod "kubernetes" -}}
    {{- $_ = set $flags "vault.kubernetes-role" (required "vault.authMethod kubernetes needs vault.kubernetesRole" $v.vault.kubernetesRole) -}}
  {{- end -}}
{{- end -}}
{{- if and $v.controllers.user.enabled $v.rabbitmq.url -}}
  {{- $_ := set $flags "rabbitmq.url" $v.rabbitmq.url -}}
  {{- $_ = set $flags "rabbitmq.amqp-url" $v.rabbitmq.amqpURL -}}
{{- end -}}
{{- if $v.controllers.group.enabled }}{{ $_ := set $flags "aws.region" $v.aws.region }}{{ end -}}

{{- $args := list "run" "--leader-elect" "--metrics-bind-address=:8080" "--health-probe-bind-address=:8081" -}}
{{- range $name, $value := $flags -}}
  {{- if $value }}{{ $args = append $args (printf "--%s=%s" $name $value) }}{{ end -}}
{{- end -}}
{{- concat $args ($v.extraArgs | default list) | toJson -}}
{{- end -}}

{{/* The env entries that carry the credentials of the backends given by flags. */}}
{{- define "credkeel.credentials" -}}
{{- $v := .Values -}}
{{- $logins := list -}}
{{- if and $v.controllers.secretdefinition.enabled $v.vault.url (ne $v.vault.authMethod "kubernetes") -}}
  {{- $keys := eq $v.vault.authMethod "token" | ternary (dict "VAULT_TOKEN" "token") (dict "VAULT_ROLE_ID" "role_id" "VAULT_SECRET_ID" "secret_id") -}}
  {{- $logins = append $logins (list (required "vault.url needs vault.existingSecret" $v.vault.existingSecret) $keys) -}}
{{- end -}}
{{- if and $v.controllers.user.enabled $v.rabbitmq.url -}}
  {{- $keys := dict "RABBITMQ_USERNAME" "username" "RABBITMQ_PASSWORD" "password" -}}
  {{- $logins = append $logins (list (required "rabbitmq.url needs rabbitmq.existingSecret" $v.rabbitmq.existingSecret) $keys) -}}
{{- end -}}
{{- with $v.aws.existingSecret -}}
  {{- $keys := dict "AWS_ACCESS_KEY_ID" "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" "AWS_SECRET_ACCESS_KEY" -}}
  {{- $logins = append $logins (list . $keys) -}}
{{- end -}}
{{- range $login := $logins }}
{{- range $variable, $key := last $login }}
- name: {{ $variable }}
  valueFrom:
    secretKeyRef: {name: {{ first $login | quote }}, key: {{ $key }}}
{{- end }}
{{- end }}
{{- end -}}
