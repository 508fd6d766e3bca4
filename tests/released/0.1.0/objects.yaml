---
apiVersion: stepshell.io/v1alpha1
kind: DebugRun
metadata:
  creationTimestamp: 2026-12-26T08:47:44Z
  generation: 1
  name: paused
  namespace: test-02822a92
  resourceVersion: "767"
  uid: e61a7dfd-fd16-4d7a-a4ff-92cff52db792
spec:
  breakpoints:
    - when: OnFailure
  exitHandlers: Skip
  lifetimeSeconds: 600
  onlyNode: w
  outputs: Isolated
  overrides:
    env:
      - name: VERBOSE
        value: "1"
    image: local.test/busybox:1
    inputs:
      - name: day
        value: friday
    resources:
      limits:
        cpu: 1
        memory: 64Mi
      requests:
        cpu: 10m
  parameters:
    - name: region
      value: south
  requester:
    groups:
      - data
    user: alice
  runAs:
    serviceAccountName: debugger
  templateSource: Stored
  ttlSecondsAfterFinished: 3600
  workflowRef:
    name: w
    uid: f5b71613-e9bb-43ee-9808-4caf1de6398d
status:
  conditions:
    - lastTransitionTime: 2026-12-26T08:47:44Z
      message: acting as system:serviceaccount:test-02822a92:debugger
      reason: Vouched
      status: "True"
      type: Accepted
    - lastTransitionTime: 2026-12-26T08:47:44Z
      message: submitted workflow w-dbg-h9zwd
      reason: Submitted
      status: "True"
      type: Ready
    - lastTransitionTime: 2026-12-26T08:47:49Z
      message: paused after step (exit code 3) in pod w-dbg-h9zwd-step-1314150523
      reason: AtBreakpoint
      status: "True"
      type: Paused
  differences:
    - message: only w runs, once
      reason: OnlyNode
    - message: parameter region is "south", not "north"
      reason: Parameter
    - message: the step's image is local.test/busybox:1
      reason: Image
    - message: the step's resources have {"limits":{"cpu":1,"memory":"64Mi"},"requests":{"cpu":"10m"}}
      reason: Resources
    - message: the step's variable VERBOSE is set
      reason: Env
    - message: the step's input day is "friday"
      reason: Input
  expiresAt: 2026-12-26T08:57:44Z
  message: paused after step (exit code 3) in pod w-dbg-h9zwd-step-1314150523
  observedGeneration: 1
  paused:
    - container: main
      exitCode: 3
      node: w-dbg-h9zwd-1314150523
      pod: w-dbg-h9zwd-step-1314150523
      stage: After
      template: step
      url: http://localhost:8080/shell/test-02822a92/w-dbg-h9zwd-step-1314150523?container=main
  phase: Paused
  warnings:
    - message: w keeps the inputs that it had; new parameters reach only what reads workflow.parameters itself
      reason: InputsKept
  workflow:
    name: w-dbg-h9zwd
    uid: 5c6e8300-e45d-4eab-a39f-3564553cc57f
---
apiVersion: stepshell.io/v1alpha1
kind: DebugRun
metadata:
  creationTimestamp: 2026-12-26T08:47:44Z
  generation: 1
  name: refused
  namespace: test-02822a92
  resourceVersion: "685"
  uid: bccde32d-3f2d-401d-8fcd-c6859511153c
spec:
  breakpoints:
    - containers:
        - main
      templates:
        - name: step
          templateRef:
            clusterScope: true
            name: missing
      when: Before
  exitHandlers: Run
  outputs: Original
  overrides:
    container: main
    env:
      - name: V0
        valueFrom:
          configMapKeyRef:
            key: a
            name: missing
            optional: true
      - name: V1
        valueFrom:
          secretKeyRef:
            key: b
            name: missing
            optional: true
      - name: V2
        valueFrom:
          fieldRef:
            apiVersion: v1
            fieldPath: metadata.name
      - name: V3
        valueFrom:
          fileKeyRef:
            key: C
            optional: true
            path: env
            volumeName: work
      - name: V4
        valueFrom:
          resourceFieldRef:
            containerName: main
            divisor: 1m
            resource: limits.cpu
  requester:
    groups:
      - data
    user: alice
  templateSource: Current
  ttlSecondsAfterFinished: 3600
  workflowTemplateRef:
    clusterScope: true
    name: missing
