# An example: put its routes before your own, since the first that matches wins, and put in your own receivers.
route:
  receiver: nobody
  routes:
  - matchers:
    # By name, since OpenShift has alerts of its own that begin with Machine.
    - &ours 'alertname =~ "Machine(Auditor.+|StuckDeleting|ControlPlaneLost|Outage|WorkloadDown|CommonCause|DeletionSlow|FalselyFailed|Failed|InstanceLost|StuckProvisioning|NodeMissing|InstanceDown|NodeNotReady|SetShort|RemediationStopped|RemediationLoop|DrainStuck|CsrPending|HostUnhealthy|OrphanHost|OrphanInfraMachine|ClusterUnreachable|ClusterStuck|ControlPlaneStuck|PoolStuck|Degraded|StateStale|OrphanNode|OrphanInstance|LeakedResource|ControllerDown)"'
    - 'severity = "critical"'
    receiver: pager
    # One fault behind many Machines is one page.
    group_by: [alertname, cluster, cluster_name]
    group_wait: 30s
    group_interval: 5m
    repeat_interval: 4h
  - matchers: [*ours, 'severity = "warning"']
    receiver: tickets
    group_by: [alertname, cluster, cluster_name]
    group_wait: 5m
    group_interval: 30m
    repeat_interval: 24h

receivers:
- name: nobody
- name: pager
  webhook_configs:
  - {url: 'http://pager.example/hook', send_resolved: true}
- name: tickets
  webhook_configs:
  - {url: 'http://tickets.example/hook', send_resolved: true}
