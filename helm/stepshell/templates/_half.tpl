{{- define "stepshell.sharedRules" -}}
- apiGroups: [""]
  resources: [users]
  {{- with .Values.impersonate.users }}
  resourceNames: {{ toJson . }}
  {{- end }}
  verbs: [impersonate]
- apiGroups: [""]
  resources: [groups]
  {{- with .Values.impersonate.groups }}
  resourceNames: {{ toJson . }}
  {{- end }}
  verbs: [impersonate]
- {apiGroups: [authentication.k8s.io], resources: [userextras/stepshell.io/request], verbs: [impersonate]}
{{- if .Values.audit.events }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}
{{- end }}

{{/*
What both halves have. Takes root, component, its values as `own`, its flags, its cluster-wide rules, its other port and
who may reach that, and optionally env, annotations and a ConfigMap to mount.
*/}}
{{- define "stepshell.half" -}}
{{- $name := printf "%s-%s" (include "stepshell.name" .root) .component -}}
{{- $metadata := include "stepshell.metadata" (list .root $name true) -}}
{{- $selector := include "stepshell.selector" (list .root .component) -}}
{{- $values := .root.Values -}}
{{- $tag := default .root.Chart.AppVersion $values.image.tag -}}
{{- $shared := dict
  "agent.image" (default (printf "%s-agent:%s" $values.image.repository $tag) $values.agent.image)
  "base-url" $values.baseURL
  "metrics.listen" ":9090"
  "impersonate.groups" (toJson $values.impersonate.groups)
  "argo.debug-ttl" $values.argo.debugTTL
  "argo.max-lifetime" $values.argo.maxLifetime
  "audit.events" $values.audit.events
  "log.level" $values.log.level
}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- $metadata | nindent 2 }}
{{ include "stepshell.grant" (dict "root" .root "name" $name "account" $name "rules" (printf "%s\n%s" (include "stepshell.sharedRules" .root) (trim .rules))) }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- $metadata | nindent 2 }}
spec:
  replicas: {{ .own.replicas }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
      annotations: {{ merge (dict) .own.podAnnotations (default (dict) .annotations) | toJson }}
    spec:
      {{- with .own.podSpec }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      serviceAccountName: {{ $name }}
      {{- with $values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      # A Service named stepshell would inject STEPSHELL_PORT and its like among our own variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      {{- with .configMap }}
      volumes:
        - {name: config, configMap: {name: {{ . }}}}
      {{- end }}
      containers:
        - name: stepshell
          image: {{ printf "%s:%s" $values.image.repository $tag | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args:
            - {{ .component }}
            {{- concat (include "stepshell.args" $shared | fromYamlArray) .args | toYaml | nindent 12 }}
          {{- with concat .env .own.env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: {{ .port.name }}, containerPort: {{ .port.number }}}
            - {name: metrics, containerPort: 9090}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2, timeoutSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          # Routes take a moment to learn that the pod is going.
          lifecycle: {preStop: {sleep: {seconds: 2}}}
          resources: {{ toJson .own.resources }}
          {{- if .configMap }}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
{{- if $values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- $metadata | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
{{- if $values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- $metadata | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- $selector | nindent 6 }}
  policyTypes: [Ingress{{ if $values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    {{- range list (list .port.number .port.from) (list 9090 $values.networkPolicy.metricsFrom) }}
    - ports: [{port: {{ first . }}, protocol: TCP}]
      {{- with last . }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
  {{- with $values.networkPolicy.egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}
