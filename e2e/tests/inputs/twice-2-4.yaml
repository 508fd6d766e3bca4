apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: { name: twice-2-4 }
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: go
            template: l1
            arguments:
              parameters:
                - { name: p, value: x }
        - - { name: read, template: read }
    - name: l1
      inputs:
        parameters:
          - { name: p }
      steps:
        - - name: s0
            template: l2
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}-{{inputs.parameters.p}}" }
    - name: l2
      inputs:
        parameters:
          - { name: p }
      steps:
        - - name: s0
            template: l3
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}-{{inputs.parameters.p}}" }
    - name: l3
      inputs:
        parameters:
          - { name: p }
      steps:
        - - name: s0
            template: l4
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}-{{inputs.parameters.p}}" }
    - name: l4
      inputs:
        parameters:
          - { name: p }
      steps:
        - - name: s0
            template: leaf
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}-{{inputs.parameters.p}}" }
    - name: leaf
      inputs:
        parameters:
          - { name: p }
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: "out/{{inputs.parameters.p}}" }
    - name: read
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out }
      container:
        image: local.test/busybox:1
        command: [sh, -c, "true"]
