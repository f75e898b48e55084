# Each finding lasts from minute 5 to minute 45: its alert waits, fires and resolves. None has an age.
rule_files: [../rules.yaml]
evaluation_interval: 1m
tests:
- interval: 1m
  input_series:
  - series: machine_auditor_last_success_timestamp_seconds
    values: 0+60x60
  - series: machine_auditor_stuck_info{check="instance-lost", cause="instance-gone", severity="critical", kind="Machine", name="master-0"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="stuck-deleting", cause="drain-blocked", severity="warning", kind="Machine", name="w-1"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="falsely-failed", cause="instance-running", severity="warning", kind="Machine", name="w-2"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="failed", cause="never-created", severity="warning", kind="Machine", name="w-3"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="instance-lost", cause="instance-gone", severity="warning", kind="Machine", name="w-4"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="stuck-provisioning", cause="instance-error", severity="warning", kind="Machine", name="w-5"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="node-missing", cause="csr-pending", severity="warning", kind="Machine", name="w-6"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="instance-down", cause="stopped", severity="warning", kind="Machine", name="w-7"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="state-stale", cause="state-changed", severity="warning", kind="Machine", name="w-8"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="orphan-node", cause="instance-gone", severity="warning", kind="Node", name="node-1"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="orphan-instance", cause="no-machine", severity="warning", kind="Instance", name="vm-1"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="leaked-resource", cause="port", severity="warning", kind="Resource", name="port-1"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="controller-down", cause="scaled-down", severity="warning", kind="Controller", name="controllers"}
    values: _x5 1x40 stale
  - series: machine_auditor_stuck_info{check="cloud-unreadable", cause="credentials", severity="warning", kind="Scope", name="openstack"}
    values: _x5 1x40 stale
  alert_rule_test:
  - {alertname: MachineStuckDeleting, eval_time: 40m}
  - {alertname: MachineAuditorFixFailed, eval_time: 40m}

  - {alertname: MachineControlPlaneLost, eval_time: 4m}
  - alertname: MachineControlPlaneLost
    eval_time: 5m
    exp_alerts:
    - exp_labels: {severity: critical, check: instance-lost, kind: Machine, name: master-0}
      exp_annotations:
        summary: A control-plane host has failed or is down.
        runbook: machine-auditor explain MachineControlPlaneLost
        description: 'Machine master-0 is instance-lost. Cause: instance-gone. Run: machine-auditor explain master-0'
  - {alertname: MachineControlPlaneLost, eval_time: 46m}

  - {alertname: MachineDeletionSlow, eval_time: 19m}
  - alertname: MachineDeletionSlow
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, check: stuck-deleting, kind: Machine, name: w-1}
      exp_annotations:
        summary: A Machine's deletion is taking too long.
        runbook: machine-auditor explain MachineDeletionSlow
        description: 'Machine w-1 is stuck-deleting. Cause: drain-blocked. Run: machine-auditor explain w-1'
  - {alertname: MachineDeletionSlow, eval_time: 46m}

  - {alertname: MachineFalselyFailed, eval_time: 4m}
  - alertname: MachineFalselyFailed
    eval_time: 5m
    exp_alerts:
    - exp_labels: {severity: warning, check: falsely-failed, kind: Machine, name: w-2}
      exp_annotations:
        summary: A Machine is Failed although its Node is Ready.
        runbook: machine-auditor explain MachineFalselyFailed
        description: 'Machine w-2 is falsely-failed. Cause: instance-running. Run: machine-auditor explain w-2'
  - {alertname: MachineFalselyFailed, eval_time: 46m}

  - {alertname: MachineFailed, eval_time: 19m}
  - alertname: MachineFailed
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, check: failed, kind: Machine, name: w-3}
      exp_annotations:
        summary: A Machine has failed, and nothing has replaced it.
        runbook: machine-auditor explain MachineFailed
        description: 'Machine w-3 is failed. Cause: never-created. Run: machine-auditor explain w-3'
  - {alertname: MachineFailed, eval_time: 46m}

  - {alertname: MachineInstanceLost, eval_time: 14m}
  - alertname: MachineInstanceLost
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, check: instance-lost, kind: Machine, name: w-4}
      exp_annotations:
        summary: A Machine's VM no longer exists.
        runbook: machine-auditor explain MachineInstanceLost
        description: 'Machine w-4 is instance-lost. Cause: instance-gone. Run: machine-auditor explain w-4'
  - {alertname: MachineInstanceLost, eval_time: 46m}

  - {alertname: MachineStuckProvisioning, eval_time: 14m}
  - alertname: MachineStuckProvisioning
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, check: stuck-provisioning, kind: Machine, name: w-5}
      exp_annotations:
        summary: A Machine is stuck provisioning.
        runbook: machine-auditor explain MachineStuckProvisioning
        description: 'Machine w-5 is stuck-provisioning. Cause: instance-error. Run: machine-auditor explain w-5'
  - {alertname: MachineStuckProvisioning, eval_time: 46m}

  - {alertname: MachineNodeMissing, eval_time: 14m}
  - alertname: MachineNodeMissing
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, check: node-missing, kind: Machine, name: w-6}
      exp_annotations:
        summary: A Machine has no Node.
        runbook: machine-auditor explain MachineNodeMissing
        description: 'Machine w-6 is node-missing. Cause: csr-pending. Run: machine-auditor explain w-6'
  - {alertname: MachineNodeMissing, eval_time: 46m}

  - {alertname: MachineInstanceDown, eval_time: 14m}
  - alertname: MachineInstanceDown
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, check: instance-down, kind: Machine, name: w-7}
      exp_annotations:
        summary: A Running Machine's VM is stopped or in error.
        runbook: machine-auditor explain MachineInstanceDown
        description: 'Machine w-7 is instance-down. Cause: stopped. Run: machine-auditor explain w-7'
  - {alertname: MachineInstanceDown, eval_time: 46m}

  - {alertname: MachineStateStale, eval_time: 34m}
  - alertname: MachineStateStale
    eval_time: 35m
    exp_alerts:
    - exp_labels: {severity: info, check: state-stale, kind: Machine, name: w-8}
      exp_annotations:
        summary: A Machine records an instance state that is no longer true.
        runbook: machine-auditor explain MachineStateStale
        description: 'Machine w-8 is state-stale. Cause: state-changed. Run: machine-auditor explain w-8'
  - {alertname: MachineStateStale, eval_time: 46m}

  - {alertname: MachineOrphanNode, eval_time: 34m}
  - alertname: MachineOrphanNode
    eval_time: 35m
    exp_alerts:
    - exp_labels: {severity: warning, check: orphan-node, kind: Node, name: node-1}
      exp_annotations:
        summary: A Node has no Machine.
        runbook: machine-auditor explain MachineOrphanNode
        description: 'Node node-1 is orphan-node. Cause: instance-gone. Run: machine-auditor explain node-1'
  - {alertname: MachineOrphanNode, eval_time: 46m}

  - {alertname: MachineOrphanInstance, eval_time: 34m}
  - alertname: MachineOrphanInstance
    eval_time: 35m
    exp_alerts:
    - exp_labels: {severity: warning, check: orphan-instance, kind: Instance, name: vm-1}
      exp_annotations:
        summary: A VM of this cluster has no Machine and no Node.
        runbook: machine-auditor explain MachineOrphanInstance
        description: 'Instance vm-1 is orphan-instance. Cause: no-machine. Run: machine-auditor explain vm-1'
  - {alertname: MachineOrphanInstance, eval_time: 46m}

  - {alertname: MachineLeakedResource, eval_time: 34m}
  - alertname: MachineLeakedResource
    eval_time: 35m
    exp_alerts:
    - exp_labels: {severity: warning, check: leaked-resource, kind: Resource, name: port-1}
      exp_annotations:
        summary: A port, NIC or disk has outlived its Machine.
        runbook: machine-auditor explain MachineLeakedResource
        description: 'Resource port-1 is leaked-resource. Cause: port. Run: machine-auditor explain port-1'
  - {alertname: MachineLeakedResource, eval_time: 46m}

  - {alertname: MachineControllerDown, eval_time: 4m}
  - alertname: MachineControllerDown
    eval_time: 5m
    exp_alerts:
    - exp_labels: {severity: warning, check: controller-down, kind: Controller, name: controllers}
      exp_annotations:
        summary: A controller that Machines depend on does not work.
        runbook: machine-auditor explain MachineControllerDown
        description: 'Controller controllers is controller-down. Cause: scaled-down. Run: machine-auditor explain controllers'
  - {alertname: MachineControllerDown, eval_time: 46m}

  - {alertname: MachineAuditorCloudUnreadable, eval_time: 19m}
  - alertname: MachineAuditorCloudUnreadable
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, check: cloud-unreadable, kind: Scope, name: openstack}
      exp_annotations:
        summary: The auditor cannot trust what a cloud tells it.
        runbook: machine-auditor explain MachineAuditorCloudUnreadable
        description: 'Scope openstack is cloud-unreadable. Cause: credentials. Run: machine-auditor explain openstack'
  - {alertname: MachineAuditorCloudUnreadable, eval_time: 46m}
