{{- $tlsSecret := include "auditor.tlsSecret" . }}
{{- if and .Values.monitoring.enabled (eq .Values.mode "daemon") }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "auditor.metadata" (list "machine-auditor" "machine-auditor" (include "auditor.monitoringLabels" . | fromJson)) }}
spec:
  selector:
    matchLabels:
      {{- include "auditor.selector" . | nindent 6 }}
  endpoints:
  {{- if not $tlsSecret }}
  - {port: http, path: /metrics, interval: 30s}
  {{- else }}
  - port: https
    path: /metrics
    interval: 30s
    scheme: https
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    tlsConfig:
      serverName: machine-auditor.machine-auditor.svc
      {{- if .Values.monitoring.platform }}
      caFile: /etc/prometheus/configmaps/serving-certs-ca-bundle/service-ca.crt
      {{- else }}
      ca:
        secret: {name: {{ quote $tlsSecret }}, key: ca.crt}
      {{- end }}
  {{- end }}
{{- end }}
{{- if $tlsSecret }}
{{ include "auditor.role" (list "machine-auditor-review" "") }}
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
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
