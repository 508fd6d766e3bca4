apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: { name: fan-3-8 }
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
                - { name: p, value: "{{inputs.parameters.p}}/0" }
          - name: s1
            template: l2
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/1" }
          - name: s2
            template: l2
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/2" }
    - name: l2
      inputs:
        parameters:
          - { name: p }
      steps:
        - - name: s0
            template: l3
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/0" }
          - name: s1
            template: l3
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/1" }
          - name: s2
            template: l3
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/2" }
    - name: l3
      inputs:
        parameters:
          - { name: p }
      steps:
        - - name: s0
            template: l4
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/0" }
          - name: s1
            template: l4
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/1" }
          - name: s2
            template: l4
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/2" }
    - name: l4
      inputs:
        parameters:
          - { name: p }
      steps:
        - - name: s0
            template: l5
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/0" }
          - name: s1
            template: l5
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/1" }
          - name: s2
            template: l5
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/2" }
    - name: l5
      inputs:
        parameters:
          - { name: p }
      steps:
        - - name: s0
            template: l6
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/0" }
          - name: s1
            template: l6
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/1" }
          - name: s2
            template: l6
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/2" }
    - name: l6
      inputs:
        parameters:
          - { name: p }
      steps:
        - - name: s0
            template: l7
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/0" }
          - name: s1
            template: l7
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/1" }
          - name: s2
            template: l7
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/2" }
    - name: l7
      inputs:
        parameters:
          - { name: p }
      steps:
        - - name: s0
            template: l8
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/0" }
          - name: s1
            template: l8
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/1" }
          - name: s2
            template: l8
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/2" }
    - name: l8
      inputs:
        parameters:
          - { name: p }
      steps:
        - - name: s0
            template: leaf
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/0" }
          - name: s1
            template: leaf
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/1" }
          - name: s2
            template: leaf
            arguments:
              parameters:
                - { name: p, value: "{{inputs.parameters.p}}/2" }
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
