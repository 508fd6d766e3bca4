{{- if .Values.frontendServer.enabled }}
{{- $name := include "stepshell.name" . }}
apiVersion: v1
kind: Service
metadata: {{- include "stepshell.metadata" (list . $name true) | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "stepshell.selector" (list . "frontend-server") | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
      {{- with .Values.service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
{{- if .Values.ingress.enabled }}
{{- $site := urlParse .Values.baseURL }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "stepshell.metadata" (list . $name true) | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecretName }}
  tls:
    - {hosts: [{{ quote $site.hostname }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $site.hostname }}
      http:
        paths:
          - path: {{ trimSuffix "/" $site.path | default "/" | quote }}
            pathType: Prefix
            backend: {service: {name: {{ $name }}, port: {name: http}}}
{{- end }}
{{- end }}
