# The checks of what hosts hang from. Each finding lasts from minute 5 to minute 45.
rule_files: [../rules.yaml]
evaluation_interval: 1m
tests:
- interval: 1m
  input_series:
  - series: machine_auditor_last_success_timestamp_seconds
    values: 0+60x60
  - series: machine_auditor_stuck_info{check="cluster-stuck", cause="unreachable", severity="critical", kind="Cluster", name="edge"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="cluster-stuck", cause="deleting", severity="warning", kind="Cluster", name="old"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="control-plane-stuck", cause="rollout", severity="warning", kind="ControlPlane", name="edge-cp"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="pool-stuck", cause="short", severity="warning", kind="MachinePool", name="edge-mp"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="machine-degraded", cause="condition", severity="warning", kind="Machine", name="w-11"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="pool-stuck", cause="rollout", severity="info", kind="MachineDeployment", name="paused"}
    values: _x5 1x40 stale
  alert_rule_test:
  - {alertname: MachineClusterUnreachable, eval_time: 4m}
  - alertname: MachineClusterUnreachable
    eval_time: 5m
    exp_alerts:
    - exp_labels: {severity: critical, check: cluster-stuck, kind: Cluster, name: edge}
      exp_annotations:
        summary: A workload cluster's API server cannot be reached.
        runbook: machine-auditor explain MachineClusterUnreachable
        description: 'Cluster edge is cluster-stuck. Cause: unreachable. Run: machine-auditor explain edge'
  - {alertname: MachineClusterUnreachable, eval_time: 46m}

  - {alertname: MachineClusterStuck, eval_time: 14m}
  - alertname: MachineClusterStuck
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, check: cluster-stuck, kind: Cluster, name: old}
      exp_annotations:
        summary: A Cluster is stuck being created or deleted.
        runbook: machine-auditor explain MachineClusterStuck
        description: 'Cluster old is cluster-stuck. Cause: deleting. Run: machine-auditor explain old'
  - {alertname: MachineClusterStuck, eval_time: 46m}

  - {alertname: MachineControlPlaneStuck, eval_time: 14m}
  - alertname: MachineControlPlaneStuck
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, check: control-plane-stuck, kind: ControlPlane, name: edge-cp}
      exp_annotations:
        summary: A control plane is short, has failed, or has stopped rolling out.
        runbook: machine-auditor explain MachineControlPlaneStuck
        description: 'ControlPlane edge-cp is control-plane-stuck. Cause: rollout. Run: machine-auditor explain edge-cp'
  - {alertname: MachineControlPlaneStuck, eval_time: 46m}

  - {alertname: MachinePoolStuck, eval_time: 14m}
  - alertname: MachinePoolStuck
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, check: pool-stuck, kind: MachinePool, name: edge-mp}
      exp_annotations:
        summary: A pool of workers is short, has failed, or has stopped rolling out.
        runbook: machine-auditor explain MachinePoolStuck
        description: 'MachinePool edge-mp is pool-stuck. Cause: short. Run: machine-auditor explain edge-mp'
  - {alertname: MachinePoolStuck, eval_time: 46m}

  - {alertname: MachineDegraded, eval_time: 19m}
  - alertname: MachineDegraded
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, check: machine-degraded, kind: Machine, name: w-11}
      exp_annotations:
        summary: A Running Machine has a lasting bad condition.
        runbook: machine-auditor explain MachineDegraded
        description: 'Machine w-11 is machine-degraded. Cause: condition. Run: machine-auditor explain w-11'
  - {alertname: MachineDegraded, eval_time: 46m}
