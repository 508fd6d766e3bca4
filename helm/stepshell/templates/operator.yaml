{{- define "stepshell.operatorRules" }}
- apiGroups: [stepshell.io]
  resources: [debugruns, shellsessions, stepreleases]
  verbs: [get, list, watch, delete]
- apiGroups: [stepshell.io]
  resources: [debugruns/status, shellsessions/status, stepreleases/status]
  verbs: [patch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  resourceNames: [{{ regexFind "stepshell-guard-[a-z0-9]+" (.Files.Get "files/guard.yaml") }}]
  verbs: [get, list, watch]
{{- end }}
{{- $flags := dict "debug.image" .Values.debug.image -}}
{{ include "stepshell.half" (dict "root" . "component" "operator" "flags" $flags "rules" (include "stepshell.operatorRules" .)) }}
