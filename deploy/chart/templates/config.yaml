{{- /* The ledger and the Lease are not here: the auditor makes them, unlabelled, so no sync resets or prunes them. */}}
apiVersion: v1
kind: ConfigMap
{{ include "auditor.metadata" (list "machine-auditor-config" "machine-auditor") }}
data:
  config.yaml: |
    {{- include "auditor.config" . | nindent 4 }}
{{- if and (include "auditor.caBundle" .) (not .Values.trustedCA.configMap) }}
---
apiVersion: v1
kind: ConfigMap
{{ include "auditor.metadata" (list "machine-auditor-trusted-ca" "machine-auditor" (dict "config.openshift.io/inject-trusted-cabundle" "true")) }}
{{- end }}
