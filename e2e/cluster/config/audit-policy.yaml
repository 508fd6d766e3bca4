apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    users: [cluster-parts, "system:apiserver"]
  - level: None
    nonResourceURLs: ["*"]
  - level: Metadata
