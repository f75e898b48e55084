{{- if include "auditor.managesClusters" . }}
{{ include "auditor.role" (list "machine-auditor-cluster-api" "") }}
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [cluster-api, capi-provider]
  verbs: [get]
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: [awsmanagedcontrolplanes]
  verbs: [list]
- apiGroups: [ipam.cluster.x-k8s.io]
  resources: [ipaddressclaims]
  verbs: [list]
- apiGroups: [kubevirt.io]
  resources: [virtualmachines, virtualmachineinstances]
  verbs: [list]
{{- /* Each Cluster names its own Secrets, so no list of names could be kept. */}}
{{- range dig "clusterApi" "secretNamespaces" list .Values.AsMap }}
{{- if not (include "auditor.isMissing" .) }}
{{ include "auditor.role" (list "machine-auditor-cluster-secrets" (ternary "" . (eq . "*"))) }}
- apiGroups: ['']
  resources: [secrets, configmaps]
  verbs: [get]
{{- end }}
{{- end }}
{{- /* The same holds for each Cluster's ledger and Lease. */}}
{{ include "auditor.role" (list "machine-auditor-cluster-ledgers" "machine-auditor") }}
- apiGroups: ['']
  resources: [configmaps]
  verbs: [get, update, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, update, delete]
{{- end }}

{{- $fixed := include "auditor.fixNamespaces" . }}
{{- $outlives := dig "clusterApi" "outliveNamespaces" false .Values.AsMap }}
{{- if and .Values.fix $fixed }}
{{- /* A role has no patterns, so one pattern takes a role for every namespace. The auditor still keeps to the config. */}}
{{- range ternary (list "") (splitList " " $fixed | uniq) (or (contains "*" $fixed) $outlives) }}
{{- if not (include "auditor.isMissing" .) }}
{{ include "auditor.role" (list "machine-auditor-cluster-fix" .) }}
- apiGroups: [cluster.x-k8s.io]
  resources: [machines]
  verbs: [patch]
{{- include "auditor.optInRules" (list $.Values "cluster.x-k8s.io") }}
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources:
  - awsmachines
  - azuremachines
  - gcpmachines
  - openstackmachines
  - openstackservers
  - vspheremachines
  - vspherevms
  - nutanixmachines
  - kubevirtmachines
  {{- if dig "bareMetal" "fix" false $.Values.config }}
  - metal3machines
  {{- end }}
  verbs: [patch, delete]
- apiGroups: [ipam.cluster.x-k8s.io]
  resources: [ipaddressclaims]
  verbs: [patch]
- apiGroups: [kubevirt.io]
  resources: [virtualmachines]
  verbs: [delete]
{{- end }}
{{- end }}
{{- end }}