status:
  conditions:
    - lastTransitionTime: 2026-12-26T08:47:44Z
      message: acting as alice
      reason: Vouched
      status: "True"
      type: Accepted
    - lastTransitionTime: 2026-12-26T08:47:44Z
      message: clusterworkflowtemplates.argoproj.io "missing" not found
      reason: NotFound
      status: "False"
      type: Ready
    - lastTransitionTime: 2026-12-26T08:47:44Z
      message: clusterworkflowtemplates.argoproj.io "missing" not found
      reason: NotFound
      status: "True"
      type: Stalled
    - lastTransitionTime: 2026-12-26T08:47:44Z
      message: clusterworkflowtemplates.argoproj.io "missing" not found
      reason: NotFound
      status: "True"
      type: Finished
  expiresAt: 2026-12-26T12:47:44Z
  finishedAt: 2026-12-26T08:47:44Z
  message: clusterworkflowtemplates.argoproj.io "missing" not found
  observedGeneration: 1
  phase: Failed
---
apiVersion: stepshell.io/v1alpha1
kind: DebugRun
metadata:
  creationTimestamp: 2026-12-26T08:47:44Z
  generation: 1
  name: succeeded
  namespace: test-02822a92
  resourceVersion: "790"
  uid: 5a6152b6-1240-4edf-99b5-48afb9e26557
spec:
  agent: false
  breakpoints:
    - when: After
  cronWorkflowRef:
    name: yearly
  requester:
    groups:
      - data
    user: alice
  ttlSecondsAfterFinished: 3600
status:
  conditions:
    - lastTransitionTime: 2026-12-26T08:47:44Z
      message: acting as alice
      reason: Vouched
      status: "True"
      type: Accepted
    - lastTransitionTime: 2026-12-26T08:47:44Z
      message: submitted workflow yearly-dbg-9vvvk
      reason: Submitted
      status: "True"
      type: Ready
    - lastTransitionTime: 2026-12-26T08:47:51Z
      message: the workflow succeeded
      reason: Succeeded
      status: "False"
      type: Paused
    - lastTransitionTime: 2026-12-26T08:47:54Z
      message: the workflow succeeded
      reason: Succeeded
      status: "True"
      type: Finished
  expiresAt: 2026-12-26T12:47:44Z
  finishedAt: 2026-12-26T08:47:54Z
  message: the workflow succeeded
  observedGeneration: 1
  phase: Succeeded
  workflow:
    name: yearly-dbg-9vvvk
    uid: 7a8ae6a5-ad1e-4c5c-8610-054222e4dbd9
---
apiVersion: stepshell.io/v1alpha1
kind: ShellSession
metadata:
  creationTimestamp: 2026-12-26T08:47:41Z
  generation: 1
  labels:
    stepshell.io/login: v9lnkp98mzkt4b8g8xfh
  name: app-jb8jwvjj
  namespace: test-02822a92
  resourceVersion: "650"
  uid: 0e5ec998-145a-42c5-9cf5-7d9e9baf3e8b
spec:
  podRef:
    name: app
  requester:
    user: alice
  ttlSecondsAfterFinished: 3600
