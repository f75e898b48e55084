# Only a root fires. Each root lasts from minute 5 to minute 45, and one follower outlasts its root.
rule_files: [../rules.yaml]
evaluation_interval: 1m
tests:
- interval: 1m
  input_series:
  - series: machine_auditor_last_success_timestamp_seconds
    values: 0+60x60
  - series: machine_auditor_stuck_info{check="outage", cause="hosts-down", severity="critical", kind="Zone", name="zone-a"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="instance-down", cause="stopped", severity="critical", kind="Machine", name="w-12", workloads_down="shop/db"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="controller-down", cause="unavailable", severity="critical", kind="Controller", name="capi"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="node-not-ready", cause="unverified", severity="critical", kind="Machine", name="master-0", caused_by="outage/zone-a"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="node-not-ready", cause="unverified", severity="critical", kind="Machine", name="master-0"}
    values: _x46 1x10
  alert_rule_test:
  - {alertname: MachineControllerDown, eval_time: 30m}
  - {alertname: MachineControlPlaneLost, eval_time: 30m}
  - alertname: MachineControlPlaneLost
    eval_time: 47m
    exp_alerts:
    - exp_labels: {severity: critical, check: node-not-ready, kind: Machine, name: master-0}
      exp_annotations:
        summary: A control-plane host has failed or is down.
        runbook: machine-auditor explain MachineControlPlaneLost
        description: 'Machine master-0 is node-not-ready. Cause: unverified. Run: machine-auditor explain master-0'

  - alertname: MachineOutage
    eval_time: 5m
    exp_alerts:
    - exp_labels: {severity: critical, check: outage, kind: Zone, name: zone-a}
      exp_annotations:
        summary: Most hosts of a zone, a MachineSet or a hypervisor are down.
        runbook: machine-auditor explain MachineOutage
        description: 'Zone zone-a is outage. Cause: hosts-down. Run: machine-auditor explain zone-a'
  - {alertname: MachineOutage, eval_time: 46m}

  - alertname: MachineWorkloadDown
    eval_time: 5m
    exp_alerts:
    - exp_labels: {severity: critical, check: instance-down, kind: Machine, name: w-12}
      exp_annotations:
        summary: A host is down, and a workload has no ready pod left.
        runbook: machine-auditor explain MachineWorkloadDown
        description: 'Machine w-12 is instance-down. Cause: stopped. No ready pod: shop/db. Run: machine-auditor explain w-12'
  - {alertname: MachineWorkloadDown, eval_time: 46m}

  - alertname: MachineCommonCause
    eval_time: 5m
    exp_alerts:
    - exp_labels: {severity: critical, check: controller-down, kind: Controller, name: capi}
      exp_annotations:
        summary: A dead controller or rejected credentials are behind a critical fault.
        runbook: machine-auditor explain MachineCommonCause
        description: 'Controller capi is controller-down. Cause: unavailable. Run: machine-auditor explain capi'
  - {alertname: MachineCommonCause, eval_time: 46m}
