# A non-root step on an image with no shell. It copies one file, then fails on the next.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: no-shell
spec:
  entrypoint: collect
  volumes:
    - name: work
      emptyDir: {}
  templates:
    - name: collect
      container:
        image: local.test/distroless:1
        command: [/bin/cp, /etc/hosts, /etc/missing.conf, /work]
        volumeMounts:
          - name: work
            mountPath: /work
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          runAsGroup: 65532
          allowPrivilegeEscalation: false
          capabilities: { drop: [ALL] }
          seccompProfile: { type: RuntimeDefault }
