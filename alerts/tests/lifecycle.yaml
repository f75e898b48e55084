# Pages through restarts and upgrades, and the alerts about the auditor itself.
rule_files: [../rules.yaml]
evaluation_interval: 1m
tests:
- name: a page says all that is known
  interval: 1m
  input_series:
  - series: machine_auditor_last_success_timestamp_seconds
    values: 0+60x10
  - series: machine_auditor_stuck_info{check="stuck-deleting", kind="Machine", resource_namespace="fleet", name="w-1", severity="critical", cause="drain-blocked", blocker="budget shop/db", machine_set="workers", api="cluster-api", resource_cluster="edge"}
    values: 1x10
  - series: machine_auditor_stuck_duration_seconds{check="stuck-deleting", kind="Machine", resource_namespace="fleet", name="w-1", severity="critical", cause="drain-blocked"}
    values: 14400x10
  alert_rule_test:
  - alertname: MachineStuckDeleting
    eval_time: 0m
    exp_alerts:
    - exp_labels: {severity: critical, check: stuck-deleting, kind: Machine, resource_namespace: fleet, name: w-1}
      exp_annotations:
        summary: A Machine is stuck deleting and needs a person.
        runbook: machine-auditor explain MachineStuckDeleting
        description: 'Machine fleet/w-1 is stuck-deleting for 4h 0m 0s. Cause: drain-blocked. Blocker: budget shop/db. MachineSet: workers. API: cluster-api. Cluster: edge. Run: machine-auditor explain w-1'
  - {alertname: MachineDeletionSlow, eval_time: 10m}

- name: an upgrade's drain is silent for an hour, and then no page
  interval: 1m
  input_series:
  - series: machine_auditor_last_success_timestamp_seconds
    values: 0+60x230
  - series: machine_auditor_stuck_info{check="stuck-deleting", kind="Machine", resource_namespace="fleet", name="w-1", severity="info", cause="drain-blocked"}
    values: 1x59 stale
  - series: machine_auditor_stuck_info{check="stuck-deleting", kind="Machine", resource_namespace="fleet", name="w-1", severity="warning", cause="drain-blocked"}
    values: _x60 1x170
  alert_rule_test:
  - {alertname: MachineDeletionSlow, eval_time: 59m}
  - {alertname: MachineStuckDeleting, eval_time: 59m}
  - {alertname: MachineStuckDeleting, eval_time: 230m}

- name: a restart and a new cause leave one unbroken alert, and bring back nothing that was healed
  interval: 1m
  input_series:
  - series: machine_auditor_last_success_timestamp_seconds{pod="old"}
    values: 0+60x9 stale
  - series: machine_auditor_last_success_timestamp_seconds{pod="new"}
    values: _x25 1500+60x15
  - series: machine_auditor_stuck_info{pod="old", check="stuck-deleting", kind="Machine", resource_namespace="fleet", name="w-1", severity="critical", cause="foreign-disk"}
    values: 1x9 stale
  - series: machine_auditor_stuck_info{pod="new", check="stuck-deleting", kind="Machine", resource_namespace="fleet", name="w-1", severity="critical", cause="node-missing"}
    values: _x25 1x9 stale
  - series: machine_auditor_stuck_info{pod="old", check="stuck-deleting", kind="Machine", resource_namespace="fleet", name="healed", severity="critical", cause="instance-gone"}
    values: 1x7 stale
  alert_rule_test:
  - alertname: MachineStuckDeleting
    eval_time: 24m
    exp_alerts:
    - exp_labels: {severity: critical, check: stuck-deleting, kind: Machine, resource_namespace: fleet, name: w-1}
      exp_annotations:
        summary: A Machine is stuck deleting and needs a person.
        runbook: machine-auditor explain MachineStuckDeleting
        description: 'Machine fleet/w-1 is stuck-deleting. Cause: foreign-disk. Run: machine-auditor explain w-1'
  - alertname: MachineStuckDeleting
    eval_time: 25m
    exp_alerts:
    - exp_labels: {severity: critical, check: stuck-deleting, kind: Machine, resource_namespace: fleet, name: w-1}
      exp_annotations:
        summary: A Machine is stuck deleting and needs a person.
        runbook: machine-auditor explain MachineStuckDeleting
        description: 'Machine fleet/w-1 is stuck-deleting. Cause: node-missing. Run: machine-auditor explain w-1'
  - {alertname: MachineStuckDeleting, eval_time: 35m}
  - {alertname: MachineAuditorAbsent, eval_time: 24m}
  promql_expr_test:
  - expr: sum(count_over_time(ALERTS{alertname="MachineStuckDeleting", name="w-1"}[1h]))
    eval_time: 40m
    exp_samples:
    - {labels: '{}', value: 35}

