{{- if and .Values.operator.enabled .Values.webhook.enabled }}
{{- $name := printf "%s-webhook" (include "stepshell.name" .) }}
# The operator fills it, and the caBundle below. Made here, it needs no right to create Secrets.
apiVersion: v1
kind: Secret
metadata: {{- include "stepshell.metadata" (list . $name true) | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "stepshell.metadata" (list . $name true) | nindent 2 }}
spec:
  selector: {{- include "stepshell.selector" (list . "operator") | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "stepshell.metadata" (list . $name false) | nindent 2 }}
webhooks:
  - name: requester.stepshell.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      service: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}, path: /requester}
    rules:
      - apiGroups: [stepshell.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [debugruns, shellsessions, stepreleases]
    # The page and the command line fill the field themselves, so they never wait for the webhook.
    matchConditions:
      - name: requester-is-absent
        expression: has(object.spec) && !has(object.spec.requester)
{{- end }}
