# Rendered from deploy/chart. Edit that, then run: UPDATE_GOLDEN=1 tests/run deployment::chart
---
apiVersion: v1
kind: Namespace
metadata:
  name: machine-auditor
  labels:
    app.kubernetes.io/name: machine-auditor
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: machine-auditor
  namespace: "machine-auditor"
  labels:
    app.kubernetes.io/name: machine-auditor
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: machine-auditor
  policyTypes: [Ingress, Egress]
  egress:
  - {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: machine-auditor
  namespace: "machine-auditor"
  labels:
    app.kubernetes.io/name: machine-auditor
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: machine-auditor-config
  namespace: "machine-auditor"
  labels:
    app.kubernetes.io/name: machine-auditor
data:
  config.yaml: |
    findingEvents: true
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: machine-auditor-trusted-ca
  namespace: "machine-auditor"
  labels:
    app.kubernetes.io/name: machine-auditor
    config.openshift.io/inject-trusted-cabundle: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: machine-auditor-read
  labels:
    app.kubernetes.io/name: machine-auditor
rules:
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
- apiGroups: [bootstrap.cluster.x-k8s.io]
  resources: ['*']
  verbs: [list]
- apiGroups: [config.openshift.io]
  resources: [infrastructures, clusterversions]
  verbs: [get, list]
# A Machine in any namespace can own a VM.
- apiGroups: [machine.openshift.io]
  resources: [machines]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machine-auditor-read
  labels:
    app.kubernetes.io/name: machine-auditor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: machine-auditor-read}
subjects:
- {kind: ServiceAccount, name: machine-auditor, namespace: machine-auditor}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machine-auditor-read
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: machine-auditor
rules:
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
- apiGroups: ['']
  resources: [secrets]
  resourceNames:
  - aws-cloud-credentials
  - azure-cloud-credentials
  - gcp-cloud-credentials
  - openstack-cloud-credentials
  - vsphere-cloud-credentials
  - nutanix-credentials
  - ovirt-credentials
  verbs: [get]
- apiGroups: ['']
  resources: [configmaps]
  resourceNames: [mao-trusted-ca]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machine-auditor-read
  namespace: "openshift-config"
  labels:
    app.kubernetes.io/name: machine-auditor
rules:
- apiGroups: ['']
  resources: [configmaps]
  resourceNames: [cloud-provider-config]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machine-auditor-read
  namespace: "openshift-config-managed"
  labels:
    app.kubernetes.io/name: machine-auditor
rules:
- apiGroups: ['']
  resources: [configmaps]
  resourceNames: [kube-cloud-config]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machine-auditor-ledger
  namespace: "machine-auditor"
  labels:
    app.kubernetes.io/name: machine-auditor
rules:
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machine-auditor-read
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: machine-auditor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machine-auditor-read}
subjects:
- {kind: ServiceAccount, name: machine-auditor, namespace: machine-auditor}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machine-auditor-read
  namespace: "openshift-config"
  labels:
    app.kubernetes.io/name: machine-auditor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machine-auditor-read}
subjects:
- {kind: ServiceAccount, name: machine-auditor, namespace: machine-auditor}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machine-auditor-read
  namespace: "openshift-config-managed"
  labels:
    app.kubernetes.io/name: machine-auditor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machine-auditor-read}
subjects:
- {kind: ServiceAccount, name: machine-auditor, namespace: machine-auditor}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machine-auditor-ledger
  namespace: "machine-auditor"
  labels:
    app.kubernetes.io/name: machine-auditor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machine-auditor-ledger}
subjects:
- {kind: ServiceAccount, name: machine-auditor, namespace: machine-auditor}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: machine-auditor
  namespace: "machine-auditor"
  labels:
    app.kubernetes.io/name: machine-auditor
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 300
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      # The last follow-up begins within 4 minutes, and a pass gives up its reads after 10.
      activeDeadlineSeconds: 900
      template:
        metadata:
          labels:
            app.kubernetes.io/name: machine-auditor
          annotations:
            checksum/config: 541d3c821fce5805c32a3b8dfcfc2af2a42bd79018de70675026ea4cbb5ee197
            openshift.io/required-scc: restricted-v2
        spec:
          serviceAccountName: machine-auditor
          restartPolicy: Never
          # A write that has begun is finished before the auditor stops.
          terminationGracePeriodSeconds: 60
          # The Service's variables would share the prefix of the auditor's own.
          enableServiceLinks: false
          # No user or group: restricted-v2 assigns them, and elsewhere the image's are used.
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
          - name: auditor
            image: "machine-auditor:0.2.0"
            imagePullPolicy: IfNotPresent
            args:
            - audit
            - --output=json
            - --log-format=json
            - --remember
            - "--schedule=*/5 * * * *"
            env:
            - {name: MACHINE_AUDITOR_CONFIG, value: /etc/machine-auditor/config/config.yaml}
            - {name: MACHINE_AUDITOR_FOLLOW_UP, value: 4m}
            - {name: SSL_CERT_FILE, value: /etc/machine-auditor/trust/ca-bundle.crt}
            resources:
              limits:
                memory: 256Mi
              requests:
                cpu: 10m
                memory: 64Mi
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - {name: config, mountPath: /etc/machine-auditor/config, readOnly: true}
            - {name: trust, mountPath: /etc/machine-auditor/trust, readOnly: true}
          volumes:
          - name: config
            configMap: {name: machine-auditor-config}
          - name: trust
            configMap:
              name: "machine-auditor-trusted-ca"
              # Naming the key keeps the pod waiting until the bundle is there.
              items:
              - {key: ca-bundle.crt, path: ca-bundle.crt}
