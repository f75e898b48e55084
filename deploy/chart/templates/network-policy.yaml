{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $prometheus := ternary "openshift-monitoring" "openshift-user-workload-monitoring" .Values.monitoring.platform }}
{{- if not .Values.openshift }}
{{- $prometheus = (include "auditor.prometheus" . | fromJson).namespace | default "monitoring" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "auditor.metadata" (list "machine-auditor" "machine-auditor") }}
spec:
  podSelector:
    matchLabels:
      {{- include "auditor.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- if eq .Values.mode "daemon" }}
  ingress:
  - ports:
    - {port: 9797, protocol: TCP}
    {{- if include "auditor.tlsSecret" . }}
    - {port: 9798, protocol: TCP}
    {{- end }}
    from:
    {{- range $policy.fromNamespaces | default (list $prometheus) }}
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: {{ quote . }}}
    {{- end }}
  {{- end }}
  egress:
  {{- $policy.egress | default (list dict) | toYaml | nindent 2 }}
{{- end }}
