apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: { name: anchors }
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - [{ name: s0, template: t0 }]
        - [{ name: s1, template: t1 }]
        - [{ name: s2, template: t2 }]
        - [{ name: s3, template: t3 }]
        - [{ name: s4, template: t4 }]
        - [{ name: s5, template: t5 }]
        - [{ name: s6, template: t6 }]
        - [{ name: s7, template: t7 }]
        - [{ name: s8, template: t8 }]
        - [{ name: s9, template: t9 }]
        - [{ name: s10, template: t10 }]
        - [{ name: s11, template: t11 }]
        - [{ name: s12, template: t12 }]
        - [{ name: s13, template: t13 }]
        - [{ name: s14, template: t14 }]
        - [{ name: s15, template: t15 }]
        - [{ name: s16, template: t16 }]
        - [{ name: s17, template: t17 }]
        - [{ name: s18, template: t18 }]
        - [{ name: s19, template: t19 }]
        - [{ name: s20, template: t20 }]
        - [{ name: s21, template: t21 }]
        - [{ name: s22, template: t22 }]
        - [{ name: s23, template: t23 }]
        - [{ name: s24, template: t24 }]
        - [{ name: s25, template: t25 }]
        - [{ name: s26, template: t26 }]
        - [{ name: s27, template: t27 }]
        - [{ name: s28, template: t28 }]
        - [{ name: s29, template: t29 }]
        - [{ name: s30, template: t30 }]
        - [{ name: s31, template: t31 }]
        - [{ name: s32, template: t32 }]
        - [{ name: s33, template: t33 }]
        - [{ name: s34, template: t34 }]
        - [{ name: s35, template: t35 }]
        - [{ name: s36, template: t36 }]
        - [{ name: s37, template: t37 }]
        - [{ name: s38, template: t38 }]
        - [{ name: s39, template: t39 }]
        - [{ name: s40, template: t40 }]
        - [{ name: s41, template: t41 }]
        - [{ name: s42, template: t42 }]
        - [{ name: s43, template: t43 }]
        - [{ name: s44, template: t44 }]
        - [{ name: s45, template: t45 }]
        - [{ name: s46, template: t46 }]
        - [{ name: s47, template: t47 }]
        - [{ name: s48, template: t48 }]
        - [{ name: s49, template: t49 }]
        - [{ name: s50, template: t50 }]
        - [{ name: s51, template: t51 }]
        - [{ name: s52, template: t52 }]
        - [{ name: s53, template: t53 }]
        - [{ name: s54, template: t54 }]
        - [{ name: s55, template: t55 }]
        - [{ name: s56, template: t56 }]
        - [{ name: s57, template: t57 }]
        - [{ name: s58, template: t58 }]
        - [{ name: s59, template: t59 }]
        - [{ name: s60, template: t60 }]
        - [{ name: s61, template: t61 }]
        - [{ name: s62, template: t62 }]
        - [{ name: s63, template: t63 }]
        - [{ name: s64, template: t64 }]
        - [{ name: s65, template: t65 }]
        - [{ name: s66, template: t66 }]
        - [{ name: s67, template: t67 }]
        - [{ name: s68, template: t68 }]
        - [{ name: s69, template: t69 }]
        - [{ name: s70, template: t70 }]
        - [{ name: s71, template: t71 }]
        - [{ name: s72, template: t72 }]
        - [{ name: s73, template: t73 }]
        - [{ name: s74, template: t74 }]
        - [{ name: s75, template: t75 }]
        - [{ name: s76, template: t76 }]
        - [{ name: s77, template: t77 }]
        - [{ name: s78, template: t78 }]
        - [{ name: s79, template: t79 }]
        - [{ name: s80, template: t80 }]
        - [{ name: s81, template: t81 }]
        - [{ name: s82, template: t82 }]
        - [{ name: s83, template: t83 }]
        - [{ name: s84, template: t84 }]
        - [{ name: s85, template: t85 }]
        - [{ name: s86, template: t86 }]
        - [{ name: s87, template: t87 }]
        - [{ name: s88, template: t88 }]
        - [{ name: s89, template: t89 }]
        - [{ name: s90, template: t90 }]
        - [{ name: s91, template: t91 }]
        - [{ name: s92, template: t92 }]
        - [{ name: s93, template: t93 }]
        - [{ name: s94, template: t94 }]
        - [{ name: s95, template: t95 }]
        - [{ name: s96, template: t96 }]
        - [{ name: s97, template: t97 }]
        - [{ name: s98, template: t98 }]
        - [{ name: s99, template: t99 }]
        - [{ name: s100, template: t100 }]
        - [{ name: s101, template: t101 }]
        - [{ name: s102, template: t102 }]
        - [{ name: s103, template: t103 }]
        - [{ name: s104, template: t104 }]
        - [{ name: s105, template: t105 }]
        - [{ name: s106, template: t106 }]
        - [{ name: s107, template: t107 }]
        - [{ name: s108, template: t108 }]
        - [{ name: s109, template: t109 }]
        - [{ name: s110, template: t110 }]
        - [{ name: s111, template: t111 }]
        - [{ name: s112, template: t112 }]
        - [{ name: s113, template: t113 }]
        - [{ name: s114, template: t114 }]
        - [{ name: s115, template: t115 }]
        - [{ name: s116, template: t116 }]
        - [{ name: s117, template: t117 }]
        - [{ name: s118, template: t118 }]
        - [{ name: s119, template: t119 }]
    - name: t0
      container: &c { image: local.test/busybox:1, command: [sh] }
    - name: t1
      container: *c
    - name: t2
      container: *c
    - name: t3
      container: *c
    - name: t4
      container: *c
    - name: t5
      container: *c
    - name: t6
      container: *c
    - name: t7
      container: *c
    - name: t8
      container: *c
    - name: t9
      container: *c
    - name: t10
      container: *c
    - name: t11
      container: *c
    - name: t12
      container: *c
    - name: t13
      container: *c
    - name: t14
      container: *c
    - name: t15
      container: *c
    - name: t16
      container: *c
    - name: t17
      container: *c
    - name: t18
      container: *c
    - name: t19
      container: *c
    - name: t20
      container: *c
    - name: t21
      container: *c
    - name: t22
      container: *c
    - name: t23
      container: *c
    - name: t24
      container: *c
    - name: t25
      container: *c
    - name: t26
      container: *c
    - name: t27
      container: *c
    - name: t28
      container: *c
    - name: t29
      container: *c
    - name: t30
      container: *c
    - name: t31
      container: *c
    - name: t32
      container: *c
    - name: t33
      container: *c
    - name: t34
      container: *c
    - name: t35
      container: *c
    - name: t36
      container: *c
    - name: t37
      container: *c
    - name: t38
      container: *c
    - name: t39
      container: *c
    - name: t40
      container: *c
    - name: t41
      container: *c
    - name: t42
      container: *c
    - name: t43
      container: *c
    - name: t44
      container: *c
    - name: t45
      container: *c
    - name: t46
      container: *c
    - name: t47
      container: *c
    - name: t48
      container: *c
    - name: t49
      container: *c
    - name: t50
      container: *c
    - name: t51
      container: *c
    - name: t52
      container: *c
    - name: t53
      container: *c
    - name: t54
      container: *c
    - name: t55
      container: *c
    - name: t56
      container: *c
    - name: t57
      container: *c
    - name: t58
      container: *c
    - name: t59
      container: *c
    - name: t60
      container: *c
    - name: t61
      container: *c
    - name: t62
      container: *c
    - name: t63
      container: *c
    - name: t64
      container: *c
    - name: t65
      container: *c
    - name: t66
      container: *c
    - name: t67
      container: *c
    - name: t68
      container: *c
    - name: t69
      container: *c
    - name: t70
      container: *c
    - name: t71
      container: *c
    - name: t72
      container: *c
    - name: t73
      container: *c
    - name: t74
      container: *c
    - name: t75
      container: *c
    - name: t76
      container: *c
    - name: t77
      container: *c
    - name: t78
      container: *c
    - name: t79
      container: *c
    - name: t80
      container: *c
    - name: t81
      container: *c
    - name: t82
      container: *c
    - name: t83
      container: *c
    - name: t84
      container: *c
    - name: t85
      container: *c
    - name: t86
      container: *c
    - name: t87
      container: *c
    - name: t88
      container: *c
    - name: t89
      container: *c
    - name: t90
      container: *c
    - name: t91
      container: *c
    - name: t92
      container: *c
    - name: t93
      container: *c
    - name: t94
      container: *c
    - name: t95
      container: *c
    - name: t96
      container: *c
    - name: t97
      container: *c
    - name: t98
      container: *c
    - name: t99
      container: *c
    - name: t100
      container: *c
    - name: t101
      container: *c
    - name: t102
      container: *c
    - name: t103
      container: *c
    - name: t104
      container: *c
    - name: t105
      container: *c
    - name: t106
      container: *c
    - name: t107
      container: *c
    - name: t108
      container: *c
    - name: t109
      container: *c
    - name: t110
      container: *c
    - name: t111
      container: *c
    - name: t112
      container: *c
    - name: t113
      container: *c
    - name: t114
      container: *c
    - name: t115
      container: *c
    - name: t116
      container: *c
    - name: t117
      container: *c
    - name: t118
      container: *c
    - name: t119
      container: *c
