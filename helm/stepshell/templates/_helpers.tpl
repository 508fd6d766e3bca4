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

{{/* Turns a map of flags into arguments. Lists are joined; empty values are left to the program's defaults. */}}
{{- define "stepshell.args" -}}
{{- range $flag, $value := . }}
{{- $text := ternary (join "," $value) (toString $value) (kindIs "slice" $value) }}
{{- if $text }}
- {{ printf "--%s=%s" $flag $text | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
{{- end }}
