---
pod:
  metadata:
    name: parked-dbg-j2q9v
    uid: f7a32685-6922-4f18-aee8-d0117ce7a540
  spec:
    containers:
      - name: main
        command:
          - /var/run/argo/argoexec
          - emissary
          - --loglevel
          - info
          - --log-format
          - text
          - --gloglevel
          - "0"
          - --
          - /var/run/stepshell/bin/stepshell
          - run
          - --before
          - --after
          - --
          - sh
          - -c
          - printf 'no newline' >&2; test -e /tmp/mended || exit 3
        env:
          - name: ARGO_DEBUG_PAUSE_AFTER
            value: "true"
          - name: STEPSHELL_POD_UID
            valueFrom:
              fieldRef:
                apiVersion: v1
                fieldPath: metadata.uid
          - name: STEPSHELL_STEP
            value: step
  status:
    containerStatuses:
      - name: main
        state:
          running:
            startedAt: 2026-12-26T08:47:57Z
        lastState: {}
        ready: true
        restartCount: 0
        image: local.test/busybox:1
        imageID: sha256:8ae4eead96d9f5cf06dce4c932a59975330861b499dd56beb12d270fd1312ab6
        containerID: containerd://ca1f11875a5951e9221242c5080da2c071e1e9b37989dccf7c0e717b51a362bc
        started: true
        resources: {}
        volumeMounts:
          - name: stepshell-agent
            mountPath: /var/run/stepshell
          - name: var-run-argo
            mountPath: /var/run/argo
          - name: kube-api-access-vwkqg
            mountPath: /var/run/secrets/kubernetes.io/serviceaccount
            readOnly: true
            recursiveReadOnly: Disabled
moments:
  - log: |
      time=2026-12-26T08:47:57.707Z level=INFO msg="waiting for signals" argo=true signalPath=/var/run/argo/ctr/main/signal
      stepshell-agent/1 pod=f7a32685-6922-4f18-aee8-d0117ce7a540 container=main seq=1 time=1798274877 run=0 state=before
    pause:
      stage: Before
  - log: |
      stepshell-agent/1 pod=f7a32685-6922-4f18-aee8-d0117ce7a540 container=main seq=2 time=1798274878 run=0 state=running
      no newlinestepshell-agent/1 pod=f7a32685-6922-4f18-aee8-d0117ce7a540 container=main seq=3 time=1798274878 run=1 state=after exit=3
    pause:
      stage: After
      exitCode: 3
  - log: |
      stepshell-agent/1 pod=f7a32685-6922-4f18-aee8-d0117ce7a540 container=main seq=5 time=1798274879 run=2 state=after exit=0
    pause:
      stage: After
      exitCode: 0
  - log: |
      stepshell-agent/1 pod=f7a32685-6922-4f18-aee8-d0117ce7a540 container=main seq=6 time=1798274879 run=2 state=done exit=0
    pause: null
