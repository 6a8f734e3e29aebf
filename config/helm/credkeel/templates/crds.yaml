{{- /* Helm never upgrades what is in crds/, so the CRDs are templates. Deleting one would delete its objects. */}}
{{- if .Values.crds.enabled }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- range $feature := include "credkeel.features" . | fromJsonArray }}
{{- range $path, $_ := $.Files.Glob (printf "files/crds/%s/*.yaml" $feature) }}
---
{{ merge ($.Files.Get $path | fromYaml) (dict "metadata" (dict "annotations" $keep "labels" (include "credkeel.labels" $ | fromYaml))) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
