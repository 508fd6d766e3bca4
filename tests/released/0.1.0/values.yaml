baseURL: ""
image:
  repository: stepshell
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
auth:
  mode: oidc
  allowInsecureNone: false
dev:
  user: ""
  groups: []
oidc:
  issuer: ""
  clientID: ""
  clientSecret: ""
  scopes: [openid, profile, email, groups]
  usernameClaim: email
  groupsClaim: groups
  ca: ""
session:
  key: ""
  oldKeys: []
  ttl: 8h
existingSecret: ""
impersonate:
  userPrefix: ""
  groupPrefix: ""
  users: []
  groups: []
  serviceAccountNamespaces: []
trustedProxies: []
allowedHosts: []
namespaces: []
discoverNamespaces: false
debug:
  image: nicolaka/netshoot:latest
  allowedImages: []
agent:
  image: ""
exec:
  defaultCommand: ""
terminal:
  grace: 2m
  idleTimeout: 2h
  pingInterval: 25s
  maxPerUser: 64
  maxPerMinute: 240
argo:
  enabled: true
  uiURL: ""
  debugTTL: 3600
  maxLifetime: 86400
audit:
  events: true
log:
  level: info
frontendServer:
  enabled: true
  replicas: 1
  resources: { requests: { cpu: 10m, memory: 32Mi }, limits: { memory: 512Mi } }
  env: []
  podAnnotations: {}
  podSpec: {}
operator:
  enabled: true
  replicas: 1
  resources: { requests: { cpu: 10m, memory: 32Mi }, limits: { memory: 512Mi } }
  env: []
  podAnnotations: {}
  podSpec: {}
webhook:
  enabled: true
crds:
  install: true
service:
  type: ClusterIP
  port: 80
  nodePort: 0
  annotations: {}
ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecretName: ""
networkPolicy:
  enabled: true
  webFrom: []
  metricsFrom: []
  egress: []
podDisruptionBudget:
  enabled: true
aggregateRoles: true
userAccess: []
