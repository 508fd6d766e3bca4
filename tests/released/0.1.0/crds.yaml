---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: debugruns.stepshell.io}
spec:
  group: stepshell.io
  names: {categories: [stepshell], kind: DebugRun, plural: debugruns, singular: debugrun}
  scope: Namespaced
  versions:
    - additionalPrinterColumns:
        - {jsonPath: .spec.requester.user, name: Requester, type: string}
        - {jsonPath: .spec.runAs.serviceAccountName, name: Run as, priority: 1, type: string}
        - {jsonPath: .status.workflow.name, name: Workflow, type: string}
        - {jsonPath: .status.phase, name: Phase, type: string}
        - {jsonPath: .metadata.creationTimestamp, name: Age, type: date}
        - {jsonPath: .status.message, name: Message, type: string}
      name: v1alpha1
      schema:
        openAPIV3Schema:
          properties:
            spec:
              properties:
                agent: {nullable: true, type: boolean}
                breakpoints:
                  items:
                    properties:
                      containers: {items: {maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", type: string}, maxItems: 32, type: array}
                      templates:
                        items:
                          properties:
                            name: {maxLength: 128, minLength: 1, type: string}
                            templateRef:
                              nullable: true
                              properties:
                                clusterScope: {type: boolean}
                                name: {maxLength: 253, minLength: 1, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", type: string}
                              required: [name]
                              type: object
                          required: [name]
                          type: object
                        maxItems: 64
                        type: array
                      when: {enum: [Before, After, OnFailure], type: string}
                    required: [when]
                    type: object
                  maxItems: 32
                  type: array
                cronWorkflowRef:
                  nullable: true
                  properties: {name: {maxLength: 253, minLength: 1, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", type: string}}
                  required: [name]
                  type: object
                exitHandlers: {enum: [Run, Skip, null], nullable: true, type: string}
                lifetimeSeconds: {format: int32, minimum: 10, nullable: true, type: integer}
                onlyNode: {maxLength: 4096, minLength: 1, nullable: true, type: string}
                outputs: {enum: [Isolated, Original, null], nullable: true, type: string}
                overrides:
                  nullable: true
                  properties:
                    container: {maxLength: 63, nullable: true, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", type: string}
                    env:
                      items:
                        properties:
                          name: {maxLength: 253, minLength: 1, type: string}
                          value: {maxLength: 65536, nullable: true, type: string}
                          valueFrom:
                            nullable: true
                            properties:
                              configMapKeyRef:
                                properties: {key: {type: string}, name: {type: string}, optional: {type: boolean}}
                                required: [key, name]
                                type: object
                              fieldRef: {properties: {apiVersion: {type: string}, fieldPath: {type: string}}, required: [fieldPath], type: object}
                              fileKeyRef:
                                properties: {key: {type: string}, optional: {type: boolean}, path: {type: string}, volumeName: {type: string}}
                                required: [key, path, volumeName]
                                type: object
                              resourceFieldRef:
                                properties: {containerName: {type: string}, divisor: {nullable: true, x-kubernetes-int-or-string: true}, resource: {type: string}}
                                required: [resource]
                                type: object
                              secretKeyRef:
                                properties: {key: {type: string}, name: {type: string}, optional: {type: boolean}}
                                required: [key, name]
                                type: object
                            type: object
                        required: [name]
                        type: object
                      maxItems: 128
                      type: array
                    image: {maxLength: 512, minLength: 1, nullable: true, type: string}
                    inputs:
                      items:
                        properties: {name: {maxLength: 253, minLength: 1, type: string}, value: {maxLength: 65536, type: string}}
                        required: [name, value]
                        type: object
                      maxItems: 128
                      type: array
                    resources:
                      nullable: true
                      properties:
                        limits: {additionalProperties: {x-kubernetes-int-or-string: true}, maxProperties: 16, type: object}
                        requests: {additionalProperties: {x-kubernetes-int-or-string: true}, maxProperties: 16, type: object}
                      type: object
                  type: object
                parameters:
                  items:
                    properties: {name: {maxLength: 253, minLength: 1, type: string}, value: {maxLength: 65536, type: string}}
                    required: [name, value]
                    type: object
                  maxItems: 128
                  type: array
                requester:
                  nullable: true
                  properties:
                    groups: {items: {maxLength: 512, minLength: 1, type: string}, maxItems: 1024, type: array}
                    user: {maxLength: 512, minLength: 1, type: string}
                  required: [user]
                  type: object
                runAs:
                  nullable: true
                  properties: {serviceAccountName: {maxLength: 253, minLength: 1, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", type: string}}
                  required: [serviceAccountName]
                  type: object
                templateSource: {enum: [Stored, Current, null], nullable: true, type: string}
                ttlSecondsAfterFinished: {format: int32, minimum: 0, nullable: true, type: integer}
                workflowRef:
                  nullable: true
                  properties:
                    name: {maxLength: 253, minLength: 1, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", type: string}
                    uid: {maxLength: 64, nullable: true, type: string}
                  required: [name]
                  type: object
                workflowTemplateRef:
                  nullable: true
                  properties:
                    clusterScope: {type: boolean}
                    name: {maxLength: 253, minLength: 1, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", type: string}
                  required: [name]
                  type: object
              type: object
              x-kubernetes-validations:
                - message: is immutable, except for ttlSecondsAfterFinished; create a new object instead
                  rule: dyn(self).all(k, k == 'ttlSecondsAfterFinished' || (k in dyn(oldSelf) && dyn(self)[k] == dyn(oldSelf)[k])) && dyn(oldSelf).all(k, k == 'ttlSecondsAfterFinished' || k in dyn(self))
                - message: needs exactly one of workflowRef, workflowTemplateRef and cronWorkflowRef
                  rule: "[has(self.workflowRef), has(self.workflowTemplateRef), has(self.cronWorkflowRef)].exists_one(given, given)"
                - {message: "onlyNode needs workflowRef, as only a Workflow has nodes", rule: "!has(self.onlyNode) || has(self.workflowRef)"}
            status:
              nullable: true
              properties:
                conditions:
                  items:
                    properties:
                      lastTransitionTime: {format: date-time, type: string}
                      message: {maxLength: 4096, type: string}
                      reason: {maxLength: 64, type: string}
                      status: {enum: ["True", "False", Unknown], type: string}
                      type: {maxLength: 64, type: string}
                    required: [lastTransitionTime, message, reason, status, type]
                    type: object
                  maxItems: 16
                  type: array
                  x-kubernetes-list-map-keys: [type]
                  x-kubernetes-list-type: map
                differences:
                  items:
                    properties: {message: {maxLength: 2048, type: string}, reason: {maxLength: 64, type: string}}
                    required: [message, reason]
                    type: object
                  maxItems: 64
                  type: array
                expiresAt: {format: date-time, nullable: true, type: string}
                finishedAt: {format: date-time, nullable: true, type: string}
                message: {maxLength: 4096, nullable: true, type: string}
                observedGeneration: {format: int64, nullable: true, type: integer}
                paused:
                  items:
                    properties:
                      container: {maxLength: 63, type: string}
                      exitCode: {format: int32, nullable: true, type: integer}
                      node: {maxLength: 253, type: string}
                      pod: {maxLength: 253, type: string}
                      stage: {enum: [Before, After], type: string}
                      template: {maxLength: 253, nullable: true, type: string}
                      url: {maxLength: 2048, nullable: true, type: string}
                    required: [container, node, pod, stage]
                    type: object
                  maxItems: 256
                  type: array
                phase: {default: Pending, enum: [Pending, Running, Paused, Succeeded, Failed, Expired], type: string}
                warnings:
                  items:
                    properties: {message: {maxLength: 2048, type: string}, reason: {maxLength: 64, type: string}}
                    required: [message, reason]
                    type: object
                  maxItems: 64
                  type: array
                workflow:
                  nullable: true
                  properties:
                    name: {maxLength: 253, minLength: 1, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", type: string}
                    uid: {maxLength: 64, nullable: true, type: string}
                  required: [name]
                  type: object
              type: object
          required: [spec]
          title: DebugRun
          type: object
      served: true
      storage: true
      subresources: {status: {}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shellsessions.stepshell.io}
spec:
  group: stepshell.io
  names: {categories: [stepshell], kind: ShellSession, plural: shellsessions, singular: shellsession}
  scope: Namespaced
  versions:
    - additionalPrinterColumns:
        - {jsonPath: .spec.requester.user, name: Requester, type: string}
        - {jsonPath: .spec.podRef.name, name: Pod, type: string}
        - {jsonPath: .status.container, name: Container, type: string}
        - {jsonPath: .status.phase, name: Phase, type: string}
        - {jsonPath: .metadata.creationTimestamp, name: Age, type: date}
        - {jsonPath: .status.message, name: Message, priority: 1, type: string}
      name: v1alpha1
      schema:
        openAPIV3Schema:
          properties:
            spec:
              properties:
                client: {enum: [Web, Direct, null], nullable: true, type: string}
                command: {items: {maxLength: 4096, type: string}, maxItems: 64, type: array}
                container: {maxLength: 63, nullable: true, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", type: string}
                debug: {nullable: true, properties: {image: {maxLength: 512, minLength: 1, nullable: true, type: string}}, type: object}
                lifetimeSeconds: {format: int32, minimum: 1, nullable: true, type: integer}
                podRef:
                  properties:
                    name: {maxLength: 253, minLength: 1, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", type: string}
                    uid: {maxLength: 64, nullable: true, type: string}
                  required: [name]
                  type: object
                requester:
                  nullable: true
                  properties:
                    groups: {items: {maxLength: 512, minLength: 1, type: string}, maxItems: 1024, type: array}
                    user: {maxLength: 512, minLength: 1, type: string}
                  required: [user]
                  type: object
                ttlSecondsAfterFinished: {format: int32, minimum: 0, nullable: true, type: integer}
                tty: {nullable: true, type: boolean}
              required: [podRef]
              type: object
              x-kubernetes-validations:
                - message: is immutable, except for ttlSecondsAfterFinished; create a new object instead
                  rule: dyn(self).all(k, k == 'ttlSecondsAfterFinished' || (k in dyn(oldSelf) && dyn(self)[k] == dyn(oldSelf)[k])) && dyn(oldSelf).all(k, k == 'ttlSecondsAfterFinished' || k in dyn(self))
            status:
              nullable: true
              properties:
                conditions:
                  items:
                    properties:
                      lastTransitionTime: {format: date-time, type: string}
                      message: {maxLength: 4096, type: string}
                      reason: {maxLength: 64, type: string}
                      status: {enum: ["True", "False", Unknown], type: string}
                      type: {maxLength: 64, type: string}
                    required: [lastTransitionTime, message, reason, status, type]
                    type: object
                  maxItems: 16
                  type: array
                  x-kubernetes-list-map-keys: [type]
                  x-kubernetes-list-type: map
                connection:
                  nullable: true
                  properties:
                    bytesIn: {format: int64, type: integer}
                    bytesOut: {format: int64, type: integer}
                    claimedAt: {format: date-time, type: string}
                    closedAt: {format: date-time, nullable: true, type: string}
                    exitCode: {format: int32, nullable: true, type: integer}
                    heartbeatAt: {format: date-time, type: string}
                    holder: {maxLength: 256, nullable: true, type: string}
                    loggedOut: {type: boolean}
                    login: {maxLength: 64, nullable: true, type: string}
                    message: {maxLength: 1024, nullable: true, type: string}
                  required: [bytesIn, bytesOut, claimedAt, heartbeatAt]
                  type: object
                container: {maxLength: 63, nullable: true, type: string}
                finishedAt: {format: date-time, nullable: true, type: string}
                message: {maxLength: 4096, nullable: true, type: string}
                observedGeneration: {format: int64, nullable: true, type: integer}
                phase: {default: Pending, enum: [Pending, Ready, Active, Ended, Failed], type: string}
                podUID: {maxLength: 64, nullable: true, type: string}
                url: {maxLength: 2048, nullable: true, type: string}
              type: object
          required: [spec]
          title: ShellSession
          type: object
      served: true
      storage: true
      subresources: {status: {}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stepreleases.stepshell.io}
spec:
  group: stepshell.io
  names: {categories: [stepshell], kind: StepRelease, plural: stepreleases, singular: steprelease}
  scope: Namespaced
  versions:
    - additionalPrinterColumns:
        - {jsonPath: .spec.requester.user, name: Requester, type: string}
        - {jsonPath: .spec.runAs.serviceAccountName, name: Run as, priority: 1, type: string}
        - {jsonPath: .spec.podRef.name, name: Pod, type: string}
        - {jsonPath: .status.phase, name: Phase, type: string}
        - {jsonPath: .metadata.creationTimestamp, name: Age, type: date}
        - {jsonPath: .status.message, name: Message, type: string}
      name: v1alpha1
      schema:
        openAPIV3Schema:
          properties:
            spec:
              properties:
                container: {maxLength: 63, nullable: true, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", type: string}
                podRef:
                  properties:
                    name: {maxLength: 253, minLength: 1, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", type: string}
                    uid: {maxLength: 64, nullable: true, type: string}
                  required: [name]
                  type: object
                requester:
                  nullable: true
                  properties:
                    groups: {items: {maxLength: 512, minLength: 1, type: string}, maxItems: 1024, type: array}
                    user: {maxLength: 512, minLength: 1, type: string}
                  required: [user]
                  type: object
                runAs:
                  nullable: true
                  properties: {serviceAccountName: {maxLength: 253, minLength: 1, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", type: string}}
                  required: [serviceAccountName]
                  type: object
                stage: {enum: [Before, After, null], nullable: true, type: string}
                ttlSecondsAfterFinished: {format: int32, minimum: 0, nullable: true, type: integer}
              required: [podRef]
              type: object
              x-kubernetes-validations:
                - message: is immutable, except for ttlSecondsAfterFinished; create a new object instead
                  rule: dyn(self).all(k, k == 'ttlSecondsAfterFinished' || (k in dyn(oldSelf) && dyn(self)[k] == dyn(oldSelf)[k])) && dyn(oldSelf).all(k, k == 'ttlSecondsAfterFinished' || k in dyn(self))
            status:
              nullable: true
              properties:
                conditions:
                  items:
                    properties:
                      lastTransitionTime: {format: date-time, type: string}
                      message: {maxLength: 4096, type: string}
                      reason: {maxLength: 64, type: string}
                      status: {enum: ["True", "False", Unknown], type: string}
                      type: {maxLength: 64, type: string}
                    required: [lastTransitionTime, message, reason, status, type]
                    type: object
                  maxItems: 16
                  type: array
                  x-kubernetes-list-map-keys: [type]
                  x-kubernetes-list-type: map
                finishedAt: {format: date-time, nullable: true, type: string}
                message: {maxLength: 4096, nullable: true, type: string}
                observedGeneration: {format: int64, nullable: true, type: integer}
                phase: {default: Pending, enum: [Pending, Released, Failed], type: string}
                podUID: {maxLength: 64, nullable: true, type: string}
                targets:
                  items:
                    properties:
                      container: {maxLength: 63, type: string}
                      stage: {enum: [Before, After], type: string}
                      via: {enum: [Exec, DebugContainer, null], nullable: true, type: string}
                    required: [container, stage]
                    type: object
                  maxItems: 256
                  type: array
              type: object
          required: [spec]
          title: StepRelease
          type: object
      served: true
      storage: true
      subresources: {status: {}}
