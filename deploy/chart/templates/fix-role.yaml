{{- if and .Values.fix .Values.openshift }}
{{ include "auditor.role" (list "machine-auditor-fix" "") }}
- apiGroups: ['']
  resources: [nodes]
  verbs: [delete{{ if include "auditor.hasFix" (list .Values "mark-out-of-service") }}, patch{{ end }}]
{{ include "auditor.role" (list "machine-auditor-fix" (include "auditor.machineNamespace" .)) }}
- apiGroups: [machine.openshift.io]
  resources: [machines, machines/status]
  verbs: [patch]
{{- include "auditor.optInRules" (list .Values "machine.openshift.io") }}
- apiGroups: [ipam.cluster.x-k8s.io]
  resources: [ipaddressclaims]
  verbs: [patch]
{{- end }}
