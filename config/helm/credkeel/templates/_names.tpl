{{/* The name of the release's objects. It always holds "credkeel", which the alerts rely on. */}}
{{- define "credkeel.name" -}}
{{- $release := .Release.Name | replace "." "-" | trunc 46 | trimSuffix "-" -}}
{{- contains "credkeel" $release | ternary $release (printf "%s-credkeel" $release) -}}
{{- end -}}

{{- define "credkeel.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "credkeel.name" .) -}}
{{- end -}}

{{- define "credkeel.selector" -}}
app.kubernetes.io/name: credkeel
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "credkeel.labels" -}}
{{ include "credkeel.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The metadata of an object that is named after the release. */}}
{{- define "credkeel.metadata" -}}
name: {{ include "credkeel.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "credkeel.labels" . | nindent 2 }}
{{- end -}}

{{/* The reconcilers that serve their original operator's kind, as a JSON list. */}}
{{- define "credkeel.dropIn" -}}
{{- $on := list -}}
{{- range $name, $controller := .Values.controllers -}}
  {{- if and $controller.enabled $controller.dropIn }}{{ $on = append $on $name }}{{ end -}}
{{- end -}}
{{- toJson $on -}}
{{- end -}}

{{/* The reconcilers that are on, as a JSON list. */}}
{{- define "credkeel.controllers" -}}
{{- $on := list -}}
{{- range $name, $controller := .Values.controllers -}}
  {{- if $controller.enabled }}{{ $on = append $on $name }}{{ end -}}
{{- end -}}
{{- if not $on }}{{ fail "every reconciler is off; set controllers.<name>.enabled for at least one" }}{{ end -}}
{{- toJson $on -}}
{{- end -}}

{{/* The names under which files/ holds the CRDs and rights of what is on, as a JSON list. */}}
{{- define "credkeel.features" -}}
{{- $features := list "core" -}}
{{- range include "credkeel.controllers" . | fromJsonArray -}}
  {{- $features = append $features ((get $.Values.controllers .).dropIn | default false | ternary (printf "drop-in-%s" .) .) -}}
{{- end -}}
{{- toJson $features -}}
{{- end -}}

{{/* The namespaces that are served, as a JSON list. It is empty in a cluster-wide install. */}}
{{- define "credkeel.namespaces" -}}
{{- $served := .Values.watchNamespaces | default list | uniq -}}
{{- range .Values.excludeNamespaces }}{{ $served = without $served . }}{{ end -}}
{{- if and .Values.watchNamespaces (not $served) -}}
  {{- fail "excludeNamespaces holds every namespace of watchNamespaces, which leaves nothing to watch" -}}
{{- end -}}
{{- toJson $served -}}
{{- end -}}
