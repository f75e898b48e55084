apiVersion: v1
kind: Namespace
metadata: {name: machine-auditor}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: machine-auditor, namespace: machine-auditor}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: machine-auditor-read}
rules:
- apiGroups: ['']
  resources: [nodes, pods, persistentvolumes, events]
  verbs: [list]
- apiGroups: ['']
  resources: [namespaces]
  resourceNames: [machine-auditor, openshift-machine-api]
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
- apiGroups: [config.openshift.io]
  resources: [infrastructures, clusterversions]
  verbs: [get, list]
- apiGroups: [cluster.x-k8s.io]
  resources: [machines, clusters]
  verbs: [list]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: ['*']
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: machine-auditor-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: machine-auditor-read}
subjects:
- {kind: ServiceAccount, name: machine-auditor, namespace: machine-auditor}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: machine-auditor-read, namespace: openshift-machine-api}
rules:
- apiGroups: [machine.openshift.io]
  resources: [machines, machinehealthchecks]
  verbs: [get, list]
- apiGroups: [ipam.cluster.x-k8s.io]
  resources: [ipaddressclaims]
  verbs: [list]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [machine-api-controllers]
  verbs: [get]
- apiGroups: ['']
  resources: [secrets]
  resourceNames: [aws-cloud-credentials, azure-cloud-credentials, gcp-cloud-credentials,
    openstack-cloud-credentials, vsphere-cloud-credentials, nutanix-credentials, ovirt-credentials]
  verbs: [get]
- apiGroups: ['']
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: machine-auditor-read, namespace: openshift-machine-api}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machine-auditor-read}
subjects:
- {kind: ServiceAccount, name: machine-auditor, namespace: machine-auditor}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: machine-auditor-read, namespace: openshift-config}
rules:
- apiGroups: ['']
  resources: [configmaps]
  resourceNames: [cloud-provider-config]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: machine-auditor-read, namespace: openshift-config}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machine-auditor-read}
subjects:
- {kind: ServiceAccount, name: machine-auditor, namespace: machine-auditor}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: machine-auditor-read, namespace: openshift-config-managed}
rules:
- apiGroups: ['']
  resources: [configmaps]
  resourceNames: [kube-cloud-config]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: machine-auditor-read, namespace: openshift-config-managed}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machine-auditor-read}
subjects:
- {kind: ServiceAccount, name: machine-auditor, namespace: machine-auditor}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: machine-auditor-ledger, namespace: machine-auditor}
rules:
- apiGroups: ['']
  resources: [configmaps, events]
  verbs: [create]
- apiGroups: ['']
  resources: [configmaps]
  resourceNames: [machine-auditor-ledger]
  verbs: [get, update]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [machine-auditor]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: machine-auditor-ledger, namespace: machine-auditor}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machine-auditor-ledger}
subjects:
- {kind: ServiceAccount, name: machine-auditor, namespace: machine-auditor}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: machine-auditor, namespace: machine-auditor}
spec:
  schedule: '*/5 * * * *'
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 900
      template:
        spec:
          serviceAccountName: machine-auditor
          restartPolicy: Never
          containers:
          - name: auditor
            image: machine-auditor:0.1.0
            args: [audit, --remember, --output=json]
