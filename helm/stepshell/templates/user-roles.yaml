{{- define "stepshell.ownKindsRule" -}}
- apiGroups: [stepshell.io]
  resources: [debugruns, shellsessions, stepreleases]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
{{- end }}

{{- define "stepshell.userRules" -}}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [list]}
- {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
- {apiGroups: [""], resources: [pods/ephemeralcontainers], verbs: [update]}
- {apiGroups: [argoproj.io], resources: [workflows], verbs: [get, list, watch, create]}
- {apiGroups: [argoproj.io], resources: [workflowtemplates, cronworkflows], verbs: [get]}
{{ include "stepshell.ownKindsRule" . }}
{{- end }}

{{- $name := include "stepshell.name" . }}
# All that a person needs to debug in a namespace. Bind it there with a RoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "stepshell.metadata" (list . (printf "%s-user" $name) false) | nindent 2 }}
rules: {{- include "stepshell.userRules" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "stepshell.metadata" (list . (printf "%s-cluster-templates" $name) false) | nindent 2 }}
rules:
  - {apiGroups: [argoproj.io], resources: [clusterworkflowtemplates], verbs: [get]}
{{- if .Values.aggregateRoles }}
---
# Never into view: our objects show commands, parameters and groups.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "stepshell.metadata" (list . (printf "%s-edit" $name) false) | nindent 2 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules: {{- include "stepshell.ownKindsRule" . | nindent 2 }}
{{- end }}

{{- $byNamespace := dict }}
{{- $everyone := list }}
{{- range .Values.userAccess }}
{{- $_ := set $byNamespace .namespace (concat (default (list) (get $byNamespace .namespace)) .subjects) }}
{{- $home := .namespace }}
{{- range .subjects }}
{{- $everyone = append $everyone (ternary (merge (dict) . (dict "namespace" $home)) . (eq .kind "ServiceAccount")) }}
{{- end }}
{{- end }}
{{- range $namespace, $subjects := $byNamespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "stepshell.metadata" (list $ (printf "%s-user" $name) false) | nindent 2 }}
  namespace: {{ quote $namespace }}
rules: {{- include "stepshell.userRules" $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "stepshell.metadata" (list $ (printf "%s-user" $name) false) | nindent 2 }}
  namespace: {{ quote $namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-user}
subjects: {{ uniq $subjects | toJson }}
{{- end }}
{{- if $everyone }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "stepshell.metadata" (list . (printf "%s-cluster-templates" $name) false) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-cluster-templates}
subjects: {{ uniq $everyone | toJson }}
{{- end }}