- name: one cluster of two goes silent, and its page is kept for six hours
  interval: 1m
  input_series:
  - series: machine_auditor_last_success_timestamp_seconds{cluster="a"}
    values: 0+60x380
  - series: machine_auditor_schedule_interval_seconds{cluster="a"}
    values: 300x380
  - series: machine_auditor_last_success_timestamp_seconds{cluster="b"}
    values: 0+60x9 stale
  - series: machine_auditor_schedule_interval_seconds{cluster="b"}
    values: 300x9 stale
  - series: machine_auditor_stuck_info{cluster="b", check="stuck-deleting", kind="Machine", resource_namespace="fleet", name="w-1", severity="critical", cause="paused"}
    values: 1x9 stale
  alert_rule_test:
  - {alertname: MachineAuditorAbsent, eval_time: 29m}
  - alertname: MachineAuditorAbsent
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, cluster: b}
      exp_annotations:
        summary: The auditor is gone, or has never completed a pass.
        runbook: machine-auditor explain MachineAuditorAbsent
        description: 'Prometheus has no report from the auditor, so a stuck Machine would page nobody. Run: machine-auditor explain MachineAuditorAbsent'
  - {alertname: MachineAuditorStale, eval_time: 29m}
  - {alertname: MachineAuditorStale, eval_time: 60m}
  - alertname: MachineStuckDeleting
    eval_time: 6h
    exp_alerts:
    - exp_labels: {severity: critical, cluster: b, check: stuck-deleting, kind: Machine, resource_namespace: fleet, name: w-1}
      exp_annotations:
        summary: A Machine is stuck deleting and needs a person.
        runbook: machine-auditor explain MachineStuckDeleting
        description: 'Machine fleet/w-1 is stuck-deleting. Cause: paused. Run: machine-auditor explain w-1'
  - {alertname: MachineStuckDeleting, eval_time: 6h15m}

- name: a CronJob whose every pass has failed
  interval: 1m
  input_series:
  - series: machine_auditor_schedule_interval_seconds{cluster_name="unknown"}
    values: 300x30
  alert_rule_test:
  - alertname: MachineAuditorAbsent
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: The auditor is gone, or has never completed a pass.
        runbook: machine-auditor explain MachineAuditorAbsent
        description: 'Prometheus has no report from the auditor, so a stuck Machine would page nobody. Run: machine-auditor explain MachineAuditorAbsent'

- name: staleness follows each schedule, and one failed push is forgotten
  interval: 1m
  input_series:
  - series: machine_auditor_last_success_timestamp_seconds{cluster_name="often"}
    values: 0x60
  - series: machine_auditor_schedule_interval_seconds{cluster_name="often"}
    values: 300x60
  - series: machine_auditor_last_success_timestamp_seconds{cluster_name="daily"}
    values: 0x60
  - series: machine_auditor_schedule_interval_seconds{cluster_name="daily"}
    values: 86400x60
  - series: machine_auditor_schedule_interval_seconds{cluster_name="unknown"}
    values: 300x4 stale
  alert_rule_test:
  - {alertname: MachineAuditorStale, eval_time: 25m}
  - alertname: MachineAuditorStale
    eval_time: 26m
    exp_alerts:
    - exp_labels: {severity: warning, cluster_name: often}
      exp_annotations:
        summary: The auditor has stopped completing passes.
        runbook: machine-auditor explain MachineAuditorStale
        description: 'No pass has completed for 26m 0s. The other alerts show the cluster as it was then. Run: machine-auditor explain MachineAuditorStale'
  - {alertname: MachineAuditorAbsent, eval_time: 60m}

