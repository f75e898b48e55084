{{- $fixed := include "auditor.fixNamespaces" . }}
{{- if and .Values.fix $fixed (dig "clusterApi" "outliveNamespaces" false .Values.AsMap) }}
{{- /* Only a cluster-wide binding outlives a namespace, and no such binding can be kept to some namespaces. Admission can. */}}
{{- $allowed := $fixed | replace "*" ".*" | replace " " "|" }}
{{- $elsewhere := "false" }}
{{- if .Values.openshift }}
{{- $elsewhere = printf "request.namespace == '%s' && request.resource.resource == 'ipaddressclaims'" (include "auditor.machineNamespace" .) }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "auditor.metadata" (list "machine-auditor-cluster-fix" "") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [cluster.x-k8s.io, infrastructure.cluster.x-k8s.io, ipam.cluster.x-k8s.io, kubevirt.io]
      apiVersions: ['*']
      resources: ['*']
      operations: [UPDATE, DELETE]
  matchConditions:
  - name: only-the-auditor
    expression: request.userInfo.username == 'system:serviceaccount:machine-auditor:machine-auditor'
  validations:
  - expression: {{ printf "request.namespace.matches('^(%s)$') || (%s)" $allowed $elsewhere | quote }}
    reason: Forbidden
    message: machine-auditor may write only in the namespaces of config.clusterApi.fix
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "auditor.metadata" (list "machine-auditor-cluster-fix" "") }}
spec:
  policyName: machine-auditor-cluster-fix
  validationActions: [Deny]
{{- end }}
