{{- if include "auditor.hasMetrics" . }}
{{- if dig "dashboards" "grafana" true .Values.AsMap }}
apiVersion: v1
kind: ConfigMap
{{ include "auditor.metadata" (list "machine-auditor-dashboards" "machine-auditor" (dict "grafana_dashboard" "1")) }}
data:
  machine-auditor.json: {{ .Files.Get "files/overview.json" | quote }}
  machine-auditor-fleet.json: {{ .Files.Get "files/fleet.json" | quote }}
{{- end }}
{{- if and .Values.openshift (dig "dashboards" "console" true .Values.AsMap) }}
---
apiVersion: v1
kind: ConfigMap
{{ include "auditor.metadata" (list "machine-auditor-dashboard" "openshift-config-managed" (dict "console.openshift.io/dashboard" "true")) }}
data:
  machine-auditor.json: {{ .Files.Get "files/console.json" | quote }}
{{- end }}
{{- end }}
