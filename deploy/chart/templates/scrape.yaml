{{- if and .Values.monitoring.enabled (eq .Values.mode "daemon") }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "auditor.metadata" (list "machine-auditor" "machine-auditor" .Values.monitoring.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "auditor.selector" . | nindent 6 }}
  endpoints:
  - {port: http, path: /metrics, interval: 30s}
{{- end }}
{{- if and .Values.monitoring.enabled .Values.monitoring.platform }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "auditor.metadata" (list "machine-auditor-scrape" "machine-auditor") }}
rules:
- apiGroups: ['']
  resources: [services, endpoints, pods]
  verbs: [get, list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "auditor.metadata" (list "machine-auditor-scrape" "machine-auditor") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machine-auditor-scrape}
subjects:
- {kind: ServiceAccount, name: prometheus-k8s, namespace: openshift-monitoring}
{{- end }}