status:
  conditions:
    - lastTransitionTime: 2026-12-26T08:47:41Z
      message: acting as alice
      reason: Vouched
      status: "True"
      type: Accepted
    - lastTransitionTime: 2026-12-26T08:47:41Z
      message: you logged out
      reason: Closed
      status: "False"
      type: Ready
    - lastTransitionTime: 2026-12-26T08:47:41Z
      message: you logged out
      reason: Closed
      status: "True"
      type: Finished
  connection:
    bytesIn: 0
    bytesOut: 130
    claimedAt: 2026-12-26T08:47:41Z
    closedAt: 2026-12-26T08:47:41Z
    heartbeatAt: 2026-12-26T08:47:41Z
    holder: n6uDe9tc7NoDnFa6Z_K3LoK9kdscNGQaxktyIfkR6eVh8e9kQbUYMo-aqBblyV4xs-hQrnYLg-5O
    loggedOut: true
    login: v9lnkp98mzkt4b8g8xfh
    message: you logged out
  container: main
  finishedAt: 2026-12-26T08:47:41Z
  message: you logged out
  observedGeneration: 1
  phase: Ended
  podUID: fcd6f52f-b582-4396-b722-73c51650e6ab
  url: http://localhost:8080/shell/test-02822a92/app?container=main&session=app-jb8jwvjj
---
apiVersion: stepshell.io/v1alpha1
kind: ShellSession
metadata:
  creationTimestamp: 2026-12-26T08:47:40Z
  generation: 1
  name: app-vnlt9st5
  namespace: test-02822a92
  resourceVersion: "636"
  uid: 1c999dbf-d8bd-4442-8365-516de429b026
spec:
  podRef:
    name: app
  requester:
    user: alice
  ttlSecondsAfterFinished: 3600
status:
  conditions:
    - lastTransitionTime: 2026-12-26T08:47:40Z
      message: acting as alice
      reason: Vouched
      status: "True"
      type: Accepted
    - lastTransitionTime: 2026-12-26T08:47:40Z
      message: the command exited with code 7
      reason: Closed
      status: "False"
      type: Ready
    - lastTransitionTime: 2026-12-26T08:47:40Z
      message: the command exited with code 7
      reason: Closed
      status: "True"
      type: Finished
  connection:
    bytesIn: 7
    bytesOut: 138
    claimedAt: 2026-12-26T08:47:40Z
    closedAt: 2026-12-26T08:47:40Z
    exitCode: 7
    heartbeatAt: 2026-12-26T08:47:40Z
    holder: 10.200.0.2:8080
    message: the command exited with code 7
  container: main
  finishedAt: 2026-12-26T08:47:40Z
  message: the command exited with code 7
  observedGeneration: 1
  phase: Ended
  podUID: fcd6f52f-b582-4396-b722-73c51650e6ab
  url: http://localhost:8080/shell/test-02822a92/app?container=main&session=app-vnlt9st5
---
apiVersion: stepshell.io/v1alpha1
kind: ShellSession
metadata:
  creationTimestamp: 2026-12-26T08:47:39Z
  generation: 1
  name: direct
  namespace: test-02822a92
  resourceVersion: "670"
  uid: 715853b9-cf9c-4b5d-a017-f13daef56859
spec:
  client: Direct
  command:
    - cat
    - /etc/hosts
  container: main
  debug:
    image: local.test/busybox:1
  lifetimeSeconds: 600
  podRef:
    name: app
    uid: fcd6f52f-b582-4396-b722-73c51650e6ab
  requester:
    groups:
      - data
    user: alice
  ttlSecondsAfterFinished: 3600
  tty: false
status:
  conditions:
    - lastTransitionTime: 2026-12-26T08:47:40Z
      message: acting as alice
      reason: Vouched
      status: "True"
      type: Accepted
    - lastTransitionTime: 2026-12-26T08:47:42Z
      message: debug container stepshell-xwg8l is running. The files of main are under /proc/1/root
      reason: Resolved
      status: "True"
      type: Ready
  container: stepshell-xwg8l
  message: debug container stepshell-xwg8l is running. The files of main are under /proc/1/root
  observedGeneration: 1
  phase: Active
  podUID: fcd6f52f-b582-4396-b722-73c51650e6ab
