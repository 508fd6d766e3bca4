{{- define "stepshell.serviceAccountRules" }}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get, impersonate]}
{{- end }}

{{- define "stepshell.operatorRules" }}
- {apiGroups: [stepshell.io], resources: [debugruns, shellsessions, stepreleases], verbs: [get, list, watch, delete]}
- {apiGroups: [stepshell.io], resources: [debugruns/status, shellsessions/status, stepreleases/status], verbs: [patch]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  resourceNames: [{{ regexFind "stepshell-guard-[a-z0-9]+" (.Files.Get "files/guard.yaml") }}]
  verbs: [get, list, watch]
{{- if .Values.webhook.enabled }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [{{ include "stepshell.name" . }}-webhook]
  verbs: [get, list, watch, patch]
{{- end }}
{{- if not .Values.impersonate.serviceAccountNamespaces }}
{{- include "stepshell.serviceAccountRules" . }}
{{- end }}
{{- end }}

{{- define "stepshell.operatorHomeRules" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "stepshell.name" . }}-operator], verbs: [get, update]}
{{- if .Values.webhook.enabled }}
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "stepshell.name" . }}-webhook], verbs: [get, list, watch, update]}
{{- end }}
{{- end }}

{{- if .Values.operator.enabled }}
{{- $name := include "stepshell.name" . }}
{{- $account := printf "%s-operator" $name }}
{{- $flags := dict
  "debug.image" .Values.debug.image
  "debug.allowed-images" .Values.debug.allowedImages
  "exec.default-command" .Values.exec.defaultCommand
  "operator.lease" (printf "%s/%s" .Release.Namespace $account)
  "webhook.service" (ternary (printf "%s/%s-webhook" .Release.Namespace $name) "" .Values.webhook.enabled)
}}
{{- /* Under its pod's name, a container that restarts gets its Lease back at once. */}}
{{- $replica := dict "name" "STEPSHELL_OPERATOR_REPLICA" "valueFrom" (dict "fieldRef" (dict "fieldPath" "metadata.name")) }}
{{ include "stepshell.half" (dict "root" . "component" "operator" "own" .Values.operator "env" (list $replica)
  "args" (include "stepshell.args" $flags | fromYamlArray)
  "rules" (include "stepshell.operatorRules" .)
  "port" (dict "name" "webhook" "number" 9443 "from" (list))
) }}
{{ include "stepshell.grant" (dict "root" . "name" $account "account" $account "namespace" .Release.Namespace "rules" (include "stepshell.operatorHomeRules" .)) }}
{{- range .Values.impersonate.serviceAccountNamespaces }}
{{ include "stepshell.grant" (dict "root" $ "name" (printf "%s-run-as" $name) "account" $account "namespace" . "rules" (include "stepshell.serviceAccountRules" $)) }}
{{- end }}
{{- end }}
