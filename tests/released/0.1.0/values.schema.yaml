$schema: http://json-schema.org/draft-07/schema#
additionalProperties: false
properties:
  agent: {additionalProperties: false, properties: {image: {type: string}}, type: object}
  aggregateRoles: {type: boolean}
  allowedHosts: {type: array}
  argo:
    additionalProperties: false
    properties: {debugTTL: {type: integer}, enabled: {type: boolean}, maxLifetime: {type: integer}, uiURL: {type: string}}
    type: object
  audit: {additionalProperties: false, properties: {events: {type: boolean}}, type: object}
  auth:
    additionalProperties: false
    properties: {allowInsecureNone: {type: boolean}, mode: {enum: [oidc, none], type: string}}
    type: object
  baseURL: {type: string}
  crds: {additionalProperties: false, properties: {install: {type: boolean}}, type: object}
  debug: {additionalProperties: false, properties: {allowedImages: {type: array}, image: {type: string}}, type: object}
  dev: {additionalProperties: false, properties: {groups: {type: array}, user: {type: string}}, type: object}
  discoverNamespaces: {type: boolean}
  exec: {additionalProperties: false, properties: {defaultCommand: {type: string}}, type: object}
  existingSecret: {type: string}
  frontendServer:
    additionalProperties: false
    properties:
      enabled: {type: boolean}
      env: {type: array}
      podAnnotations: {type: object}
      podSpec: {type: object}
      replicas: {type: integer}
      resources: {type: object}
    type: object
  global: {}
  image:
    additionalProperties: false
    properties: {pullPolicy: {enum: [Always, IfNotPresent, Never], type: string}, repository: {type: string}, tag: {type: string}}
    type: object
  imagePullSecrets: {type: array}
  impersonate:
    additionalProperties: false
    properties:
      groupPrefix: {type: string}
      groups: {type: array}
      serviceAccountNamespaces: {type: array}
      userPrefix: {type: string}
      users: {type: array}
    type: object
  ingress:
    additionalProperties: false
    properties: {annotations: {type: object}, className: {type: string}, enabled: {type: boolean}, tlsSecretName: {type: string}}
    type: object
  log:
    additionalProperties: false
    properties: {level: {enum: [error, warn, info, debug, trace], type: string}}
    type: object
  namespaces: {type: array}
  networkPolicy:
    additionalProperties: false
    properties: {egress: {type: array}, enabled: {type: boolean}, metricsFrom: {type: array}, webFrom: {type: array}}
    type: object
  oidc:
    additionalProperties: false
    properties:
      ca: {type: string}
      clientID: {type: string}
      clientSecret: {type: string}
      groupsClaim: {type: string}
      issuer: {type: string}
      scopes: {type: array}
      usernameClaim: {type: string}
    type: object
  operator:
    additionalProperties: false
    properties:
      enabled: {type: boolean}
      env: {type: array}
      podAnnotations: {type: object}
      podSpec: {type: object}
      replicas: {type: integer}
      resources: {type: object}
    type: object
  podDisruptionBudget: {additionalProperties: false, properties: {enabled: {type: boolean}}, type: object}
  service:
    additionalProperties: false
    properties:
      annotations: {type: object}
      nodePort: {type: integer}
      port: {type: integer}
      type: {enum: [ClusterIP, NodePort, LoadBalancer], type: string}
    type: object
  session:
    additionalProperties: false
    properties: {key: {type: string}, oldKeys: {type: array}, ttl: {type: string}}
    type: object
  terminal:
    additionalProperties: false
    properties:
      grace: {type: string}
      idleTimeout: {type: string}
      maxPerMinute: {type: integer}
      maxPerUser: {type: integer}
      pingInterval: {type: string}
    type: object
  trustedProxies: {type: array}
  userAccess:
    items:
      additionalProperties: false
      properties: {namespace: {type: string}, subjects: {minItems: 1, type: array}}
      required: [namespace, subjects]
      type: object
    type: array
  webhook: {additionalProperties: false, properties: {enabled: {type: boolean}}, type: object}
type: object
