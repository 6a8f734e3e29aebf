{{- if .Values.rbac.create }}
{{- $name := include "credkeel.name" . }}
{{- $rules := include "credkeel.rules" . | fromJson }}
{{- include "credkeel.role" (dict "root" $ "name" (printf "%s-operator" $name) "namespace" .Release.Namespace "rules" $rules.operator) }}
{{- range include "credkeel.namespaces" . | fromJsonArray }}
{{- include "credkeel.role" (dict "root" $ "name" $name "namespace" . "rules" $rules.tenant) }}
{{- else }}
{{- include "credkeel.role" (dict "root" $ "name" $name "rules" $rules.tenant) }}
{{- end }}

{{- if and .Values.rbac.aggregate (not .Values.watchNamespaces) }}
{{- range $role := list "view" "edit" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "credkeel.roleMetadata" (dict "root" $ "name" (printf "%s-%s" $name $role)) }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  {{- toYaml (get $rules $role | default list) | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
