{{/*
The rules of each role, as JSON: tenant, operator, view and edit. files/rbac.yaml holds them by
feature, and this picks the features that the values ask for.
*/}}
{{- define "credkeel.rules" -}}
{{- $selects := .Values.rbac.namespaceSelector -}}
{{- $accounts := .Values.rbac.tenantServiceAccounts | default list -}}
{{- $annotated := ternary $accounts list (.Values.rbac.tenantAnnotations | default false) -}}
{{- range $backend := compact (values (.Values.backends | default dict)) -}}
  {{- range $backend.grants }}{{ $selects = or $selects (hasKey . "namespaceSelector") }}{{ end -}}
  {{- range $type := list "aws" "azureKeyVault" "gcp" -}}
    {{- with dig $type "serviceAccountName" "" $backend }}{{ $accounts = append $accounts . }}{{ end -}}
  {{- end -}}
  {{- if not (dig "azureKeyVault" "clientID" "" $backend) -}}
    {{- with dig "azureKeyVault" "serviceAccountName" "" $backend }}{{ $annotated = append $annotated . }}{{ end -}}
  {{- end -}}
  {{- range $method := list "kubernetes" "jwt" -}}
    {{- with dig "vault" "auth" $method "serviceAccountName" "" $backend }}{{ $accounts = append $accounts . }}{{ end -}}
  {{- end -}}
{{- end -}}

{{- $catalog := .Files.Get "files/rbac.yaml" | fromYaml -}}
{{- $features := include "credkeel.features" . | fromJsonArray -}}
{{- if $selects -}}
  {{- if .Values.watchNamespaces -}}
    {{- fail "namespaceSelector needs a cluster-wide install; list the namespaces in the grant, or drop watchNamespaces" -}}
  {{- end -}}
  {{- $features = append $features "namespace-selector" -}}
{{- end -}}
{{- if .Values.rbac.restart -}}
  {{- $features = append $features "restart" -}}
{{- end -}}
{{- range $feature, $names := dict "tenant-tokens" $accounts "tenant-annotations" $annotated -}}
  {{- if and $names $.Values.controllers.secretdefinition.enabled -}}
    {{- range (get $catalog $feature).tenant }}{{ $_ := set . "resourceNames" ($names | uniq | sortAlpha) }}{{ end -}}
    {{- $features = append $features $feature -}}
  {{- end -}}
{{- end -}}

{{- $roles := dict -}}
{{- range $feature := $features -}}
  {{- range $role, $rules := get $catalog $feature -}}
    {{- $_ := set $roles $role (concat (get $roles $role | default list) $rules | uniq) -}}
  {{- end -}}
{{- end -}}
{{- toJson $roles -}}
{{- end -}}

{{/* A role bound to the operator: a Role if .namespace is given, else a ClusterRole. */}}
{{- define "credkeel.role" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "credkeel.roleMetadata" . }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "credkeel.roleMetadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "credkeel.serviceAccount" .root | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end -}}

{{- define "credkeel.roleMetadata" -}}
metadata:
  name: {{ .name | quote }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "credkeel.labels" .root | nindent 4 }}
{{- end -}}
