# All that a person needs to debug in a namespace. Bind it there with a RoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "stepshell.name" . }}-user
  labels: {{- include "stepshell.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  - {apiGroups: [""], resources: [pods/ephemeralcontainers], verbs: [update]}
  - {apiGroups: [argoproj.io], resources: [workflows], verbs: [get, list, watch, create]}
  - {apiGroups: [argoproj.io], resources: [workflowtemplates, cronworkflows], verbs: [get]}
  - apiGroups: [stepshell.io]
    resources: [debugruns, shellsessions, stepreleases]
    verbs: [get, list, watch, create, update, patch, delete]