- name: a fix fails
  interval: 1m
  input_series:
  - series: machine_auditor_last_success_timestamp_seconds
    values: 0+60x20
  - series: machine_auditor_stuck_info{check="stuck-deleting", kind="Machine", resource_namespace="fleet", name="w-1", severity="warning", cause="node-missing", fix="delete-instance", fix_status="pending"}
    values: 1x9 stale
  - series: machine_auditor_stuck_info{check="stuck-deleting", kind="Machine", resource_namespace="fleet", name="w-1", severity="warning", cause="node-missing", fix="delete-instance", fix_status="failed"}
    values: _x10 1x10
  alert_rule_test:
  - {alertname: MachineAuditorFixFailed, eval_time: 9m}
  - alertname: MachineAuditorFixFailed
    eval_time: 10m
    exp_alerts:
    - exp_labels: {severity: warning, check: stuck-deleting, kind: Machine, resource_namespace: fleet, name: w-1}
      exp_annotations:
        summary: A fix was tried and failed.
        runbook: machine-auditor explain MachineAuditorFixFailed
        description: 'Machine fleet/w-1 is stuck-deleting. Cause: node-missing. Fix: delete-instance, failed. Run: machine-auditor explain w-1'

- name: a cleanup keeps failing, and another fails once
  interval: 1m
  input_series:
  - series: machine_auditor_failed_cleanups{action="mark-out-of-service"}
    values: 1x30
  - series: machine_auditor_failed_cleanups{action="delete-instance"}
    values: 1x5 0x24
  alert_rule_test:
  - {alertname: MachineAuditorCleanupFailed, eval_time: 19m}
  - alertname: MachineAuditorCleanupFailed
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, action: mark-out-of-service}
      exp_annotations:
        summary: The auditor cannot finish or undo an earlier fix.
        runbook: machine-auditor explain MachineAuditorCleanupFailed
        description: 'The cleanup after mark-out-of-service keeps failing. Run: machine-auditor explain MachineAuditorCleanupFailed'

- name: what the auditor cannot read or show; a cloud has an alert of its own
  interval: 1m
  input_series:
  - series: machine_auditor_source_up{source="ledger"}
    values: 0x40
  - series: machine_auditor_source_up{source="pods"}
    values: 0x10 1x29
  - series: machine_auditor_source_up{source="cloud/aws"}
    values: 0x40
  - series: machine_auditor_source_up{source="cloud/azure/power-states"}
    values: 0x40
  - series: machine_auditor_stuck_series_dropped
    values: 0x4 53x35
  alert_rule_test:
  - {alertname: MachineAuditorSourceUnreadable, eval_time: 29m}
  - alertname: MachineAuditorSourceUnreadable
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, source: ledger}
      exp_annotations:
        summary: The auditor cannot read something that it needs.
        runbook: machine-auditor explain MachineAuditorSourceUnreadable
        description: 'The auditor cannot wholly read ledger. Checks and fixes that need it do not run. Run: machine-auditor explain MachineAuditorSourceUnreadable'
    - exp_labels: {severity: warning, source: cloud/azure/power-states}
      exp_annotations:
        summary: The auditor cannot read something that it needs.
        runbook: machine-auditor explain MachineAuditorSourceUnreadable
        description: 'The auditor cannot wholly read cloud/azure/power-states. Checks and fixes that need it do not run. Run: machine-auditor explain MachineAuditorSourceUnreadable'
  - {alertname: MachineAuditorFindingsDropped, eval_time: 34m}
  - alertname: MachineAuditorFindingsDropped
    eval_time: 35m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: There are more findings than the alerts can show.
        runbook: machine-auditor explain MachineAuditorFindingsDropped
        description: '53 findings have no series, and so no alert. The report has them all. Run: machine-auditor explain MachineAuditorFindingsDropped'

- name: a name that a shell could misread stays out of the command
  interval: 1m
  input_series:
  - series: machine_auditor_last_success_timestamp_seconds
    values: 0+60x40
  - series: machine_auditor_stuck_info{check="orphan-instance", kind="Instance", name="vm; reboot", severity="warning", cause="no-machine"}
    values: 1x40
  alert_rule_test:
  - alertname: MachineOrphanInstance
    eval_time: 35m
    exp_alerts:
    - exp_labels: {severity: warning, check: orphan-instance, kind: Instance, name: vm; reboot}
      exp_annotations:
        summary: A VM of this cluster has no Machine and no Node.
        runbook: machine-auditor explain MachineOrphanInstance
        description: 'Instance vm; reboot is orphan-instance. Cause: no-machine. Run: machine-auditor audit'
