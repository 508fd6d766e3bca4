# A DAG whose middle step fails at once, on a bad row in its input.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: nightly-report
spec:
  entrypoint: report
  templates:
    - name: report
      dag:
        tasks:
          - name: extract
            template: extract
          - name: transform
            template: transform
            depends: extract
            arguments:
              artifacts:
                - name: orders
                  from: "{{tasks.extract.outputs.artifacts.orders}}"
          - name: publish
            template: publish
            depends: transform
            arguments:
              parameters:
                - name: total
                  value: "{{tasks.transform.outputs.parameters.total}}"
    - name: extract
      script:
        image: local.test/busybox:1
        command: [sh]
        source: printf '%s\n' kettle,30 teapot,twelve mug,8 > /tmp/orders.csv
      outputs:
        artifacts:
          - name: orders
            path: /tmp/orders.csv
    - name: transform
      inputs:
        artifacts:
          - name: orders
            path: /data/orders.csv
      script:
        image: local.test/busybox:1
        command: [sh]
        source: |
          if grep -v ',[0-9]*$' /data/orders.csv > /tmp/rejected.csv; then
            echo "some rows have no price; see /tmp/rejected.csv" >&2
            exit 3
          fi
          awk -F, '{ total += $2 } END { print total }' /data/orders.csv > /tmp/total
      outputs:
        parameters:
          - name: total
            valueFrom: { path: /tmp/total, default: unknown }
    - name: publish
      inputs:
        parameters:
          - name: total
      container:
        image: local.test/busybox:1
        command: [echo, "total: {{inputs.parameters.total}}"]
