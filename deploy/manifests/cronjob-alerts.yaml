# Rendered from deploy/chart. Edit that, then run: UPDATE_GOLDEN=1 tests/run deployment::chart
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: machine-auditor
  namespace: "machine-auditor"
  labels:
    app.kubernetes.io/name: machine-auditor
    openshift.io/prometheus-rule-evaluation-scope: leaf-prometheus
spec:
  # An auditor is told apart by three labels, any of which may be missing: cluster (an external label, where one
  # Prometheus sees many clusters), cluster_name (from a Pushgateway) and namespace (from the scrape).
  groups:
  - name: machine-auditor
    rules:
    # The findings, without the pod that reported them. While an auditor exports no report, as when its pod
    # restarts, the rule repeats its own last result, for up to 6 hours: nothing resolves unseen or fires anew.
    - record: machine_auditor:finding:info
      expr: |
        max by (cluster, cluster_name, namespace, check, cause, severity, kind, resource_namespace, name,
                machine_set, blocker, fix, fix_status, held_by, api, resource_cluster, reason, caused_by, workloads_down) (
          machine_auditor_stuck_info
          or (
            machine_auditor:finding:info
            unless on (cluster, cluster_name, namespace) machine_auditor_last_success_timestamp_seconds
            and on (cluster, cluster_name, namespace) last_over_time(machine_auditor_last_success_timestamp_seconds[6h])
          )
        )
    # The auditor has already aged each finding, so a page needs no `for`. A finding that another explains has `caused_by`, and only that root fires.
    - alert: MachineStuckDeleting
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="stuck-deleting", severity="critical", caused_by=""})
      labels: {severity: critical}
      annotations:
        summary: A Machine is stuck deleting and needs a person.
        runbook: machine-auditor explain MachineStuckDeleting
        # The cause is looked up, not carried as a label, so that a new cause does not make a new alert.
        # A name goes into the command only if a shell could read nothing more into it.
        description: &finding |-
          {{- $object := printf "cluster=%q, cluster_name=%q, namespace=%q, check=%q, resource_namespace=%q, name=%q"
            $labels.cluster $labels.cluster_name $labels.namespace $labels.check $labels.resource_namespace $labels.name }}
          {{- $labels.kind }} {{ with $labels.resource_namespace }}{{ . }}/{{ end }}{{ $labels.name }} is {{ $labels.check }}
          {{- with printf "machine_auditor_stuck_duration_seconds{%s}" $object | query }} for {{ first . | value | humanizeDuration }}{{ end }}.
          {{- with printf "machine_auditor:finding:info{%s}" $object | query }}{{ $it := (first .).Labels }} Cause: {{ $it.cause }}.
          {{- with $it.workloads_down }} No ready pod: {{ . }}.{{ end }}
          {{- with $it.reason }} Reason: {{ . }}.{{ end }}
          {{- with $it.blocker }} Blocker: {{ . }}.{{ end }}
          {{- with $it.fix }} Fix: {{ . }}, {{ $it.fix_status }}{{ with $it.held_by }} by {{ . }}{{ end }}.{{ end }}
          {{- with $it.machine_set }} MachineSet: {{ . }}.{{ end }}
          {{- with $it.api }} API: {{ . }}.{{ end }}
          {{- with $it.resource_cluster }} Cluster: {{ . }}.{{ end }}
          {{- end }} Run: machine-auditor
          {{- if not (match "^[A-Za-z0-9][A-Za-z0-9._/:-]*$" $labels.name) }} audit
          {{- else }} explain {{ $labels.name }}{{ end }}
    - alert: MachineControlPlaneLost
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check=~"failed|falsely-failed|instance-lost|instance-down|node-missing|node-not-ready|stuck-provisioning|machine-degraded", severity="critical", caused_by="", workloads_down=""})
      labels: {severity: critical}
      annotations:
        summary: A control-plane host has failed or is down.
        runbook: machine-auditor explain MachineControlPlaneLost
        description: *finding
    - alert: MachineOutage
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="outage", caused_by=""})
      labels: {severity: critical}
      annotations:
        summary: Most hosts of a zone, a MachineSet or a hypervisor are down.
        runbook: machine-auditor explain MachineOutage
        description: *finding
    - alert: MachineWorkloadDown
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check!~"outage|stuck-deleting", workloads_down!="", caused_by=""})
      labels: {severity: critical}
      annotations:
        summary: A host is down, and a workload has no ready pod left.
        runbook: machine-auditor explain MachineWorkloadDown
        description: *finding
    - alert: MachineCommonCause
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check=~"controller-down|cloud-unreadable", severity="critical", caused_by=""})
      labels: {severity: critical}
      annotations:
        summary: A dead controller or rejected credentials are behind a critical fault.
        runbook: machine-auditor explain MachineCommonCause
        description: *finding
    # An upgrade's drain is `info` for its first hour, and fires nothing. The wait gives the fixes their turn.
    - alert: MachineDeletionSlow
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="stuck-deleting", severity="warning", caused_by=""})
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: A Machine's deletion is taking too long.
        runbook: machine-auditor explain MachineDeletionSlow
        description: *finding
    # At once, since a MachineHealthCheck may be about to destroy a healthy host.
    - alert: MachineFalselyFailed
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="falsely-failed", severity="warning", caused_by=""})
      labels: {severity: warning}
      annotations:
        summary: A Machine is Failed although its Node is Ready.
        runbook: machine-auditor explain MachineFalselyFailed
        description: *finding
    - alert: MachineFailed
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="failed", severity="warning", caused_by=""})
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: A Machine has failed, and nothing has replaced it.
        runbook: machine-auditor explain MachineFailed
        description: *finding
    - alert: MachineInstanceLost
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="instance-lost", severity="warning", caused_by=""})
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: A Machine's VM no longer exists.
        runbook: machine-auditor explain MachineInstanceLost
        description: *finding
    - alert: MachineStuckProvisioning
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="stuck-provisioning", severity!="critical", caused_by=""})
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: A Machine is stuck provisioning.
        runbook: machine-auditor explain MachineStuckProvisioning
        description: *finding
    - alert: MachineNodeMissing
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="node-missing", severity!="critical", caused_by=""})
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: A Machine has no Node.
        runbook: machine-auditor explain MachineNodeMissing
        description: *finding
    - alert: MachineInstanceDown
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="instance-down", severity!="critical", caused_by=""})
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: A Running Machine's VM is stopped or in error.
        runbook: machine-auditor explain MachineInstanceDown
        description: *finding
    - alert: MachineNodeNotReady
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="node-not-ready", severity="warning", caused_by=""})
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: A host's Node is not Ready.
        runbook: machine-auditor explain MachineNodeNotReady
        description: *finding
    - alert: MachineSetShort
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="machineset-short", severity="warning", caused_by=""})
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: A MachineSet has fewer Machines than it wants.
        runbook: machine-auditor explain MachineSetShort
        description: *finding
    - alert: MachineRemediationStopped
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="remediation-stopped", severity="warning", caused_by=""})
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: A MachineHealthCheck has stopped replacing Machines.
        runbook: machine-auditor explain MachineRemediationStopped
        description: *finding
    - alert: MachineRemediationLoop
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="remediation-loop", severity="warning", caused_by=""})
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: A MachineHealthCheck replaces Machines that never become healthy.
        runbook: machine-auditor explain MachineRemediationLoop
        description: *finding
    - alert: MachineDrainStuck
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="drain-stuck", severity="warning", caused_by=""})
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: An update cannot drain a Node.
        runbook: machine-auditor explain MachineDrainStuck
        description: *finding
    - alert: MachineCsrPending
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="csr-pending", severity="warning", caused_by=""})
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: A Node's serving certificate is not approved.
        runbook: machine-auditor explain MachineCsrPending
        description: *finding
    - alert: MachineHostUnhealthy
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="host-unhealthy", caused_by=""})
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: A bare-metal host is in error, or its deletion is stuck.
        runbook: machine-auditor explain MachineHostUnhealthy
        description: *finding
    - alert: MachineOrphanHost
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="orphan-host", caused_by=""})
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: A bare-metal host is claimed for a Machine that is gone.
        runbook: machine-auditor explain MachineOrphanHost
        description: *finding
    - alert: MachineOrphanInfraMachine
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="orphan-infra-machine", caused_by=""})
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: A Cluster API infrastructure machine has lost its Machine.
        runbook: machine-auditor explain MachineOrphanInfraMachine
        description: *finding
    - alert: MachineClusterUnreachable
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="cluster-stuck", severity="critical", caused_by=""})
      labels: {severity: critical}
      annotations:
        summary: A workload cluster's API server cannot be reached.
        runbook: machine-auditor explain MachineClusterUnreachable
        description: *finding
    - alert: MachineClusterStuck
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="cluster-stuck", severity="warning", caused_by=""})
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: A Cluster is stuck being created or deleted.
        runbook: machine-auditor explain MachineClusterStuck
        description: *finding
    - alert: MachineControlPlaneStuck
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="control-plane-stuck", severity="warning", caused_by=""})
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: A control plane is short, has failed, or has stopped rolling out.
        runbook: machine-auditor explain MachineControlPlaneStuck
        description: *finding
    - alert: MachinePoolStuck
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="pool-stuck", severity="warning", caused_by=""})
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: A pool of workers is short, has failed, or has stopped rolling out.
        runbook: machine-auditor explain MachinePoolStuck
        description: *finding
    - alert: MachineDegraded
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="machine-degraded", severity="warning", caused_by=""})
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: A Running Machine has a lasting bad condition.
        runbook: machine-auditor explain MachineDegraded
        description: *finding
    - alert: MachineStateStale
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="state-stale", caused_by=""})
      for: 30m
      labels: {severity: info}
      annotations:
        summary: A Machine records an instance state that is no longer true.
        runbook: machine-auditor explain MachineStateStale
        description: *finding
    - alert: MachineOrphanNode
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="orphan-node", caused_by=""})
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: A Node has no Machine.
        runbook: machine-auditor explain MachineOrphanNode
        description: *finding
    - alert: MachineOrphanInstance
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="orphan-instance", caused_by=""})
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: A VM of this cluster has no Machine and no Node.
        runbook: machine-auditor explain MachineOrphanInstance
        description: *finding
    - alert: MachineLeakedResource
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="leaked-resource", caused_by=""})
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: A port, NIC or disk has outlived its Machine.
        runbook: machine-auditor explain MachineLeakedResource
        description: *finding
    - alert: MachineControllerDown
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="controller-down", severity!="critical", caused_by=""})
      labels: {severity: warning}
      annotations:
        summary: A controller that Machines depend on does not work.
        runbook: machine-auditor explain MachineControllerDown
        description: *finding
    - alert: MachineAuditorCloudUnreadable
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{check="cloud-unreadable", severity!="critical", caused_by=""})
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: The auditor cannot trust what a cloud tells it.
        runbook: machine-auditor explain MachineAuditorCloudUnreadable
        description: *finding
    - alert: MachineAuditorFixFailed
      expr: |
        max by (cluster, cluster_name, namespace, check, kind, resource_namespace, name)
          (machine_auditor:finding:info{fix_status="failed"})
      labels: {severity: warning}
      annotations:
        summary: A fix was tried and failed.
        runbook: machine-auditor explain MachineAuditorFixFailed
        description: *finding
    # In the rest, a range bridges a restart.
    - alert: MachineAuditorSourceUnreadable
      expr: |
        max by (cluster, cluster_name, namespace, source)
          (max_over_time(machine_auditor_source_up{source!~"cloud/.*"}[10m])
           or max_over_time(machine_auditor_source_up{source=~"cloud/.*/(resources|power-states|marks)"}[10m])) == 0
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: The auditor cannot read something that it needs.
        runbook: machine-auditor explain MachineAuditorSourceUnreadable
        description: 'The auditor cannot wholly read {{ $labels.source }}. Checks and fixes that need it do not run. Run: machine-auditor explain MachineAuditorSourceUnreadable'
    - alert: MachineAuditorCleanupFailed
      expr: max by (cluster, cluster_name, namespace, action) (max_over_time(machine_auditor_failed_cleanups[10m])) > 0
      for: 20m
      labels: {severity: warning}
      annotations:
        summary: The auditor cannot finish or undo an earlier fix.
        runbook: machine-auditor explain MachineAuditorCleanupFailed
        description: 'The cleanup after {{ $labels.action }} keeps failing. Run: machine-auditor explain MachineAuditorCleanupFailed'
    - alert: MachineAuditorFindingsDropped
      expr: max by (cluster, cluster_name, namespace) (max_over_time(machine_auditor_stuck_series_dropped[10m])) > 0
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: There are more findings than the alerts can show.
        runbook: machine-auditor explain MachineAuditorFindingsDropped
        description: '{{ $value }} findings have no series, and so no alert. The report has them all. Run: machine-auditor explain MachineAuditorFindingsDropped'
    # Two missed passes, and the longest that a third can take.
    - alert: MachineAuditorStale
      expr: |
        time() - max by (cluster, cluster_name, namespace) (max_over_time(machine_auditor_last_success_timestamp_seconds[20m]))
        > 2 * max by (cluster, cluster_name, namespace) (max_over_time(machine_auditor_schedule_interval_seconds[20m])) + 900
      labels: {severity: warning}
      annotations:
        summary: The auditor has stopped completing passes.
        runbook: machine-auditor explain MachineAuditorStale
        description: 'No pass has completed for {{ $value | humanizeDuration }}. The other alerts show the cluster as it was then. Run: machine-auditor explain MachineAuditorStale'
    # One that was seen in the last day and has no report now, or else none at all.
    - alert: MachineAuditorAbsent
      expr: |
        max by (cluster, cluster_name, namespace)
          (max_over_time(machine_auditor_schedule_interval_seconds{cluster_name!="unknown"}[1d]))
        unless on (cluster, cluster_name, namespace) machine_auditor_last_success_timestamp_seconds
        or on () absent(machine_auditor_last_success_timestamp_seconds)
      for: 20m
      labels: {severity: warning}
      annotations:
        summary: The auditor is gone, or has never completed a pass.
        runbook: machine-auditor explain MachineAuditorAbsent
        description: 'Prometheus has no report from the auditor, so a stuck Machine would page nobody. Run: machine-auditor explain MachineAuditorAbsent'
