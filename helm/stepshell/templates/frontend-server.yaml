{{- define "stepshell.frontendRules" }}
- {apiGroups: [stepshell.io], resources: [debugruns, shellsessions, stepreleases], verbs: [list, watch]}
- {apiGroups: [stepshell.io], resources: [shellsessions/status], verbs: [patch]}
{{- if .Values.discoverNamespaces }}
- {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [list, watch]}
{{- end }}
{{- end }}

{{- if .Values.frontendServer.enabled }}
{{- $name := include "stepshell.name" . }}
{{- $_ := required "set baseURL to the address at which users will open stepshell" .Values.baseURL }}
{{- $flags := dict
  "auth.mode" .Values.auth.mode
  "trusted-proxies" .Values.trustedProxies
  "allowed-hosts" .Values.allowedHosts
  "namespaces" .Values.namespaces
  "namespaces.discover" .Values.discoverNamespaces
  "exec.default-command" .Values.exec.defaultCommand
  "terminal.grace" .Values.terminal.grace
  "terminal.idle-timeout" .Values.terminal.idleTimeout
  "terminal.ping-interval" .Values.terminal.pingInterval
  "terminal.max-per-user" .Values.terminal.maxPerUser
  "terminal.max-per-minute" .Values.terminal.maxPerMinute
  "argo.enabled" .Values.argo.enabled
  "argo.ui-url" .Values.argo.uiURL
}}
{{- /* Replicas pass returning clients on to each other. */}}
{{- $ip := dict "name" "STEPSHELL_REPLICA_IP" "valueFrom" (dict "fieldRef" (dict "fieldPath" "status.podIP")) }}
{{- $from := .Values.networkPolicy.webFrom }}
{{- if $from }}
{{- $from = append $from (dict "podSelector" (dict "matchLabels" (include "stepshell.selector" (list . "frontend-server") | fromYaml))) }}
{{- end }}
{{- $half := dict "root" . "component" "frontend-server" "own" .Values.frontendServer "env" (list $ip)
  "rules" (include "stepshell.frontendRules" .)
  "port" (dict "name" "http" "number" 8080 "from" $from)
}}
{{- $args := include "stepshell.args" $flags | fromYamlArray }}

{{- if eq .Values.auth.mode "none" }}
{{- if not .Values.auth.allowInsecureNone }}
{{- fail "auth.mode none gives dev.user's rights to whoever reaches the Service; set auth.allowInsecureNone if you mean that" }}
{{- end }}
{{- $flags = dict
  "auth.allow-insecure-none" true
  "dev.user" (required "auth.mode none needs dev.user" .Values.dev.user)
  "dev.groups" (toJson .Values.dev.groups)
}}
{{- else }}
{{- $flags = dict
  "oidc.issuer" (required "set oidc.issuer to your identity provider's issuer URL" .Values.oidc.issuer)
  "oidc.client-id" (required "set oidc.clientID" .Values.oidc.clientID)
  "oidc.scopes" .Values.oidc.scopes
  "oidc.username-claim" .Values.oidc.usernameClaim
  "oidc.ca-file" (ternary "" "/config/ca.crt" (empty .Values.oidc.ca))
  "impersonate.user-prefix" .Values.impersonate.userPrefix
  "impersonate.group-prefix" .Values.impersonate.groupPrefix
  "session.ttl" .Values.session.ttl
}}
{{- $args = append $args (printf "--oidc.groups-claim=%s" .Values.oidc.groupsClaim) }}
{{- range list "session-key" "session-old-keys" "oidc-client-secret" }}
{{- $source := dict "name" (default $name $.Values.existingSecret) "key" . "optional" (ne . "session-key") }}
{{- $variable := dict "name" (printf "STEPSHELL_%s" (upper (replace "-" "_" .))) "valueFrom" (dict "secretKeyRef" $source) }}
{{- $_ := set $half "env" (append $half.env $variable) }}
{{- end }}
{{- /* The program reads these once, so a change has to roll the pods. */}}
{{- $inputs := toJson (list .Values.session .Values.oidc.clientSecret .Values.oidc.ca) }}
{{- $_ := set $half "annotations" (dict "stepshell.io/inputs" (sha256sum $inputs | trunc 8)) }}
{{- if .Values.oidc.ca }}{{ $_ := set $half "configMap" $name }}{{ end }}
{{- end }}
{{ include "stepshell.half" (set $half "args" (concat $args (include "stepshell.args" $flags | fromYamlArray))) }}
{{- end }}
