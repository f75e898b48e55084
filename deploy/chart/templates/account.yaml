{{- /* A release that is stored in the namespace cannot also own it. */}}
{{- if ne .Release.Namespace "machine-auditor" }}
{{- $labels := dict "pod-security.kubernetes.io/enforce" "restricted" }}
{{- if and .Values.monitoring.enabled .Values.monitoring.platform }}
{{- $_ := set $labels "openshift.io/cluster-monitoring" "true" }}
{{- end }}
apiVersion: v1
kind: Namespace
{{ include "auditor.metadata" (list "machine-auditor" "" $labels) }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "auditor.metadata" (list "machine-auditor" "machine-auditor") }}
