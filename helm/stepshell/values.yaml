# -- The address at which users open the page, with its path if it has one. The web server requires it.
baseURL: ""

image:
  # -- Where you pushed the image.
  repository: stepshell
  # -- The default is the chart's appVersion.
  tag: ""
  # -- As in a container's spec.
  pullPolicy: IfNotPresent

auth:
  # -- `none` makes every visitor `dev.user`.
  mode: none
  # -- Confirms that `none` is meant, as it then serves whoever reaches the Service.
  allowInsecureNone: false
dev:
  # -- With `auth.mode: none`, the user to act as.
  user: ""
  # -- That user's groups.
  groups: []
# -- Refuses requests whose Host header names anything else. Empty allows all.
allowedHosts: []
# -- Namespaces to offer to users who may not list them.
namespaces: []

debug:
  # -- The default image of debug containers.
  image: nicolaka/netshoot:latest

service:
  # -- As in a Service's spec.
  type: ClusterIP
  # -- The Service's port.
  port: 80
  # -- With type NodePort, a fixed port.
  nodePort: null
