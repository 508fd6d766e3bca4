apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: { name: keys-40 }
spec:
  entrypoint: main
  templates:
    - name: main
      dag:
        tasks:
          - { name: t0, template: s0 }
          - { name: t1, template: s1, depends: t0 }
          - { name: t2, template: s2, depends: t1 }
          - { name: t3, template: s3, depends: t2 }
          - { name: t4, template: s4, depends: t3 }
          - { name: t5, template: s5, depends: t4 }
          - { name: t6, template: s6, depends: t5 }
          - { name: t7, template: s7, depends: t6 }
          - { name: t8, template: s8, depends: t7 }
          - { name: t9, template: s9, depends: t8 }
          - { name: t10, template: s10, depends: t9 }
          - { name: t11, template: s11, depends: t10 }
          - { name: t12, template: s12, depends: t11 }
          - { name: t13, template: s13, depends: t12 }
          - { name: t14, template: s14, depends: t13 }
          - { name: t15, template: s15, depends: t14 }
          - { name: t16, template: s16, depends: t15 }
          - { name: t17, template: s17, depends: t16 }
          - { name: t18, template: s18, depends: t17 }
          - { name: t19, template: s19, depends: t18 }
          - { name: t20, template: s20, depends: t19 }
          - { name: t21, template: s21, depends: t20 }
          - { name: t22, template: s22, depends: t21 }
          - { name: t23, template: s23, depends: t22 }
          - { name: t24, template: s24, depends: t23 }
          - { name: t25, template: s25, depends: t24 }
          - { name: t26, template: s26, depends: t25 }
          - { name: t27, template: s27, depends: t26 }
          - { name: t28, template: s28, depends: t27 }
          - { name: t29, template: s29, depends: t28 }
          - { name: t30, template: s30, depends: t29 }
          - { name: t31, template: s31, depends: t30 }
          - { name: t32, template: s32, depends: t31 }
          - { name: t33, template: s33, depends: t32 }
          - { name: t34, template: s34, depends: t33 }
          - { name: t35, template: s35, depends: t34 }
          - { name: t36, template: s36, depends: t35 }
          - { name: t37, template: s37, depends: t36 }
          - { name: t38, template: s38, depends: t37 }
          - { name: t39, template: s39, depends: t38 }
    - name: s0
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/0.tgz }
    - name: s1
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/1.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/0.tgz }
    - name: s2
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/2.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/1.tgz }
    - name: s3
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/3.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/2.tgz }
    - name: s4
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/4.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/3.tgz }
    - name: s5
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/5.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/4.tgz }
    - name: s6
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/6.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/5.tgz }
    - name: s7
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/7.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/6.tgz }
    - name: s8
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/8.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/7.tgz }
    - name: s9
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/9.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/8.tgz }
    - name: s10
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/10.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/9.tgz }
    - name: s11
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/11.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/10.tgz }
    - name: s12
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/12.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/11.tgz }
    - name: s13
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/13.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/12.tgz }
    - name: s14
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/14.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/13.tgz }
    - name: s15
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/15.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/14.tgz }
    - name: s16
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/16.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/15.tgz }
    - name: s17
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/17.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/16.tgz }
    - name: s18
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/18.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/17.tgz }
    - name: s19
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/19.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/18.tgz }
    - name: s20
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/20.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/19.tgz }
    - name: s21
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/21.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/20.tgz }
    - name: s22
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/22.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/21.tgz }
    - name: s23
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/23.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/22.tgz }
    - name: s24
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/24.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/23.tgz }
    - name: s25
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/25.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/24.tgz }
    - name: s26
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/26.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/25.tgz }
    - name: s27
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/27.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/26.tgz }
    - name: s28
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/28.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/27.tgz }
    - name: s29
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/29.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/28.tgz }
    - name: s30
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/30.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/29.tgz }
    - name: s31
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/31.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/30.tgz }
    - name: s32
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/32.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/31.tgz }
    - name: s33
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/33.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/32.tgz }
    - name: s34
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/34.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/33.tgz }
    - name: s35
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/35.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/34.tgz }
    - name: s36
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/36.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/35.tgz }
    - name: s37
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/37.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/36.tgz }
    - name: s38
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/38.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/37.tgz }
    - name: s39
      container:
        image: local.test/busybox:1
        command: [sh, -c, touch /tmp/o]
      outputs:
        artifacts:
          - name: o
            path: /tmp/o
            s3: { key: out/39.tgz }
      inputs:
        artifacts:
          - name: i
            path: /tmp/i
            s3: { key: out/38.tgz }
