{{- if include "auditor.hasAlerts" . }}
{{- $monitoring := .Values.monitoring }}
{{- $labels := include "auditor.monitoringLabels" . | fromJson }}
{{- if and .Values.openshift (not $monitoring.platform) }}
{{- /* Beside the scrape, and not in Thanos Ruler: the alerts read what a rule has just recorded. */}}
{{- $_ := set $labels "openshift.io/prometheus-rule-evaluation-scope" "leaf-prometheus" }}
{{- end }}
{{- $text := .Files.Get "files/rules.yaml" }}
{{- /* A pager can follow only a whole URL. */}}
{{- $hasRunbooks := contains "://" $monitoring.runbookUrl }}
{{- $hasRoute := or $monitoring.pager $monitoring.tickets }}
{{- if or $hasRunbooks $hasRoute $monitoring.testPage }}
{{- $rules := fromYaml $text }}
{{- if $monitoring.testPage }}
{{- $_ := set $rules "groups" (append $rules.groups (.Files.Get "files/test-page.yaml" | fromYaml)) }}
{{- end }}
{{- range $rules.groups }}
{{- range .rules }}
{{- if and $hasRunbooks (dig "annotations" "runbook" "" .) }}
{{- $_ := set .annotations "runbook_url" (printf "%s#%s" $monitoring.runbookUrl (lower .alert)) }}
{{- end }}
{{- /* An AlertmanagerConfig gets only the alerts of its own namespace, and an absent auditor's has none. */}}
{{- if and $hasRoute .alert }}
{{- $_ := set .labels "namespace" "machine-auditor" }}
{{- end }}
{{- end }}
{{- end }}
{{- $text = toYaml $rules }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "auditor.metadata" (list "machine-auditor" "machine-auditor" $labels) }}
spec:
  {{- $text | trim | nindent 2 | replace "\n  \n" "\n\n" }}
{{- end }}
