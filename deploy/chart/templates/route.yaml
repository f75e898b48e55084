{{- $monitoring := .Values.monitoring }}
{{- if and (include "auditor.hasAlerts" .) (or $monitoring.pager $monitoring.tickets) }}
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
{{ include "auditor.metadata" (list "machine-auditor" "machine-auditor" (include "auditor.monitoringLabels" . | fromJson)) }}
spec:
  # The operator puts this before Alertmanager's own routes, and limits it to the alerts of this namespace.
  route:
    receiver: nobody
    # One fault behind many Machines is one page.
    groupBy: [alertname, cluster, cluster_name]
    routes:
    - matchers:
      - {name: severity, matchType: '=', value: critical}
      receiver: pager
      groupWait: 30s
      groupInterval: 5m
      repeatInterval: 4h
    - matchers:
      - {name: severity, matchType: '=', value: warning}
      receiver: tickets
      groupWait: 5m
      groupInterval: 30m
      repeatInterval: 24h
  receivers:
  - name: nobody
  {{- range $name := list "pager" "tickets" }}
  - {{ merge (dict "name" $name) (get $monitoring $name | default dict) | toJson }}
  {{- end }}
{{- end }}
