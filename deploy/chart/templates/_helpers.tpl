{{- /* Names are fixed: the auditor looks for its ledger in the namespace machine-auditor, and a cluster has one auditor. */}}

{{- define "auditor.selector" -}}
app.kubernetes.io/name: machine-auditor
{{- end }}

{{- /* Takes a name and a namespace, which is empty for a cluster-wide object; and optionally more labels. */}}
{{- define "auditor.metadata" -}}
metadata:
  name: {{ index . 0 }}
  {{- with index . 1 }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "auditor.selector" . | nindent 4 }}
    {{- range slice . 2 }}
    {{- with . }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}

{{- /* Binds a role to the auditor, and opens that role: the caller goes on with its rules. */}}
{{- define "auditor.role" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty (index . 1)) -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "auditor.metadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ index . 0 }}}
subjects:
- {kind: ServiceAccount, name: machine-auditor, namespace: machine-auditor}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "auditor.metadata" . }}
rules:
{{- end }}

{{- define "auditor.machineNamespace" -}}
{{ .Values.machineNamespace | default "openshift-machine-api" }}
{{- end }}

{{- define "auditor.config" -}}
{{- $config := deepCopy .Values.config }}
{{- if and (eq .Values.mode "cronjob") (not (hasKey $config "findingEvents")) }}
{{- $_ := set $config "findingEvents" true }}
{{- end }}
{{- with .Values.credentials.provider }}
{{- $_ := merge $config (dict "clouds" (dict . (dict "credentialsDir" "/etc/machine-auditor/credentials"))) }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{- define "auditor.caBundle" -}}
{{- if .Values.trustedCA.configMap }}{{ .Values.trustedCA.configMap }}
{{- else if and .Values.openshift .Values.trustedCA.inject }}machine-auditor-trusted-ca
{{- end }}
{{- end }}

{{- /* A CronJob with no gateway has no metrics, and its alerts could only say so. */}}
{{- define "auditor.hasAlerts" -}}
{{- if and .Values.monitoring.enabled (include "auditor.hasMetrics" .) }}true{{ end }}
{{- end }}

{{- /* The namespaces in which Cluster API's Machines may be fixed. An upgrade with --reuse-values has no new defaults, hence dig. */}}
{{- define "auditor.fixNamespaces" -}}
{{ dig "clusterApi" "fix" list .Values.config | join " " }}
{{- end }}

{{- /* The config has workload clusters read with credentials of their own. */}}
{{- define "auditor.managesClusters" -}}
{{- if or (dig "clusterApi" "discoverCredentials" false .Values.config) (include "auditor.fixNamespaces" .) }}true{{ end }}
{{- range dig "clouds" dict .Values.config }}{{ if .namespaces }}true{{ end }}{{ end }}
{{- end }}

{{- /* Takes the values and the name of an opt-in fix. */}}
{{- define "auditor.hasFix" -}}
{{- $fix := (index . 0).fix }}
{{- if and (kindIs "slice" $fix) (has (index . 1) $fix) }}true{{ end }}
{{- end }}

{{- /* Takes the values and an API group. */}}
{{- define "auditor.optInRules" -}}
{{- $v := index . 0 }}
{{- if include "auditor.hasFix" (list $v "replace") }}
- apiGroups: [{{ index . 1 }}]
  resources: [machines]
  verbs: [delete]
{{- end }}
{{- if or $v.liftPauses (include "auditor.hasFix" (list $v "pause-health-check")) }}
- apiGroups: [{{ index . 1 }}]
  resources: [machinehealthchecks]
  verbs: [patch]
{{- end }}
{{- end }}

{{- /* The Secret with the certificate for the metrics. Empty: they are served without TLS. */}}
{{- define "auditor.tlsSecret" -}}
{{- $monitoring := .Values.monitoring }}
{{- if ne .Values.mode "daemon" }}
{{- else if and $monitoring.enabled $monitoring.platform }}machine-auditor-tls
{{- else if $monitoring.tlsSecret }}{{ $monitoring.tlsSecret }}
{{- end }}
{{- end }}

{{- define "auditor.hasMetrics" -}}
{{- if or (eq .Values.mode "daemon") .Values.pushGateway.url .Values.pushGateway.secret }}true{{ end }}
{{- end }}
