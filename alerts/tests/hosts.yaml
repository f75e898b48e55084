# The checks of hosts and of their groups. Each finding lasts from minute 5 to minute 45.
rule_files: [../rules.yaml]
evaluation_interval: 1m
tests:
- interval: 1m
  input_series:
  - series: machine_auditor_last_success_timestamp_seconds
    values: 0+60x60
  - series: machine_auditor_stuck_info{check="node-not-ready", cause="instance-running", severity="warning", kind="Machine", name="w-9"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="machineset-short", cause="create-refused", severity="warning", kind="MachineSet", name="workers", reason="quota"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="remediation-stopped", cause="too-many-unhealthy", severity="warning", kind="MachineHealthCheck", name="health"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="remediation-loop", cause="never-ready", severity="warning", kind="MachineSet", name="infra"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="drain-stuck", cause="drain-blocked", severity="warning", kind="Node", name="node-2"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="csr-pending", cause="serving", severity="warning", kind="Machine", name="w-10"}
    values: _x5 1x40 stale
  alert_rule_test:
  - {alertname: MachineNodeNotReady, eval_time: 14m}
  - alertname: MachineNodeNotReady
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, check: node-not-ready, kind: Machine, name: w-9}
      exp_annotations:
        summary: A host's Node is not Ready.
        runbook: machine-auditor explain MachineNodeNotReady
        description: 'Machine w-9 is node-not-ready. Cause: instance-running. Run: machine-auditor explain w-9'
  - {alertname: MachineNodeNotReady, eval_time: 46m}

  - {alertname: MachineSetShort, eval_time: 14m}
  - alertname: MachineSetShort
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, check: machineset-short, kind: MachineSet, name: workers}
      exp_annotations:
        summary: A MachineSet has fewer Machines than it wants.
        runbook: machine-auditor explain MachineSetShort
        description: 'MachineSet workers is machineset-short. Cause: create-refused. Reason: quota. Run: machine-auditor explain workers'
  - {alertname: MachineSetShort, eval_time: 46m}

  - {alertname: MachineRemediationStopped, eval_time: 14m}
  - alertname: MachineRemediationStopped
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, check: remediation-stopped, kind: MachineHealthCheck, name: health}
      exp_annotations:
        summary: A MachineHealthCheck has stopped replacing Machines.
        runbook: machine-auditor explain MachineRemediationStopped
        description: 'MachineHealthCheck health is remediation-stopped. Cause: too-many-unhealthy. Run: machine-auditor explain health'
  - {alertname: MachineRemediationStopped, eval_time: 46m}

  - {alertname: MachineRemediationLoop, eval_time: 14m}
  - alertname: MachineRemediationLoop
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, check: remediation-loop, kind: MachineSet, name: infra}
      exp_annotations:
        summary: A MachineHealthCheck replaces Machines that never become healthy.
        runbook: machine-auditor explain MachineRemediationLoop
        description: 'MachineSet infra is remediation-loop. Cause: never-ready. Run: machine-auditor explain infra'
  - {alertname: MachineRemediationLoop, eval_time: 46m}

  - {alertname: MachineDrainStuck, eval_time: 19m}
  - alertname: MachineDrainStuck
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, check: drain-stuck, kind: Node, name: node-2}
      exp_annotations:
        summary: An update cannot drain a Node.
        runbook: machine-auditor explain MachineDrainStuck
        description: 'Node node-2 is drain-stuck. Cause: drain-blocked. Run: machine-auditor explain node-2'
  - {alertname: MachineDrainStuck, eval_time: 46m}

  - {alertname: MachineCsrPending, eval_time: 19m}
  - alertname: MachineCsrPending
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, check: csr-pending, kind: Machine, name: w-10}
      exp_annotations:
        summary: A Node's serving certificate is not approved.
        runbook: machine-auditor explain MachineCsrPending
        description: 'Machine w-10 is csr-pending. Cause: serving. Run: machine-auditor explain w-10'
  - {alertname: MachineCsrPending, eval_time: 46m}

