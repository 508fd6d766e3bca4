{{- if and .Values.frontendServer.enabled (eq .Values.auth.mode "oidc") }}
{{- $name := include "stepshell.name" . }}
{{- if and .Values.existingSecret (or .Values.session.key .Values.session.oldKeys .Values.oidc.clientSecret) }}
{{- fail "with existingSecret, put session-key, session-old-keys and oidc-client-secret in that Secret, and leave them out of the values" }}
{{- end }}
{{- if not .Values.existingSecret }}
{{- $installed := dig "data" "session-key" "" (lookup "v1" "Secret" .Release.Namespace $name) | b64dec }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "stepshell.metadata" (list . $name true) | nindent 2 }}
data:
  session-key: {{ coalesce .Values.session.key $installed (randBytes 32) | b64enc | quote }}
  session-old-keys: {{ join "," .Values.session.oldKeys | b64enc | quote }}
  oidc-client-secret: {{ .Values.oidc.clientSecret | b64enc | quote }}
{{- end }}
{{- if .Values.oidc.ca }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "stepshell.metadata" (list . $name true) | nindent 2 }}
data:
  ca.crt: {{ .Values.oidc.ca | quote }}
{{- end }}
{{- end }}
