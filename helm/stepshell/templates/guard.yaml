{{- /* No value goes in here: the operator compares it with the copy that it was built with. */ -}}
{{- if .Values.operator.enabled }}
{{ include "stepshell.guard" . }}
{{- end }}
