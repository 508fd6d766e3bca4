{{- define "stepshell.name" -}}
{{- ternary .Release.Name (printf "%s-stepshell" .Release.Name) (contains "stepshell" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{/* Takes the root context and a component: frontend-server or operator. */}}
{{- define "stepshell.selector" -}}
app.kubernetes.io/name: stepshell
app.kubernetes.io/instance: {{ (index . 0).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "stepshell.labels" -}}
app.kubernetes.io/part-of: stepshell
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes the root context, a name, and whether the object is namespaced. */}}
{{- define "stepshell.metadata" -}}
name: {{ index . 1 }}
{{- if index . 2 }}
namespace: {{ (index . 0).Release.Namespace | quote }}
{{- end }}
labels: {{- include "stepshell.labels" (index . 0) | nindent 2 }}
{{- end }}

{{/* Turns a map of flags into arguments. Lists are joined; empty values are left to the program's defaults. */}}
{{- define "stepshell.args" -}}
{{- range $flag, $value := . }}
{{- if kindIs "float64" $value }}{{ $value = int64 $value }}{{ end }}
{{- with ternary (join "," $value) (toString $value) (kindIs "slice" $value) }}
- {{ printf "--%s=%s" $flag . | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* A role and its binding to one of our accounts. Takes root, name, account, rules and, for a Role, namespace. */}}
{{- define "stepshell.grant" -}}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") -}}
{{- $metadata := include "stepshell.metadata" (list .root .name false) -}}
{{- with .namespace }}{{ $metadata = printf "%s\nnamespace: %q" $metadata . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- $metadata | nindent 2 }}
rules: {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .account }}, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}