---
apiVersion: stepshell.io/v1alpha1
kind: ShellSession
metadata:
  creationTimestamp: 2026-12-26T08:47:41Z
  generation: 1
  name: unclaimed
  namespace: test-02822a92
  resourceVersion: "652"
  uid: 206a440d-396b-4e7f-8c34-a8bd3edc75b7
spec:
  client: Web
  podRef:
    name: app
  requester:
    groups:
      - data
    user: alice
  ttlSecondsAfterFinished: 3600
status:
  conditions:
    - lastTransitionTime: 2026-12-26T08:47:41Z
      message: acting as alice
      reason: Vouched
      status: "True"
      type: Accepted
    - lastTransitionTime: 2026-12-26T08:47:41Z
      message: container main is running
      reason: Resolved
      status: "True"
      type: Ready
  container: main
  message: container main is running
  observedGeneration: 1
  phase: Ready
  podUID: fcd6f52f-b582-4396-b722-73c51650e6ab
  url: http://localhost:8080/shell/test-02822a92/app?container=main&session=unclaimed
---
apiVersion: stepshell.io/v1alpha1
kind: StepRelease
metadata:
  creationTimestamp: 2026-12-26T08:47:48Z
  generation: 1
  name: by-debug-container
  namespace: test-02822a92
  resourceVersion: "774"
  uid: 42c0dbb6-bbe3-4526-a971-00c544155650
spec:
  container: main
  podRef:
    name: yearly-dbg-9vvvk
    uid: 34e2847b-2cf1-4d9a-bef2-83e4e27ce742
  requester:
    groups:
      - data
    user: alice
  runAs:
    serviceAccountName: debugger
  stage: After
  ttlSecondsAfterFinished: 3600
status:
  conditions:
    - lastTransitionTime: 2026-12-26T08:47:48Z
      message: acting as system:serviceaccount:test-02822a92:debugger
      reason: Vouched
      status: "True"
      type: Accepted
    - lastTransitionTime: 2026-12-26T08:47:50Z
      message: released main (After)
      reason: Released
      status: "True"
      type: Ready
    - lastTransitionTime: 2026-12-26T08:47:50Z
      message: released main (After)
      reason: Released
      status: "True"
      type: Finished
  finishedAt: 2026-12-26T08:47:50Z
  message: released main (After)
  observedGeneration: 1
  phase: Released
  podUID: 34e2847b-2cf1-4d9a-bef2-83e4e27ce742
  targets:
    - container: main
      stage: After
      via: DebugContainer
---
apiVersion: stepshell.io/v1alpha1
kind: StepRelease
metadata:
  creationTimestamp: 2026-12-26T08:47:42Z
  generation: 1
  name: not-paused
  namespace: test-02822a92
  resourceVersion: "658"
  uid: f1ae4928-1c4a-40ad-badb-9da8bd8c2faa
spec:
  podRef:
    name: app
  requester:
    groups:
      - data
    user: alice
  ttlSecondsAfterFinished: 3600
status:
  conditions:
    - lastTransitionTime: 2026-12-26T08:47:42Z
      message: acting as alice
      reason: Vouched
      status: "True"
      type: Accepted
    - lastTransitionTime: 2026-12-26T08:47:42Z
      message: pod app is not an Argo step, so it has no pause to release
      reason: Invalid
      status: "False"
      type: Ready
    - lastTransitionTime: 2026-12-26T08:47:42Z
      message: pod app is not an Argo step, so it has no pause to release
      reason: Invalid
      status: "True"
      type: Stalled
    - lastTransitionTime: 2026-12-26T08:47:42Z
      message: pod app is not an Argo step, so it has no pause to release
      reason: Invalid
      status: "True"
      type: Finished
  finishedAt: 2026-12-26T08:47:42Z
  message: pod app is not an Argo step, so it has no pause to release
  observedGeneration: 1
  phase: Failed
