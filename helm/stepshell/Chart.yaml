apiVersion: v2
name: stepshell
description: A debugger for Argo Workflows. Re-run a failed step, stop at the failure, open a shell in it.
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy is served by default from 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [argo, workflows, debugging, terminal]
