# A step that runs for a day: open a shell in it and follow /tmp/import.log.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: long-import
spec:
  entrypoint: import
  templates:
    - name: import
      script:
        image: local.test/busybox:1
        command: [sh]
        source: |
          for batch in $(seq 17280); do
            echo "imported batch $batch" | tee -a /tmp/import.log
            sleep 5
          done
