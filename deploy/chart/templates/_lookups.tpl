{{- /* What the chart reads in the cluster. `helm template` and Argo CD read nothing, so each has an answer for that too. */}}

{{- /* As JSON: the namespace and name of a Prometheus that looks beyond its own namespace, and the labels that it selects. */}}
{{- define "auditor.prometheus" -}}
{{- $found := dict }}
{{- if and .Values.monitoring.enabled (not .Values.openshift) (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/Prometheus") }}
{{- range (lookup "monitoring.coreos.com/v1" "Prometheus" "" "").items }}
{{- if and (hasKey .spec "serviceMonitorNamespaceSelector") (or (empty $found) (eq .metadata.namespace "monitoring")) }}
{{- $labels := merge (dict) (dig "serviceMonitorSelector" "matchLabels" dict .spec) (dig "ruleSelector" "matchLabels" dict .spec) }}
{{- $found = dict "namespace" .metadata.namespace "name" .metadata.name "labels" $labels }}
{{- end }}
{{- end }}
{{- end }}
{{- toJson $found }}
{{- end }}

{{- /* As JSON: the labels of the objects that a Prometheus must select. */}}
{{- define "auditor.monitoringLabels" -}}
{{- $found := (include "auditor.prometheus" . | fromJson).labels }}
{{- omit (.Values.monitoring.labels | default $found | default dict) "app.kubernetes.io/name" | toJson }}
{{- end }}

{{- /* Takes a namespace's name. No Role can be made in one that is missing or is being deleted. */}}
{{- define "auditor.isMissing" -}}
{{- if and . (ne . "*") (ne . "machine-auditor") (lookup "v1" "Namespace" "" "default") }}
{{- if ne (lookup "v1" "Namespace" "" . | dig "status" "phase" "") "Active" }}true{{ end }}
{{- end }}
{{- end }}

{{- define "auditor.pushAs" -}}
{{- $gateway := .Values.pushGateway }}
{{- if not (or $gateway.url $gateway.secret) }}
{{- else if $gateway.clusterName }}{{ $gateway.clusterName }}
{{- else if .Capabilities.APIVersions.Has "config.openshift.io/v1/Infrastructure" }}
{{- lookup "config.openshift.io/v1" "Infrastructure" "" "cluster" | dig "status" "infrastructureName" "" }}
{{- end }}
{{- end }}

{{- /* On GCP the operator names a role after the request, and never takes a permission out of it. */}}
{{- define "auditor.requestName" -}}
{{ .Values.fix | empty | ternary "machine-auditor-read" "machine-auditor-fix" }}
{{- end }}

{{- /* The operator deletes a request's Secret with the request, so the two requests never name the same one. */}}
{{- define "auditor.credentialsSecret" -}}
{{- $secret := .Values.credentials.secret }}
{{- if .Values.credentials.request }}
{{- $inUse := dict }}
{{- if .Capabilities.APIVersions.Has "cloudcredential.openshift.io/v1/CredentialsRequest" }}
{{- range list "machine-auditor-read" "machine-auditor-fix" }}
{{- $request := lookup "cloudcredential.openshift.io/v1" "CredentialsRequest" "openshift-cloud-credential-operator" . }}
{{- $_ := set $inUse . (dig "spec" "secretRef" "name" "" $request) }}
{{- end }}
{{- end }}
{{- $own := get $inUse (include "auditor.requestName" .) }}
{{- if has $own (list $secret (print $secret "-read")) }}
{{- $secret = $own }}
{{- else if .Values.fix }}
{{- $secret = print $secret "-fix" }}
{{- else if eq (get $inUse "machine-auditor-fix") $secret }}
{{- $secret = print $secret "-read" }}
{{- end }}
{{- end }}
{{- $secret }}
{{- end }}
