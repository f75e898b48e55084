{{- if eq .Values.mode "cronjob" }}
apiVersion: batch/v1
kind: CronJob
{{ include "auditor.metadata" (list "machine-auditor" "machine-auditor") }}
spec:
  schedule: {{ quote .Values.schedule }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 300
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      # The last follow-up begins within 4 minutes, and a pass gives up its reads after 10.
      activeDeadlineSeconds: 900
      template:
        {{- include "auditor.pod" . | nindent 8 }}
{{- end }}
