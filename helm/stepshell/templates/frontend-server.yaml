{{- define "stepshell.frontendRules" }}
- apiGroups: [stepshell.io]
  resources: [debugruns, shellsessions, stepreleases]
  verbs: [list, watch]
- apiGroups: [stepshell.io]
  resources: [shellsessions/status]
  verbs: [patch]
{{- end }}
{{- $flags := dict
  "auth.mode" .Values.auth.mode
  "auth.allow-insecure-none" .Values.auth.allowInsecureNone
  "allowed-hosts" .Values.allowedHosts
  "dev.user" .Values.dev.user
  "dev.groups" .Values.dev.groups
  "namespaces" .Values.namespaces
-}}
{{ include "stepshell.half" (dict "root" . "component" "frontend-server" "flags" $flags "rules" (include "stepshell.frontendRules" .)) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "stepshell.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "stepshell.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "stepshell.selector" (list . "frontend-server") | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: 8080
      {{- with .Values.service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
