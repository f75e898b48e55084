# docs/install.md explains these. values.schema.json refuses any key that is not listed here.

# daemon: a Deployment that Prometheus scrapes. cronjob: one pod a pass, which pushes to pushGateway if there is one.
mode: daemon
# CronJob syntax, in UTC.
schedule: '*/5 * * * *'
# false: report only. true: the default fixes. Or a list, such as [default, delete-node].
fix: false
# With any fix on, let it lift a pause that a person's `fix` has left on a MachineHealthCheck.
liftPauses: false
# false: plain Kubernetes with Cluster API. Nothing of OpenShift's is then created or needed.
openshift: true
# Report only on this namespace. Empty: openshift-machine-api, and every namespace for Cluster API.
machineNamespace: ''
# Cluster API clusters whose Nodes are read through their kubeconfig Secrets, each as {namespace, name}.
workloadClusters: []
# For config.clusterApi, and for namespaces in config.clouds. docs/cluster-api.md says what each needs.
clusterApi:
  # The namespaces in which it may get any Secret: the Clusters' own, and their identities'. ['*'] is every namespace.
  secretNamespaces: []
  # A namespace's roles go first when it is deleted. true binds the fix role for the whole cluster, so that it can still
  # be healed then, and an admission policy keeps the writes to config.clusterApi.fix. That needs Kubernetes 1.30.
  outliveNamespaces: false
# Several daemons share the fixing of workload clusters, each of which has a Lease of its own. Each reads everything.
replicas: 1
# Let it list Cluster API's bootstrap configs, for why a host has no boot data and before a release. They can hold join tokens; only their status is used.
readBootstrapConfigs: true
# The API groups of Cluster API providers that have their own, such as [rke.cattle.io, rke-machine.cattle.io]. It may list every kind in them.
providerGroups: []
# The config file of docs/configuration.md.
config: {}
# More flags, such as [--selector=machine.openshift.io/cluster-api-machine-role=worker].
extraArgs: []

image:
  repository: machine-auditor
  # Empty: the chart's appVersion.
  tag: ''
  # sha256:...; it wins over the tag.
  digest: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

cloud:
  # false: no cloud and no Secret is read.
  enabled: true
  # The Secrets that Machines may name, in the Machines' namespace. No other can be read.
  secrets:
  - aws-cloud-credentials
  - azure-cloud-credentials
  - gcp-cloud-credentials
  - openstack-cloud-credentials
  - vsphere-cloud-credentials
  - nutanix-credentials
  - ovirt-credentials

# The auditor's own credentials, in place of cloud.secrets. STS and workload identity need them.
credentials:
  # aws, azure, gcp, openstack, vsphere, nutanix or ovirt.
  provider: ''
  # In the namespace machine-auditor, with the keys of the Machine API's Secret.
  secret: machine-auditor-cloud-credentials
  # Have the Cloud Credential Operator make that Secret. With fixes on, its name then ends in -fix.
  request: false
  # Added to the CredentialsRequest's providerSpec, such as {stsIAMRoleARN: ...}.
  providerSpec: {}
  # Mounts a projected token with this audience, which is "openshift" on OpenShift. Empty: no token.
  tokenAudience: ''

pushGateway:
  url: ''
  # For a URL with a password: a Secret in the namespace machine-auditor that holds it under the key url.
  secret: ''
  # The cluster's name at the gateway. Empty: OpenShift's infrastructure name, or what each run can read.
  clusterName: ''

monitoring:
  # A ServiceMonitor and a PrometheusRule. They need the Prometheus Operator's CRDs.
  enabled: true
  # true: OpenShift's platform Prometheus. false: user-workload monitoring, or your own Prometheus.
  platform: false
  # For a Prometheus that selects by label. Empty: on plain Kubernetes, what the Prometheus that is there selects.
  labels: {}
  # Receivers for critical alerts and for warnings, as in an AlertmanagerConfig: {pagerdutyConfigs: [...]}, say.
  pager: {}
  tickets: {}
  # Adds the critical alert MachineAuditorTest, which fires as long as this is true.
  testPage: false
  # Serves the metrics over TLS, and only to a reviewed token. It names a Secret with tls.crt, tls.key and ca.crt,
  # for machine-auditor.machine-auditor.svc. With platform, that is always so, and OpenShift makes the Secret.
  tlsSecret: ''
  # The whole URL at which you serve docs/runbooks.md. Each alert then links to its section.
  runbookUrl: ''

dashboards:
  # A ConfigMap for Grafana's sidecar.
  grafana: true
  # On OpenShift, one for the console, under Observe.
  console: true

# Lets whoever can reach the pod read the status page and /report.json. port-forward works without it.
openPage: false

networkPolicy:
  enabled: true
  # The namespaces that may reach the daemon. Empty: that of the Prometheus that is there, or else "monitoring".
  fromNamespaces: []
  # Egress rules. They must allow DNS, the API server, the cloud and the gateway. Empty: egress is not limited.
  egress: []

proxy:
  httpProxy: ''
  httpsProxy: ''
  noProxy: ''

trustedCA:
  # On OpenShift, trust the cluster's own bundle, which has the proxy's CA.
  inject: true
  # Or this ConfigMap's key ca-bundle.crt. Either is added to the image's roots.
  configMap: ''

# Listen on IPv6 too, where the kernel has it. An IPv6-only cluster needs this.
ipv6: true
resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 256Mi}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ''
