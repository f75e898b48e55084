{{- $v := .Values }}
{{- $machines := include "auditor.machineNamespace" . }}
{{ include "auditor.role" (list "machine-auditor-read" "") }}
- apiGroups: ['']
  resources: [nodes, pods, persistentvolumes, events]
  verbs: [list]
- apiGroups: ['']
  resources: [namespaces]
  verbs: [get]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
- apiGroups: [storage.k8s.io]
  resources: [volumeattachments]
  verbs: [list]
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests]
  verbs: [list]
- apiGroups: [cluster.x-k8s.io]
  resources: [machines, machinesets, machinehealthchecks, clusters, machinedeployments, machinepools]
  verbs: [list]
- apiGroups: [infrastructure.cluster.x-k8s.io, controlplane.cluster.x-k8s.io]
  resources: ['*']
  verbs: [list]
- apiGroups: [hypershift.openshift.io]
  resources: [hostedclusters, hostedcontrolplanes, nodepools]
  verbs: [list]
{{- with $v.providerGroups }}
- apiGroups: {{ toJson . }}
  resources: ['*']
  verbs: [list]
{{- end }}
# For Cluster API's controllers, which can be in any namespace.
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list]
- apiGroups: [metal3.io]
  resources: [baremetalhosts]
  verbs: [list]
- apiGroups: [agent-install.openshift.io]
  resources: [agents]
  verbs: [list]
# For doctor, which follows an alert to its receiver.
- apiGroups: [monitoring.coreos.com]
  resources: [prometheuses, alertmanagers]
  verbs: [list]
{{- if $v.readBootstrapConfigs }}
- apiGroups: [bootstrap.cluster.x-k8s.io]
  resources: ['*']
  verbs: [list]
{{- end }}
{{- if not $v.openshift }}
# The auditor asks for this everywhere, and must hear "not found" rather than "forbidden".
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [machine-api-controllers]
  verbs: [get]
{{- else }}
- apiGroups: [config.openshift.io]
  resources: [infrastructures, clusterversions]
  verbs: [get, list]
# A Machine in any namespace can own a VM.
- apiGroups: [machine.openshift.io]
  resources: [machines]
  verbs: [list]
{{ include "auditor.role" (list "machine-auditor-read" $machines) }}
- apiGroups: [machine.openshift.io]
  resources: [machines, machinesets, machinehealthchecks, controlplanemachinesets]
  verbs: [get, list]
- apiGroups: [ipam.cluster.x-k8s.io]
  resources: [ipaddressclaims]
  verbs: [list]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [machine-api-controllers]
  verbs: [get]
- apiGroups: ['']
  resources: [events]
  verbs: [create]
{{- /* An empty list of names would grant every Secret. */}}
{{- if and $v.cloud.enabled $v.cloud.secrets (not $v.credentials.provider) }}
- apiGroups: ['']
  resources: [secrets]
  resourceNames:
  {{- toYaml $v.cloud.secrets | nindent 2 }}
  verbs: [get]
{{- end }}
{{- if $v.cloud.enabled }}
- apiGroups: ['']
  resources: [configmaps]
  resourceNames: [mao-trusted-ca]
  verbs: [get]
{{- range $namespace, $name := dict "openshift-config" "cloud-provider-config" "openshift-config-managed" "kube-cloud-config" }}
{{ include "auditor.role" (list "machine-auditor-read" $namespace) }}
- apiGroups: ['']
  resources: [configmaps]
  resourceNames: [{{ $name }}]
  verbs: [get]
{{- end }}
{{- end }}
{{- end }}

{{- $kubeconfigs := dict }}
{{- range $v.workloadClusters }}
{{- if not (include "auditor.isMissing" .namespace) }}
{{- $_ := set $kubeconfigs .namespace (append (get $kubeconfigs .namespace | default list) (printf "%s-kubeconfig" .name)) }}
{{- end }}
{{- end }}
{{- range $namespace, $names := $kubeconfigs }}
{{ include "auditor.role" (list "machine-auditor-kubeconfigs" $namespace) }}
- apiGroups: ['']
  resources: [secrets]
  resourceNames:
  {{- toYaml $names | nindent 2 }}
  verbs: [get]
{{- end }}
{{ include "auditor.role" (list "machine-auditor-ledger" "machine-auditor") }}
- apiGroups: ['']
  resources: [configmaps, events]
  verbs: [create]
- apiGroups: ['']
  resources: [configmaps]
  resourceNames: [machine-auditor-ledger, machine-auditor-history]
  verbs: [get, update]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [machine-auditor]
  verbs: [get, update]
- apiGroups: [monitoring.coreos.com]
  resources: [servicemonitors, prometheusrules, alertmanagerconfigs]
  verbs: [list]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [list]
