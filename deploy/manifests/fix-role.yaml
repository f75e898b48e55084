# Rendered from deploy/chart. Edit that, then run: UPDATE_GOLDEN=1 tests/run deployment::chart
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: machine-auditor-fix
  labels:
    app.kubernetes.io/name: machine-auditor
rules:
- apiGroups: ['']
  resources: [nodes]
  verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machine-auditor-fix
  labels:
    app.kubernetes.io/name: machine-auditor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: machine-auditor-fix}
subjects:
- {kind: ServiceAccount, name: machine-auditor, namespace: machine-auditor}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machine-auditor-fix
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: machine-auditor
rules:
- apiGroups: [machine.openshift.io]
  resources: [machines, machines/status]
  verbs: [patch]
- apiGroups: [ipam.cluster.x-k8s.io]
  resources: [ipaddressclaims]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machine-auditor-fix
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: machine-auditor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machine-auditor-fix}
subjects:
- {kind: ServiceAccount, name: machine-auditor, namespace: machine-auditor}
