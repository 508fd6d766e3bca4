{{/*
Which admission policy this release has: standard or openshift.

A change of policy fails every unfinished object. So auto picks openshift only where it sees that
the release has it already, or is new. Under helm template every release looks new and lookup finds
nothing, not even kube-system, so there it picks standard.
*/}}
{{- define "stepshell.guardVariant" -}}
{{- $variant := .Values.operator.guard | default "auto" -}}
{{- if eq $variant "auto" -}}
  {{- $variant = "standard" -}}
  {{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" -}}
    {{- $hasStandard := include "stepshell.clusterHasGuard" (.Files.Get "files/guard.yaml") -}}
    {{- $hasOpenShift := include "stepshell.clusterHasGuard" (.Files.Get "files/guard-openshift.yaml") -}}
    {{- /* The operator's flag still tells after a policy was deleted, to be put back. */ -}}
    {{- $operator := lookup "apps/v1" "Deployment" .Release.Namespace (printf "%s-operator" (include "stepshell.name" .)) -}}
    {{- $expectsOpenShift := dig "spec" dict $operator | toJson | contains "--operator.guard=openshift" -}}
    {{- $seesCluster := lookup "v1" "Namespace" "" "kube-system" -}}
    {{- $isNew := and .Release.IsInstall $seesCluster (not $hasStandard) -}}
    {{- if or $hasOpenShift $expectsOpenShift $isNew -}}
      {{- $variant = "openshift" -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $variant -}}
{{- end }}

{{/* Takes the text of a guard's file. Gives nothing unless the cluster holds that policy. */}}
{{- define "stepshell.clusterHasGuard" -}}
{{- $name := regexFind "stepshell-guard-[a-z0-9]+" . -}}
{{- if lookup "admissionregistration.k8s.io/v1" "ValidatingAdmissionPolicy" "" $name }}yes{{ end -}}
{{- end }}

{{/* This release's admission policy and its binding. */}}
{{- define "stepshell.guard" -}}
{{- if eq (include "stepshell.guardVariant" .) "openshift" -}}
{{- .Files.Get "files/guard-openshift.yaml" -}}
{{- else -}}
{{- .Files.Get "files/guard.yaml" -}}
{{- end -}}
{{- end }}
