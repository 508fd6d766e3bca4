---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  annotations:
    admissions.enforcer/disabled: "true"
  name: stepshell-guard-ctg9g7xmnt
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - stepshell.io
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - "*/*"
      scope: "*"
  validations:
  - expression: "!variables.creating || has(variables.spec.requester)"
    messageExpression: "'spec.requester is missing, and no stepshell webhook filled it in. Set spec.requester.user to ' + variables.caller + ' and spec.requester.groups to your groups (kubectl auth whoami), or ask an administrator to check the operator'"
    reason: Forbidden
  - expression: "!variables.creating || !has(variables.spec.requester) || variables.spec.requester.user == variables.caller"
    messageExpression: "'spec.requester.user must be the caller, ' + variables.caller"
    reason: Forbidden
  - expression: "!variables.creating || object.spec.?requester.?groups.orValue([]).all(group, group in request.userInfo.?groups.orValue([]))"
    messageExpression: "'spec.requester.groups may hold only groups of the caller (kubectl auth whoami)'"
    reason: Forbidden
  - expression: "!variables.creating || !request.userInfo.?extra.orValue({}).exists(key, key == 'authentication.kcp.io/scopes' || (key == 'scopes.authorization.openshift.io' && request.userInfo.extra[key] != ['user:full']))"
    messageExpression: "'a token narrowed by scopes cannot be a requester, because acting as its user would widen it'"
    reason: Forbidden
  - expression: "!variables.creating || !has(variables.spec.runAs) || authorizer.group('').resource('serviceaccounts').namespace(request.namespace).name(variables.spec.runAs.serviceAccountName).check('impersonate').allowed()"
    messageExpression: "'spec.runAs needs the right to impersonate that ServiceAccount, which ' + variables.caller + ' does not have'"
    reason: Forbidden
  - expression: "!variables.creating || has(variables.spec.runAs) || !variables.caller.startsWith('system:serviceaccount:') || variables.caller.startsWith('system:serviceaccount:' + request.namespace + ':')"
    messageExpression: "'a ServiceAccount from another namespace must set spec.runAs.serviceAccountName to an account in ' + request.namespace"
    reason: Forbidden
  - expression: "variables.creating || ['requester', 'runAs'].all(field, field in variables.spec ? field in variables.oldSpec && variables.spec[field] == variables.oldSpec[field] : !(field in variables.oldSpec))"
    messageExpression: "'who an object acts as is immutable: spec.requester and spec.runAs cannot change'"
    reason: Forbidden
  - expression: "!variables.statusWrite || authorizer.group(request.resource.group).resource(request.resource.resource).subresource('status').check('patch').allowed()"
    messageExpression: "'only stepshell writes status'"
    reason: Forbidden
  variables:
  - expression: request.operation == 'CREATE'
    name: creating
  - expression: request.?subResource.orValue('') == 'status'
    name: statusWrite
  - expression: request.userInfo.username
    name: caller
  - expression: dyn(object.spec)
    name: spec
  - expression: dyn(oldObject.spec)
    name: oldSpec
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  annotations:
    admissions.enforcer/disabled: "true"
  name: stepshell-guard-ctg9g7xmnt
spec:
  policyName: stepshell-guard-ctg9g7xmnt
  validationActions:
  - Deny
