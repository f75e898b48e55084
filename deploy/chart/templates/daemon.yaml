{{- if eq .Values.mode "daemon" }}
apiVersion: apps/v1
kind: Deployment
{{ include "auditor.metadata" (list "machine-auditor" "machine-auditor") }}
spec:
  replicas: {{ .Values.replicas | default 1 }}
  # No more at once than were asked for: each reads the cloud. The alerts bridge the gap.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "auditor.selector" . | nindent 6 }}
  template:
    {{- include "auditor.pod" . | nindent 4 }}
---
apiVersion: v1
kind: Service
{{ include "auditor.metadata" (list "machine-auditor" "machine-auditor") }}
{{- if and .Values.monitoring.enabled .Values.monitoring.platform }}
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: {{ include "auditor.tlsSecret" . }}
{{- end }}
spec:
  # A daemon that has completed no pass is not ready, and its page says why.
  publishNotReadyAddresses: true
  selector:
    {{- include "auditor.selector" . | nindent 4 }}
  ports:
  - {name: http, port: 9797, targetPort: http}
  {{- if include "auditor.tlsSecret" . }}
  - {name: https, port: 9798, targetPort: https}
  {{- end }}
{{- end }}
