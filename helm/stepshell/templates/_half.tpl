{{/* What both halves have: an account, its cluster role and a Deployment. Takes root, component, flags and rules. */}}
{{- define "stepshell.half" -}}
{{- $name := printf "%s-%s" (include "stepshell.name" .root) .component -}}
{{- $values := .root.Values -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .root.Release.Namespace }}
  labels: {{- include "stepshell.labels" .root | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "stepshell.labels" .root | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [users, groups]
    verbs: [impersonate]
  - apiGroups: [authentication.k8s.io]
    resources: [userextras/stepshell.io/request]
    verbs: [impersonate]
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "stepshell.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .root.Release.Namespace }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .root.Release.Namespace }}
  labels: {{- include "stepshell.labels" .root | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "stepshell.selector" (list .root .component) | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stepshell.selector" (list .root .component) | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      # A Service named stepshell would inject STEPSHELL_PORT and its like among our own variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: stepshell
          image: {{ printf "%s:%s" $values.image.repository (toString (default .root.Chart.AppVersion $values.image.tag)) | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args:
            - {{ .component }}
            - --metrics.listen=:9090
            {{- include "stepshell.args" (set .flags "base-url" $values.baseURL) | trim | nindent 12 }}
          ports:
            - {name: metrics, containerPort: 9090}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
{{- end }}
