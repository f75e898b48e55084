{{- if include "auditor.hasAlerts" . }}
{{- $scope := dict }}
{{- if and .Values.openshift (not .Values.monitoring.platform) }}
{{- /* Beside the scrape, and not in Thanos Ruler: the alerts read what a rule has just recorded. */}}
{{- $scope = dict "openshift.io/prometheus-rule-evaluation-scope" "leaf-prometheus" }}
{{- end }}
{{- $rules := .Files.Get "files/rules.yaml" | replace "runbook_url: docs/runbooks.md" (print "runbook_url: " .Values.monitoring.runbookUrl) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "auditor.metadata" (list "machine-auditor" "machine-auditor" (merge $scope .Values.monitoring.labels)) }}
spec:
  {{- $rules | trim | nindent 2 | replace "\n  \n" "\n\n" }}
{{- end }}
