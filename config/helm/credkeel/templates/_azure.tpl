{{/*
What Azure's webhook needs to give the pods a workload identity, as JSON: podLabels, and the
ServiceAccount's annotations. With --reuse-values there may be no azure value at all.
*/}}
{{- define "credkeel.azure" -}}
{{- $azure := .Values.azure | default dict -}}
{{- $podLabels := dict -}}
{{- $annotations := dict -}}
{{- if $azure.clientID -}}
  {{- $_ := set $podLabels "azure.workload.identity/use" "true" -}}
  {{- $_ = set $annotations "azure.workload.identity/client-id" $azure.clientID -}}
  {{- with $azure.tenantID }}{{ $_ = set $annotations "azure.workload.identity/tenant-id" . }}{{ end -}}
{{- else if $azure.tenantID -}}
  {{- fail "azure.tenantID needs azure.clientID" -}}
{{- end -}}
{{- dict "podLabels" $podLabels "annotations" $annotations | toJson -}}
{{- end -}}
