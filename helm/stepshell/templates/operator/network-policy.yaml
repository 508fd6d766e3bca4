{{- if and .Values.operator.enabled .Values.networkPolicy.enabled }}
{{- $name := printf "%s-operator" (include "stepshell.name" .) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "stepshell.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "stepshell.operatorSelector" . | nindent 6 }}
  policyTypes:
    - Ingress
    {{- if .Values.networkPolicy.egress }}
    - Egress
    {{- end }}
  ingress:
    # The webhook, which the API server calls from addresses that the chart cannot know.
    - ports:
        - port: {{ include "stepshell.webhookPort" . }}
          protocol: TCP
    # Metrics and probes.
    - ports:
        - port: {{ include "stepshell.operatorMetricsPort" . }}
          protocol: TCP
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}
