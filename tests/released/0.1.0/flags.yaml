groups:
  - commands: [stepshell, stepshell frontend-server, stepshell operator]
    flags:
      - {names: [--base-url], values: [https://example.test/stepshell], variable: STEPSHELL_BASE_URL}
      - {names: [--kubeconfig], values: [missing], variable: STEPSHELL_KUBECONFIG}
      - {names: [--argo.debug-ttl], values: ["0"], default: "3600", variable: STEPSHELL_ARGO_DEBUG_TTL}
      - {names: [--argo.max-lifetime], values: ["10"], default: "86400", variable: STEPSHELL_ARGO_MAX_LIFETIME}
      - {names: [--impersonate.groups], values: ["a,b", '["CN=a,DC=b"]'], repeats: true, variable: STEPSHELL_IMPERSONATE_GROUPS}
      - {names: [--audit.events], values: ["true", "false", "1", "no"], bare: true, default: "true", variable: STEPSHELL_AUDIT_EVENTS}
      - {names: [--metrics.listen], values: [:9090, 127.0.0.1:9090], variable: STEPSHELL_METRICS_LISTEN}
      - {names: [--log.level], values: [error, warn, info, debug, trace], default: info, variable: STEPSHELL_LOG_LEVEL}
  - commands: [stepshell, stepshell frontend-server, stepshell operator, stepshell rerun w]
    flags:
      - {names: [--agent.image], values: [busybox:1], default: stepshell-agent:VERSION, variable: STEPSHELL_AGENT_IMAGE}
  - commands: [stepshell, stepshell frontend-server]
    flags:
      - {names: [--listen], values: [:8080, 127.0.0.1:8080, "[::1]:8080"], default: :8080, variable: STEPSHELL_LISTEN}
      - {names: [--trusted-proxies], values: ["10.0.0.0/8,192.168.0.1"], repeats: true, variable: STEPSHELL_TRUSTED_PROXIES}
      - {names: [--allowed-hosts], values: ["a.test,b.test"], repeats: true, variable: STEPSHELL_ALLOWED_HOSTS}
      - {names: [--namespaces], values: ["a,b"], repeats: true, variable: STEPSHELL_NAMESPACES}
      - {names: [--namespaces.discover], values: ["true", "false", "1", "no"], bare: true, default: "false", variable: STEPSHELL_NAMESPACES_DISCOVER}
      - {names: [--exec.default-command], values: [sh -l], default: "\"/bin/sh -c 'export TERM=xterm-256color; command -v bash >/dev/null 2>&1 && exec bash || exec sh'\"", variable: STEPSHELL_EXEC_DEFAULT_COMMAND}
      - {names: [--terminal.grace], values: [1s, 1h30m], default: 2m, variable: STEPSHELL_TERMINAL_GRACE}
      - {names: [--terminal.idle-timeout], values: [8760h], default: 2h, variable: STEPSHELL_TERMINAL_IDLE_TIMEOUT}
      - {names: [--terminal.ping-interval], values: [5s], default: 25s, variable: STEPSHELL_TERMINAL_PING_INTERVAL}
      - {names: [--terminal.max-per-user], values: ["2000"], default: "64", variable: STEPSHELL_TERMINAL_MAX_PER_USER}
      - {names: [--terminal.max-per-minute], values: ["20000"], default: "240", variable: STEPSHELL_TERMINAL_MAX_PER_MINUTE}
      - {names: [--replica-ip], values: [127.0.0.1, ::1], variable: STEPSHELL_REPLICA_IP}
      - {names: [--argo.enabled], values: ["true", "false", "1", "no"], bare: true, default: "true", variable: STEPSHELL_ARGO_ENABLED}
      - {names: [--argo.ui-url], values: [https://argo.test], variable: STEPSHELL_ARGO_UI_URL}
      - {names: [--auth.mode], values: [oidc, none], default: oidc, variable: STEPSHELL_AUTH_MODE}
      - {names: [--auth.allow-insecure-none], values: ["true", "false", "1", "no"], bare: true, default: "false", variable: STEPSHELL_AUTH_ALLOW_INSECURE_NONE}
      - {names: [--dev.user], values: [a], variable: STEPSHELL_DEV_USER}
      - {names: [--dev.groups], values: ["a,b", '["CN=a,DC=b"]'], repeats: true, variable: STEPSHELL_DEV_GROUPS}
      - {names: [--oidc.issuer], values: [https://login.test], variable: STEPSHELL_OIDC_ISSUER}
      - {names: [--oidc.client-id], values: [a], variable: STEPSHELL_OIDC_CLIENT_ID}
      - {names: [--oidc.client-secret], values: [-secret], variable: STEPSHELL_OIDC_CLIENT_SECRET}
      - {names: [--oidc.scopes], values: ["openid,email"], repeats: true, default: "openid,profile,email,groups", variable: STEPSHELL_OIDC_SCOPES}
      - {names: [--oidc.username-claim], values: [a], default: email, variable: STEPSHELL_OIDC_USERNAME_CLAIM}
      - {names: [--oidc.groups-claim], values: [realm.roles, ""], default: groups, variable: STEPSHELL_OIDC_GROUPS_CLAIM}
      - {names: [--oidc.ca-file], values: [a], variable: STEPSHELL_OIDC_CA_FILE}
      - {names: [--impersonate.user-prefix], values: [a], variable: STEPSHELL_IMPERSONATE_USER_PREFIX}
      - {names: [--impersonate.group-prefix], values: [a], variable: STEPSHELL_IMPERSONATE_GROUP_PREFIX}
      - {names: [--session.key], values: [-key], variable: STEPSHELL_SESSION_KEY}
      - {names: [--session.old-keys], values: ["-a,b"], repeats: true, variable: STEPSHELL_SESSION_OLD_KEYS}
      - {names: [--session.ttl], values: [90m], default: 8h, variable: STEPSHELL_SESSION_TTL}
  - commands: [stepshell, stepshell operator]
    flags:
      - {names: [--debug.image], values: [busybox:1], default: nicolaka/netshoot:latest, variable: STEPSHELL_DEBUG_IMAGE}
      - {names: [--debug.allowed-images], values: ["a/*,b:1"], repeats: true, variable: STEPSHELL_DEBUG_ALLOWED_IMAGES}
      - {names: [--operator.lease], values: [ns/name], variable: STEPSHELL_OPERATOR_LEASE}
      - {names: [--operator.replica], values: [a], variable: STEPSHELL_OPERATOR_REPLICA}
      - {names: [--webhook.service], values: [ns/name], variable: STEPSHELL_WEBHOOK_SERVICE}
      - {names: [--webhook.listen], values: [:9443], default: :9443, variable: STEPSHELL_WEBHOOK_LISTEN}
  - commands: [stepshell debug w]
    flags:
      - {names: [--then], values: [release, keep, stop]}
  - commands: [stepshell debug w, stepshell rerun w]
    flags:
      - {names: [--when], values: [before, after, on-failure, "before,after"], repeats: true}
      - {names: [--template], values: [a, "owner/a,cluster/owner/b"], repeats: true}
      - {names: [--container], values: [a], repeats: true}
      - {names: [--node, --only-node], values: [a]}
      - {names: [--parameter, -p], values: [a=b=c], repeats: true}
      - {names: [--image], values: [busybox:1]}
      - {names: [--env, -e], values: [A=b], repeats: true}
      - {names: [--secret-env], values: [A=secret/key], repeats: true}
      - {names: [--input], values: [a=b], repeats: true}
      - {names: [--requests], values: ["cpu=2,memory=1Gi"], repeats: true}
      - {names: [--limits], values: ["cpu=2,memory=4Gi"], repeats: true}
      - {names: [--override-container], values: [a]}
      - {names: [--template-source], values: [stored, current, Stored], default: stored}
      - {names: [--agent], values: ["true", "false"], bare: true, needsEquals: true, default: "true"}
      - {names: [--outputs], values: [isolated, original, Original], default: isolated}
      - {names: [--exit-handlers], values: [run, skip, Skip]}
      - {names: [--ttl], values: ["0", "600", 1h], default: "3600"}
      - {names: [--lifetime], values: [30m], default: 4h}
  - commands: [stepshell debug w, stepshell rerun w, stepshell release pod]
    flags:
      - {names: [--run-as], values: [a]}
  - commands: [stepshell debug w, stepshell rerun w, stepshell shell pod, stepshell release pod, stepshell cp pod:/a b, stepshell doctor]
    flags:
      - {names: [--namespace, -n], values: [a]}
      - {names: [--context], values: [a]}
      - {names: [--kubeconfig], values: [missing]}
      - {names: [--as], values: [a]}
      - {names: [--as-group], values: [a], repeats: true, with: [--as=a]}
  - commands: [stepshell rerun w]
    flags:
      - {names: [--dry-run], bare: true}
      - {names: [--filename, -f], values: [w.yaml], repeats: true, with: [--dry-run]}
      - {names: [--name], values: [a]}
      - {names: [--wait], bare: true}
  - commands: [stepshell rerun w, stepshell release pod]
    flags:
      - {names: [--output, -o], values: [yaml, json, name]}
  - commands: [stepshell shell pod, stepshell release pod, stepshell cp pod:/a b]
    flags:
      - {names: [--container, -c], values: [a]}
  - commands: [stepshell shell pod]
    flags:
      - {names: [--debug], values: [busybox:1], bare: true, needsEquals: true}
  - commands: [stepshell release pod]
    flags:
      - {names: [--stage], values: [before, after]}
  - commands: [stepshell manifests]
    flags:
      - {names: [--only], values: [crds, policy]}
lines:
  - stepshell --help
  - stepshell -h
  - stepshell --version
  - stepshell -V
  - stepshell help debug
  - stepshell completion bash
  - stepshell completion elvish
  - stepshell completion fish
  - stepshell completion powershell
  - stepshell completion zsh
  - stepshell -n a --context=b --as c --as-group d --kubeconfig missing doctor
  - stepshell --namespace a shell pod
  - stepshell rerun workflow/a
  - stepshell rerun workflowtemplate/a
  - stepshell rerun clusterworkflowtemplate/a
  - stepshell rerun cronworkflow/a
  - stepshell rerun --dry-run -f w.yaml t.yaml
  - stepshell shell debugrun/a
  - stepshell shell pod -- ls -l /
  - stepshell release debugrun/a
  - stepshell cp a ns/pod:/b
