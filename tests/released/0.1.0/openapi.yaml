components:
  schemas:
    Attached:
      properties: {container: {type: [string, "null"]}, message: {type: [string, "null"]}}
      required: [container, message]
      type: object
    Breakpoint:
      properties:
        containers: {items: {maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", type: string}, maxItems: 32, type: array}
        templates: {items: {$ref: "#/components/schemas/TemplateSelector"}, maxItems: 64, type: array}
        when: {$ref: "#/components/schemas/When"}
      required: [when]
      type: object
    Capabilities: {properties: {argo: {type: boolean}}, required: [argo], type: object}
    ClientMessage:
      oneOf:
        - {$ref: "#/components/schemas/Size", properties: {type: {const: resize, type: string}}, required: [type], type: object}
        - properties: {offset: {format: uint64, minimum: 0, type: integer}, type: {const: ack, type: string}}
          required: [type, offset]
          type: object
        - {properties: {type: {const: eof, type: string}}, required: [type], type: object}
        - {properties: {type: {const: unknown, type: string}}, required: [type], type: object}
    ContainerView:
      properties: {image: {type: [string, "null"]}, name: {type: string}, state: {type: string}, target: {type: [string, "null"]}}
      required: [name, image, state]
      type: object
    CronWorkflowReference:
      properties: {name: {maxLength: 253, minLength: 1, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", type: string}}
      required: [name]
      type: object
    DebugBody:
      additionalProperties: false
      properties: {image: {type: [string, "null"]}, target: {anyOf: [{$ref: "#/components/schemas/Name"}, {type: "null"}]}}
      type: object
    DebugRunPhase: {enum: [Pending, Running, Paused, Succeeded, Failed, Expired], type: string}
    ExitHandlers: {enum: [Run, Skip], type: string}
    HttpError:
      properties: {code: {format: uint16, maximum: 65535, minimum: 0, type: integer}, error: {type: string}}
      required: [error, code]
      type: object
    Lacking:
      properties:
        debugContainer: {items: {type: string}, type: array}
        endSession: {items: {type: string}, type: array}
        release: {items: {type: string}, type: array}
        rerun: {items: {type: string}, type: array}
        shell: {items: {type: string}, type: array}
        stop: {items: {type: string}, type: array}
      required: [rerun, shell, debugContainer, release, stop, endSession]
      type: object
    Log: {properties: {text: {type: string}}, required: [text], type: object}
    Me:
      properties:
        argoUiUrl: {type: [string, "null"]}
        capabilities: {$ref: "#/components/schemas/Capabilities"}
        email: {type: [string, "null"]}
        expiresAt: {format: date-time, type: [string, "null"]}
        groups: {items: {type: string}, type: array}
        user: {type: string}
        warnings: {items: {type: string}, type: array}
      required: [user, groups, email, expiresAt, capabilities, argoUiUrl, warnings]
      type: object
    Name: {type: string}
    NodeView:
      properties:
        children: {items: {type: string}, type: array}
        containers: {items: {type: string}, type: array}
        displayName: {type: string}
        finishedAt: {type: [string, "null"]}
        id: {type: string}
        inputs: {items: {$ref: "#/components/schemas/Parameter"}, type: array}
        message: {type: string}
        name: {type: string}
        paused: {type: boolean}
        pauses: {items: {$ref: "#/components/schemas/PauseView"}, type: array}
        phase: {type: string}
        podExists: {type: boolean}
        podName: {type: [string, "null"]}
        stage: {anyOf: [{$ref: "#/components/schemas/PodStage"}, {type: "null"}]}
        startedAt: {type: [string, "null"]}
        templateName: {type: string}
        type: {type: string}
      required:
        - id
        - name
        - displayName
        - type
        - templateName
        - phase
        - message
        - startedAt
        - finishedAt
        - children
        - podName
        - podExists
        - containers
        - stage
        - paused
        - pauses
      type: object
    ObjectReference:
      properties:
        name: {maxLength: 253, minLength: 1, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", type: string}
        uid: {maxLength: 64, type: [string, "null"]}
      required: [name]
      type: object
    Outputs: {enum: [Isolated, Original], type: string}
    Overrides:
      properties:
        container: {maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", type: [string, "null"]}
        env: {items: {$ref: "#/components/schemas/Variable"}, maxItems: 128, type: array}
        image: {maxLength: 512, minLength: 1, type: [string, "null"]}
        inputs: {items: {$ref: "#/components/schemas/Parameter"}, maxItems: 128, type: array}
        resources: {anyOf: [{$ref: "#/components/schemas/Resources"}, {type: "null"}]}
      type: object
    Parameter:
      properties: {name: {maxLength: 253, minLength: 1, type: string}, value: {maxLength: 65536, type: string}}
      required: [name, value]
      type: object
    PauseView:
      properties:
        container: {type: string}
        exitCode: {format: int32, type: [integer, "null"]}
        stage: {$ref: "#/components/schemas/Stage"}
      required: [container, stage, exitCode]
      type: object
    PodDetail:
      properties:
        containers: {items: {$ref: "#/components/schemas/ContainerView"}, type: array}
        createdAt: {anyOf: [{$ref: "#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.Time"}, {type: "null"}]}
        defaultContainer: {type: string}
        ephemeralContainers: {items: {$ref: "#/components/schemas/ContainerView"}, type: array}
        initContainers: {items: {$ref: "#/components/schemas/ContainerView"}, type: array}
        labels: {additionalProperties: {type: string}, type: object}
        name: {type: string}
        namespace: {type: string}
        nodeId: {type: [string, "null"]}
        nodeName: {type: [string, "null"]}
        pauses: {items: {$ref: "#/components/schemas/PauseView"}, type: array}
        phase: {type: string}
        steps: {items: {$ref: "#/components/schemas/Step"}, type: array}
        warnings: {items: {type: string}, type: array}
        workflow: {type: [string, "null"]}
      required:
        - name
        - phase
        - createdAt
        - workflow
        - namespace
        - nodeName
        - nodeId
        - labels
        - defaultContainer
        - containers
        - initContainers
        - ephemeralContainers
        - steps
        - pauses
        - warnings
      type: object
    PodStage: {oneOf: [{enum: [scheduling, running, ended], type: string}, {const: pulling, type: string}]}
    PodSummary:
      properties:
        createdAt: {anyOf: [{$ref: "#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.Time"}, {type: "null"}]}
        name: {type: string}
        phase: {type: string}
        workflow: {type: [string, "null"]}
      required: [name, phase, createdAt, workflow]
      type: object
    PodSummaryList:
      properties: {items: {items: {$ref: "#/components/schemas/PodSummary"}, type: array}, truncated: {type: boolean}}
      required: [items, truncated]
      type: object
    Preview:
      properties:
        differences: {items: {$ref: "#/components/schemas/Warning"}, type: array}
        warnings: {items: {$ref: "#/components/schemas/Warning"}, type: array}
        workflow: {}
      required: [workflow, differences, warnings]
      type: object
    ReleaseBody:
      additionalProperties: false
      properties:
        container: {anyOf: [{$ref: "#/components/schemas/Name"}, {type: "null"}]}
        stage: {anyOf: [{$ref: "#/components/schemas/ReleaseStage"}, {type: "null"}]}
      type: object
    ReleaseRoute: {enum: [Exec, DebugContainer], type: string}
    ReleaseStage: {enum: [before, after], type: string}
    ReleaseTarget:
      properties:
        container: {maxLength: 63, type: string}
        stage: {$ref: "#/components/schemas/Stage"}
        via: {anyOf: [{$ref: "#/components/schemas/ReleaseRoute"}, {type: "null"}]}
      required: [container, stage]
      type: object
    Released:
      properties:
        stepRelease: {type: string}
        targets: {items: {$ref: "#/components/schemas/ReleaseTarget"}, type: array}
        via: {anyOf: [{$ref: "#/components/schemas/ReleaseRoute"}, {type: "null"}]}
      required: [stepRelease, via, targets]
      type: object
    Requester:
      properties:
        groups: {items: {maxLength: 512, minLength: 1, type: string}, maxItems: 1024, type: array}
        user: {maxLength: 512, minLength: 1, type: string}
      required: [user]
      type: object
    RerunBody:
      additionalProperties: false
      properties:
        agent: {type: [boolean, "null"]}
        dryRun: {default: false, type: boolean}
        exitHandlers: {anyOf: [{$ref: "#/components/schemas/ExitHandlers"}, {type: "null"}]}
        lifetimeSeconds: {format: int32, type: [integer, "null"]}
        onlyNode: {type: [string, "null"]}
        outputs: {anyOf: [{$ref: "#/components/schemas/Outputs"}, {type: "null"}]}
        overrides: {anyOf: [{$ref: "#/components/schemas/Overrides"}, {type: "null"}]}
        parameters: {default: [], items: {$ref: "#/components/schemas/Parameter"}, type: array}
        stage: {$ref: "#/components/schemas/RerunStage"}
        templateSource: {anyOf: [{$ref: "#/components/schemas/TemplateSource"}, {type: "null"}]}
        templates: {items: {$ref: "#/components/schemas/TemplateChoice"}, type: array}
        ttlSecondsAfterFinished: {format: int32, type: [integer, "null"]}
      required: [stage]
      type: object
    RerunStage: {enum: [before, after, both, onFailure], type: string}
    Resources:
      properties:
        limits:
          additionalProperties: {$ref: "#/components/schemas/io.k8s.apimachinery.pkg.util.intstr.IntOrString"}
          maxProperties: 16
          type: object
        requests:
          additionalProperties: {$ref: "#/components/schemas/io.k8s.apimachinery.pkg.util.intstr.IntOrString"}
          maxProperties: 16
          type: object
      type: object
    RunAs:
      properties: {serviceAccountName: {maxLength: 253, minLength: 1, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", type: string}}
      required: [serviceAccountName]
      type: object
    RunView:
      properties:
        createdAt: {format: date-time, type: [string, "null"]}
        differences: {items: {$ref: "#/components/schemas/Warning"}, type: array}
        expiresAt: {format: date-time, type: [string, "null"]}
        isStalled: {type: boolean}
        message: {type: string}
        name: {type: string}
        original: {type: [string, "null"]}
        phase: {$ref: "#/components/schemas/DebugRunPhase"}
        requester: {type: string}
        source: {type: string}
        warnings: {items: {$ref: "#/components/schemas/Warning"}, type: array}
        workflow: {type: [string, "null"]}
      required:
        - name
        - createdAt
        - requester
        - source
        - original
        - workflow
        - phase
        - isStalled
        - message
        - expiresAt
        - warnings
        - differences
      type: object
    RunViewList:
      properties: {items: {items: {$ref: "#/components/schemas/RunView"}, type: array}, truncated: {type: boolean}}
      required: [items, truncated]
      type: object
    ServerMessage:
      oneOf:
        - properties:
            container: {type: string}
            message: {type: string}
            offset: {format: uint64, minimum: 0, type: integer}
            replayedUntil: {format: uint64, minimum: 0, type: integer}
            session: {type: string}
            type: {const: ready, type: string}
          required: [type, session, container, offset, replayedUntil, message]
          type: object
        - properties: {seconds: {format: uint64, minimum: 0, type: integer}, type: {const: alive, type: string}}
          required: [type, seconds]
          type: object
        - properties:
            code: {format: int32, type: integer}
            error: {type: string}
            reason: {type: [string, "null"]}
            type: {const: exit, type: string}
          required: [type, code, error]
          type: object
    SessionView:
      properties:
        container: {type: [string, "null"]}
        createdAt: {format: date-time, type: [string, "null"]}
        isDirect: {type: boolean}
        message: {type: string}
        name: {type: string}
        phase: {$ref: "#/components/schemas/ShellSessionPhase"}
        pod: {type: string}
        requester: {type: string}
      required: [name, createdAt, requester, pod, container, isDirect, phase, message]
      type: object
    SessionViewList:
      properties: {items: {items: {$ref: "#/components/schemas/SessionView"}, type: array}, truncated: {type: boolean}}
      required: [items, truncated]
      type: object
    ShellSessionPhase: {enum: [Pending, Ready, Active, Ended, Failed], type: string}
    Size:
      properties:
        cols: {format: uint16, maximum: 65535, minimum: 0, type: integer}
        rows: {format: uint16, maximum: 65535, minimum: 0, type: integer}
      required: [cols, rows]
      type: object
    Stage: {enum: [Before, After], type: string}
    Step:
      properties:
        command: {items: {type: string}, type: array}
        container: {type: string}
        deadline: {format: date-time, type: [string, "null"]}
        hasAgent: {type: boolean}
        inputs: {items: {$ref: "#/components/schemas/StepFile"}, type: array}
        outputs: {items: {$ref: "#/components/schemas/StepFile"}, type: array}
        parameters: {items: {type: string}, type: array}
      required: [container, command, hasAgent, parameters, inputs, outputs, deadline]
      type: object
    StepFile: {properties: {name: {type: string}, path: {type: string}}, required: [name, path], type: object}
    Submitted:
      properties:
        debugRun: {type: string}
        name: {type: [string, "null"]}
        namespace: {type: string}
        warnings: {items: {$ref: "#/components/schemas/Warning"}, type: array}
      required: [name, namespace, debugRun, warnings]
      type: object
    TemplateChoice: {anyOf: [{type: string}, {$ref: "#/components/schemas/TemplateSelector"}]}
    TemplateOwner:
      properties:
        clusterScope: {type: boolean}
        name: {maxLength: 253, minLength: 1, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", type: string}
      required: [name]
      type: object
    TemplateSelector:
      properties:
        name: {maxLength: 128, minLength: 1, type: string}
        templateRef: {anyOf: [{$ref: "#/components/schemas/TemplateOwner"}, {type: "null"}]}
      required: [name]
      type: object
    TemplateSource: {enum: [Stored, Current], type: string}
    Variable:
      properties:
        name: {maxLength: 253, minLength: 1, type: string}
        value: {maxLength: 65536, type: [string, "null"]}
        valueFrom: {anyOf: [{$ref: "#/components/schemas/io.k8s.api.core.v1.EnvVarSource"}, {type: "null"}]}
      required: [name]
      type: object
    Warning:
      properties: {message: {maxLength: 2048, type: string}, reason: {maxLength: 64, type: string}}
      required: [reason, message]
      type: object
    When: {enum: [Before, After, OnFailure], type: string}
    WorkflowDetail:
      properties:
        createdAt: {anyOf: [{$ref: "#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.Time"}, {type: "null"}]}
        debugOf: {type: [string, "null"]}
        failed: {items: {type: string}, type: array}
        finishedAt: {default: null, type: [string, "null"]}
        message: {default: "", type: string}
        name: {type: string}
        namespace: {type: string}
        nodes: {items: {$ref: "#/components/schemas/NodeView"}, type: array}
        parameters: {items: {$ref: "#/components/schemas/Parameter"}, type: array}
        phase: {default: "", type: string}
        progress: {default: "", type: string}
        run: {anyOf: [{$ref: "#/components/schemas/RunView"}, {type: "null"}]}
        startedAt: {default: null, type: [string, "null"]}
        templates: {items: {$ref: "#/components/schemas/TemplateSelector"}, type: array}
        warnings: {items: {type: string}, type: array}
      required:
        - name
        - createdAt
        - debugOf
        - phase
        - message
        - progress
        - startedAt
        - finishedAt
        - namespace
        - nodes
        - templates
        - parameters
        - run
        - failed
        - warnings
      type: object
    WorkflowRow:
      properties:
        createdAt: {anyOf: [{$ref: "#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.Time"}, {type: "null"}]}
        debugOf: {type: [string, "null"]}
        finishedAt: {default: null, type: [string, "null"]}
        message: {default: "", type: string}
        name: {type: string}
        phase: {default: "", type: string}
        progress: {default: "", type: string}
        startedAt: {default: null, type: [string, "null"]}
      required: [name, createdAt, debugOf, phase, message, progress, startedAt, finishedAt]
      type: object
    WorkflowRowList:
      properties: {items: {items: {$ref: "#/components/schemas/WorkflowRow"}, type: array}, truncated: {type: boolean}}
      required: [items, truncated]
      type: object
    io.k8s.api.core.v1.ConfigMapKeySelector:
      properties: {key: {type: string}, name: {type: string}, optional: {type: boolean}}
      required: [key, name]
      type: object
    io.k8s.api.core.v1.EnvVarSource:
      properties:
        configMapKeyRef: {$ref: "#/components/schemas/io.k8s.api.core.v1.ConfigMapKeySelector"}
        fieldRef: {$ref: "#/components/schemas/io.k8s.api.core.v1.ObjectFieldSelector"}
        fileKeyRef: {$ref: "#/components/schemas/io.k8s.api.core.v1.FileKeySelector"}
        resourceFieldRef: {$ref: "#/components/schemas/io.k8s.api.core.v1.ResourceFieldSelector"}
        secretKeyRef: {$ref: "#/components/schemas/io.k8s.api.core.v1.SecretKeySelector"}
      type: object
    io.k8s.api.core.v1.FileKeySelector:
      properties: {key: {type: string}, optional: {type: boolean}, path: {type: string}, volumeName: {type: string}}
      required: [key, path, volumeName]
      type: object
    io.k8s.api.core.v1.ObjectFieldSelector: {properties: {apiVersion: {type: string}, fieldPath: {type: string}}, required: [fieldPath], type: object}
    io.k8s.api.core.v1.ResourceFieldSelector:
      properties:
        containerName: {type: string}
        divisor: {$ref: "#/components/schemas/io.k8s.apimachinery.pkg.api.resource.Quantity"}
        resource: {type: string}
      required: [resource]
      type: object
    io.k8s.api.core.v1.SecretKeySelector:
      properties: {key: {type: string}, name: {type: string}, optional: {type: boolean}}
      required: [key, name]
      type: object
    io.k8s.apimachinery.pkg.api.resource.Quantity: {x-kubernetes-int-or-string: true}
    io.k8s.apimachinery.pkg.apis.meta.v1.Time: {format: date-time, type: string}
    io.k8s.apimachinery.pkg.util.intstr.IntOrString: {x-kubernetes-int-or-string: true}
    stringList:
      properties: {items: {items: {type: string}, type: array}, truncated: {type: boolean}}
      required: [items, truncated]
      type: object
info: {title: stepshell, version: v1}
openapi: 3.1.0
paths:
  /me:
    get:
      parameters: []
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/Me"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces:
    get:
      parameters: []
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/stringList"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/access:
    get:
      parameters: [{in: path, name: namespace, required: true, schema: {type: string}}]
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/Lacking"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/debugruns:
    get:
      parameters: [{in: path, name: namespace, required: true, schema: {type: string}}]
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/RunViewList"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
    post:
      parameters: [{in: path, name: namespace, required: true, schema: {type: string}}]
      requestBody:
        content:
          application/json:
            schema:
              properties:
                agent: {type: [boolean, "null"]}
                breakpoints: {items: {$ref: "#/components/schemas/Breakpoint"}, maxItems: 32, type: array}
                cronWorkflowRef: {anyOf: [{$ref: "#/components/schemas/CronWorkflowReference"}, {type: "null"}]}
                exitHandlers: {anyOf: [{$ref: "#/components/schemas/ExitHandlers"}, {type: "null"}]}
                lifetimeSeconds: {format: int32, minimum: 10, type: [integer, "null"]}
                onlyNode: {maxLength: 4096, minLength: 1, type: [string, "null"]}
                outputs: {anyOf: [{$ref: "#/components/schemas/Outputs"}, {type: "null"}]}
                overrides: {anyOf: [{$ref: "#/components/schemas/Overrides"}, {type: "null"}]}
                parameters: {items: {$ref: "#/components/schemas/Parameter"}, maxItems: 128, type: array}
                requester: {anyOf: [{$ref: "#/components/schemas/Requester"}, {type: "null"}]}
                runAs: {anyOf: [{$ref: "#/components/schemas/RunAs"}, {type: "null"}]}
                templateSource: {anyOf: [{$ref: "#/components/schemas/TemplateSource"}, {type: "null"}]}
                ttlSecondsAfterFinished: {format: int32, minimum: 0, type: [integer, "null"]}
                workflowRef: {anyOf: [{$ref: "#/components/schemas/ObjectReference"}, {type: "null"}]}
                workflowTemplateRef: {anyOf: [{$ref: "#/components/schemas/TemplateOwner"}, {type: "null"}]}
              type: object
              x-kubernetes-validations:
                - message: is immutable, except for ttlSecondsAfterFinished; create a new object instead
                  rule: dyn(self).all(k, k == 'ttlSecondsAfterFinished' || (k in dyn(oldSelf) && dyn(self)[k] == dyn(oldSelf)[k])) && dyn(oldSelf).all(k, k == 'ttlSecondsAfterFinished' || k in dyn(self))
                - message: needs exactly one of workflowRef, workflowTemplateRef and cronWorkflowRef
                  rule: "[has(self.workflowRef), has(self.workflowTemplateRef), has(self.cronWorkflowRef)].exists_one(given, given)"
                - {message: "onlyNode needs workflowRef, as only a Workflow has nodes", rule: "!has(self.onlyNode) || has(self.workflowRef)"}
        required: true
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/debugruns/{name}:
    delete:
      parameters:
        - {in: path, name: namespace, required: true, schema: {type: string}}
        - {in: path, name: name, required: true, schema: {type: string}}
      responses:
        "200": {content: {application/json: {schema: {type: object}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/pods:
    get:
      parameters: [{in: path, name: namespace, required: true, schema: {type: string}}]
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/PodSummaryList"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/pods/{name}:
    get:
      parameters:
        - {in: path, name: namespace, required: true, schema: {type: string}}
        - {in: path, name: name, required: true, schema: {type: string}}
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/PodDetail"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/pods/{name}/debug:
    post:
      parameters:
        - {in: path, name: namespace, required: true, schema: {type: string}}
        - {in: path, name: name, required: true, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/DebugBody"}}}, required: true}
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/Attached"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/pods/{name}/files:
    get:
      parameters:
        - {in: path, name: namespace, required: true, schema: {type: string}}
        - {in: path, name: name, required: true, schema: {type: string}}
        - {in: query, name: container, required: false, schema: {anyOf: [{$ref: "#/components/schemas/Name"}, {type: "null"}]}}
        - {in: query, name: name, required: false, schema: {type: [string, "null"]}}
        - {in: query, name: path, required: true, schema: {type: string}}
      responses:
        "200": {content: {application/octet-stream: {}, application/x-tar: {}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
    put:
      parameters:
        - {in: path, name: namespace, required: true, schema: {type: string}}
        - {in: path, name: name, required: true, schema: {type: string}}
        - {in: query, name: container, required: false, schema: {anyOf: [{$ref: "#/components/schemas/Name"}, {type: "null"}]}}
        - {in: query, name: name, required: false, schema: {type: [string, "null"]}}
        - {in: query, name: path, required: true, schema: {type: string}}
      requestBody: {content: {application/octet-stream: {}, application/x-tar: {}}}
      responses:
        "200": {content: {application/json: {schema: {type: object}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/pods/{name}/log:
    get:
      parameters:
        - {in: path, name: namespace, required: true, schema: {type: string}}
        - {in: path, name: name, required: true, schema: {type: string}}
        - {in: query, name: container, required: true, schema: {$ref: "#/components/schemas/Name"}}
        - {in: query, name: own, required: false, schema: {default: false, type: boolean}}
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/Log"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/pods/{name}/release:
    post:
      parameters:
        - {in: path, name: namespace, required: true, schema: {type: string}}
        - {in: path, name: name, required: true, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/ReleaseBody"}}}, required: true}
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/Released"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/preview:
    post:
      parameters: [{in: path, name: namespace, required: true, schema: {type: string}}]
      requestBody:
        content:
          application/json:
            schema:
              properties:
                agent: {type: [boolean, "null"]}
                breakpoints: {items: {$ref: "#/components/schemas/Breakpoint"}, maxItems: 32, type: array}
                cronWorkflowRef: {anyOf: [{$ref: "#/components/schemas/CronWorkflowReference"}, {type: "null"}]}
                exitHandlers: {anyOf: [{$ref: "#/components/schemas/ExitHandlers"}, {type: "null"}]}
                lifetimeSeconds: {format: int32, minimum: 10, type: [integer, "null"]}
                onlyNode: {maxLength: 4096, minLength: 1, type: [string, "null"]}
                outputs: {anyOf: [{$ref: "#/components/schemas/Outputs"}, {type: "null"}]}
                overrides: {anyOf: [{$ref: "#/components/schemas/Overrides"}, {type: "null"}]}
                parameters: {items: {$ref: "#/components/schemas/Parameter"}, maxItems: 128, type: array}
                requester: {anyOf: [{$ref: "#/components/schemas/Requester"}, {type: "null"}]}
                runAs: {anyOf: [{$ref: "#/components/schemas/RunAs"}, {type: "null"}]}
                templateSource: {anyOf: [{$ref: "#/components/schemas/TemplateSource"}, {type: "null"}]}
                ttlSecondsAfterFinished: {format: int32, minimum: 0, type: [integer, "null"]}
                workflowRef: {anyOf: [{$ref: "#/components/schemas/ObjectReference"}, {type: "null"}]}
                workflowTemplateRef: {anyOf: [{$ref: "#/components/schemas/TemplateOwner"}, {type: "null"}]}
              type: object
              x-kubernetes-validations:
                - message: is immutable, except for ttlSecondsAfterFinished; create a new object instead
                  rule: dyn(self).all(k, k == 'ttlSecondsAfterFinished' || (k in dyn(oldSelf) && dyn(self)[k] == dyn(oldSelf)[k])) && dyn(oldSelf).all(k, k == 'ttlSecondsAfterFinished' || k in dyn(self))
                - message: needs exactly one of workflowRef, workflowTemplateRef and cronWorkflowRef
                  rule: "[has(self.workflowRef), has(self.workflowTemplateRef), has(self.cronWorkflowRef)].exists_one(given, given)"
                - {message: "onlyNode needs workflowRef, as only a Workflow has nodes", rule: "!has(self.onlyNode) || has(self.workflowRef)"}
        required: true
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/shellsessions:
    get:
      parameters: [{in: path, name: namespace, required: true, schema: {type: string}}]
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/SessionViewList"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/shellsessions/{name}:
    delete:
      parameters:
        - {in: path, name: namespace, required: true, schema: {type: string}}
        - {in: path, name: name, required: true, schema: {type: string}}
      responses:
        "200": {content: {application/json: {schema: {type: object}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/workflows:
    get:
      parameters: [{in: path, name: namespace, required: true, schema: {type: string}}]
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/WorkflowRowList"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/workflows/{name}:
    get:
      parameters:
        - {in: path, name: namespace, required: true, schema: {type: string}}
        - {in: path, name: name, required: true, schema: {type: string}}
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/WorkflowDetail"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/workflows/{name}/debug:
    post:
      parameters:
        - {in: path, name: namespace, required: true, schema: {type: string}}
        - {in: path, name: name, required: true, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/RerunBody"}}}, required: true}
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
  /namespaces/{namespace}/workflows/{name}/watch:
    get:
      parameters:
        - {in: path, name: namespace, required: true, schema: {type: string}}
        - {in: path, name: name, required: true, schema: {type: string}}
      responses:
        "200": {content: {text/event-stream: {}}}
        default: {content: {application/json: {schema: {$ref: "#/components/schemas/HttpError"}}}}
servers: [{url: .}]