- name: a wait that is only `info` fires nothing, and a dead control-plane Node pages at once
  interval: 1m
  input_series:
  - series: machine_auditor_last_success_timestamp_seconds
    values: 0+60x60
  - series: machine_auditor_stuck_info{check="machineset-short", cause="create-refused", severity="info", kind="MachineSet", name="workers"}
    values: 1x60
  - series: machine_auditor_stuck_info{check="remediation-stopped", cause="too-many-unhealthy", severity="info", kind="MachineHealthCheck", name="health"}
    values: 1x60
  - series: machine_auditor_stuck_info{check="drain-stuck", cause="drain-blocked", severity="info", kind="Node", name="node-2"}
    values: 1x60
  - series: machine_auditor_stuck_info{check="csr-pending", cause="serving", severity="info", kind="Machine", name="w-10"}
    values: 1x60
  - series: machine_auditor_stuck_info{check="node-not-ready", cause="unverified", severity="critical", kind="Machine", name="master-1", reason="host-down"}
    values: 1x60
  - series: machine_auditor_stuck_info{check="machine-degraded", cause="condition", severity="critical", kind="Machine", name="master-2"}
    values: 1x60
  alert_rule_test:
  - {alertname: MachineNodeNotReady, eval_time: 50m}
  - {alertname: MachineSetShort, eval_time: 50m}
  - {alertname: MachineRemediationStopped, eval_time: 50m}
  - {alertname: MachineRemediationLoop, eval_time: 50m}
  - {alertname: MachineDrainStuck, eval_time: 50m}
  - {alertname: MachineCsrPending, eval_time: 50m}
  - alertname: MachineControlPlaneLost
    eval_time: 1m
    exp_alerts:
    - exp_labels: {severity: critical, check: node-not-ready, kind: Machine, name: master-1}
      exp_annotations:
        summary: A control-plane host has failed or is down.
        runbook: machine-auditor explain MachineControlPlaneLost
        description: 'Machine master-1 is node-not-ready. Cause: unverified. Reason: host-down. Run: machine-auditor explain master-1'
    - exp_labels: {severity: critical, check: machine-degraded, kind: Machine, name: master-2}
      exp_annotations:
        summary: A control-plane host has failed or is down.
        runbook: machine-auditor explain MachineControlPlaneLost
        description: 'Machine master-2 is machine-degraded. Cause: condition. Run: machine-auditor explain master-2'

- name: bare-metal hosts
  interval: 1m
  input_series:
  - series: machine_auditor_last_success_timestamp_seconds
    values: 0+60x60
  - series: machine_auditor_stuck_info{check="host-unhealthy", cause="bmc-unreachable", severity="warning", kind="Host", name="rack-1"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="orphan-host", cause="consumer-gone", severity="warning", kind="Host", name="rack-2"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="orphan-infra-machine", cause="instance-remains", severity="warning", kind="Resource", name="edge-1"}
    values: _x5 1x40 stale
  alert_rule_test:
  - {alertname: MachineHostUnhealthy, eval_time: 19m}
  - alertname: MachineHostUnhealthy
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, check: host-unhealthy, kind: Host, name: rack-1}
      exp_annotations:
        summary: A bare-metal host is in error, or its deletion is stuck.
        runbook: machine-auditor explain MachineHostUnhealthy
        description: 'Host rack-1 is host-unhealthy. Cause: bmc-unreachable. Run: machine-auditor explain rack-1'
  - {alertname: MachineHostUnhealthy, eval_time: 46m}
  - {alertname: MachineOrphanHost, eval_time: 19m}
  - alertname: MachineOrphanHost
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, check: orphan-host, kind: Host, name: rack-2}
      exp_annotations:
        summary: A bare-metal host is claimed for a Machine that is gone.
        runbook: machine-auditor explain MachineOrphanHost
        description: 'Host rack-2 is orphan-host. Cause: consumer-gone. Run: machine-auditor explain rack-2'
  - {alertname: MachineOrphanHost, eval_time: 46m}
  - {alertname: MachineOrphanInfraMachine, eval_time: 19m}
  - alertname: MachineOrphanInfraMachine
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, check: orphan-infra-machine, kind: Resource, name: edge-1}
      exp_annotations:
        summary: A Cluster API infrastructure machine has lost its Machine.
        runbook: machine-auditor explain MachineOrphanInfraMachine
        description: 'Resource edge-1 is orphan-infra-machine. Cause: instance-remains. Run: machine-auditor explain edge-1'
  - {alertname: MachineOrphanInfraMachine, eval_time: 46m}
