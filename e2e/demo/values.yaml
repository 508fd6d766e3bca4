# The demo has no login. Only this machine reaches it, through a relay on 127.0.0.1.
auth:
  mode: none
  allowInsecureNone: true
dev:
  user: alice
allowedHosts: [localhost, 127.0.0.1]
namespaces: [demo]
discoverNamespaces: true
image:
  pullPolicy: Never
debug:
  image: local.test/busybox:1
  allowedImages: ["local.test/*"]
terminal:
  maxPerUser: 2000
  maxPerMinute: 20000
service:
  type: NodePort
