base: {baseURL: "https://base.test", oidc.issuer: "https://login.test", oidc.clientID: base}
cases:
  - set: {baseURL: "https://other.test/debug", image.repository: mine/shell, image.tag: "7", image.pullPolicy: Always, imagePullSecrets: [{name: puller}]}
    adds: ["--base-url=https://other.test/debug", '"image":"mine/shell:7"', "--agent.image=mine/shell-agent:7", '"imagePullPolicy":"Always"', '"imagePullSecrets":[{"name":"puller"}]']
  - set: {auth.mode: none, auth.allowInsecureNone: true, dev.user: dora, dev.groups: [a, b]}
    adds: [--auth.mode=none, --auth.allow-insecure-none=true, --dev.user=dora, '--dev.groups=[\"a\",\"b\"]']
  - set: {oidc.issuer: "https://id.test", oidc.clientID: shell, oidc.clientSecret: secret, oidc.scopes: [openid, roles], oidc.usernameClaim: sub, oidc.groupsClaim: "", oidc.ca: PEM}
    adds: ["--oidc.issuer=https://id.test", --oidc.client-id=shell, '"oidc-client-secret":"c2VjcmV0"', "--oidc.scopes=openid,roles", --oidc.username-claim=sub, '"--oidc.groups-claim="', '"ca.crt":"PEM"', --oidc.ca-file=]
  - set: {session.key: key, session.oldKeys: [a, b], session.ttl: 90m}
    adds: ['"session-key":"a2V5"', '"session-old-keys":"YSxi"', --session.ttl=90m]
  - set: {existingSecret: mine}
    adds: ['"key":"session-key","name":"mine"', '"key":"session-old-keys","name":"mine"', '"key":"oidc-client-secret","name":"mine"']
    removes: ['"kind":"Secret"']
  - set: {impersonate.userPrefix: "u:", impersonate.groupPrefix: "g:", impersonate.users: ["u:a"], impersonate.groups: ["g:b"], impersonate.serviceAccountNamespaces: [etl]}
    adds: ["--impersonate.user-prefix=u:", "--impersonate.group-prefix=g:", '"resourceNames":["u:a"]', '"resourceNames":["g:b"]', '--impersonate.groups=[\"g:b\"]', '"name":"stepshell-run-as","namespace":"etl"']
  - set: {trustedProxies: [10.0.0.0/8], allowedHosts: [a.test, b.test], namespaces: [a, b], discoverNamespaces: true}
    adds: [--trusted-proxies=10.0.0.0/8, "--allowed-hosts=a.test,b.test", "--namespaces=a,b", --namespaces.discover=true, '"rolebindings"']
  - set: {debug.image: tools, debug.allowedImages: ["a/*", b], agent.image: "agent:7", exec.defaultCommand: zsh}
    adds: [--debug.image=tools, "--debug.allowed-images=a/*,b", "--agent.image=agent:7", --exec.default-command=zsh]
  - set: {terminal.grace: 1s, terminal.idleTimeout: 2s, terminal.pingInterval: 3s, terminal.maxPerUser: 4, terminal.maxPerMinute: 5000000}
    adds: [--terminal.grace=1s, --terminal.idle-timeout=2s, --terminal.ping-interval=3s, --terminal.max-per-user=4, --terminal.max-per-minute=5000000]
  - set: {argo.enabled: false, argo.uiURL: "https://argo.test", argo.debugTTL: 0, argo.maxLifetime: 10, audit.events: false, log.level: trace}
    adds: [--argo.enabled=false, "--argo.ui-url=https://argo.test", --argo.debug-ttl=0, --argo.max-lifetime=10, --audit.events=false, --log.level=trace]
    removes: ['"events"']
  - set: {frontendServer.enabled: false}
    removes: ['"args":["frontend-server"']
  - set: {frontendServer.replicas: 3, frontendServer.resources: {limits: {memory: 3Gi}}, frontendServer.env: [{name: WEB, value: a}], frontendServer.podAnnotations: {web: a}, frontendServer.podSpec: {priorityClassName: web}}
    adds: ['"replicas":3', '"memory":"3Gi"', '{"name":"WEB","value":"a"}', '"web":"a"', '"priorityClassName":"web"']
  - set: {operator.enabled: false}
    removes: ['"args":["operator"', '"kind":"ValidatingAdmissionPolicy"']
  - set: {operator.replicas: 4, operator.resources: {limits: {memory: 4Gi}}, operator.env: [{name: OWN, value: b}], operator.podAnnotations: {own: b}, operator.podSpec: {priorityClassName: own}}
    adds: ['"replicas":4', '"memory":"4Gi"', '{"name":"OWN","value":"b"}', '"own":"b"', '"priorityClassName":"own"']
  - set: {webhook.enabled: false, crds.install: false, networkPolicy.enabled: false, podDisruptionBudget.enabled: false, aggregateRoles: false}
    removes: ['"kind":"MutatingWebhookConfiguration"', --webhook.service=, '"kind":"CustomResourceDefinition"', '"kind":"NetworkPolicy"', '"kind":"PodDisruptionBudget"', aggregate-to-edit, aggregate-to-admin]
  - set: {service.type: NodePort, service.port: 81, service.nodePort: 30081, service.annotations: {service: c}}
    adds: ['"type":"NodePort"', '"port":81', '"nodePort":30081', '"service":"c"']
  - set: {ingress.enabled: true, ingress.className: edge, ingress.annotations: {ingress: d}, ingress.tlsSecretName: tls}
    adds: ['"kind":"Ingress"', '"host":"base.test"', '"ingressClassName":"edge"', '"ingress":"d"', '"secretName":"tls"']
  - set: {networkPolicy.webFrom: [{ipBlock: {cidr: 10.1.0.0/16}}], networkPolicy.metricsFrom: [{ipBlock: {cidr: 10.2.0.0/16}}], networkPolicy.egress: [{ports: [{port: 53}]}]}
    adds: ['"from":[{"ipBlock":{"cidr":"10.1.0.0/16"}}', '"from":[{"ipBlock":{"cidr":"10.2.0.0/16"}}],"ports":[{"port":9090', '"egress":[{"ports":[{"port":53}]}]', '"Egress"']
  - set: {userAccess: [{namespace: etl, subjects: [{kind: Group, name: data}]}]}
    adds: ['"name":"stepshell-user","namespace":"etl"', '"subjects":[{"kind":"Group","name":"data"}]', '"kind":"ClusterRoleBinding"']
