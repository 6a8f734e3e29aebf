{{- /*
Helm refuses a release that holds a kind the cluster does not know yet. So the run that brings the
Backend CRD creates the Backends in a hook, marked as this release's, and the next run adopts them
as they are. `helm template` and Argo CD, where lookup finds nothing, always get plain objects.
*/}}
{{- $known := .Capabilities.APIVersions.Has "credkeel.io/v1alpha1/Backend" }}
{{- $first := false }}
{{- if and .Values.backends .Values.crds.enabled (not $known) }}
  {{- $first = lookup "v1" "Namespace" "" "kube-system" }}
{{- end }}

{{- range $name, $spec := .Values.backends }}
{{- if $spec }}
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata:
  name: {{ quote $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "credkeel.labels" $ | nindent 4 }}
  annotations:
    {{- if $first }}
    helm.sh/hook: post-install,post-upgrade,post-rollback
    meta.helm.sh/release-name: {{ $.Release.Name | quote }}
    meta.helm.sh/release-namespace: {{ $.Release.Namespace | quote }}
    {{- else }}
    argocd.argoproj.io/sync-wave: "1"
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
    {{- end }}
spec:
  {{- /* Empty lists are written out, so that even the run that adopts a Backend can withdraw them. */}}
  {{- merge (deepCopy $spec) (dict "grants" list "defaultFor" list) | toYaml | nindent 2 }}
{{- end }}
{{- end }}

{{- /*
Helm does not track what a hook made. If such a Backend has left the values before it was adopted,
an empty one takes its name for a moment and is deleted.
*/}}
{{- if and .Values.crds.enabled $known }}
{{- range (lookup "credkeel.io/v1alpha1" "Backend" .Release.Namespace "").items }}
{{- $marks := .metadata.annotations | default dict }}
{{- if and (hasKey $marks "helm.sh/hook") (eq (get $marks "meta.helm.sh/release-name") $.Release.Name) (not (get ($.Values.backends | default dict) .metadata.name)) }}
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata:
  name: {{ .metadata.name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
spec:
  {{- omit .spec "grants" "defaultFor" | toYaml | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
