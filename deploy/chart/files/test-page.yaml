# It fires only once the auditor's gauges have reached Prometheus, so it proves the whole way.
name: machine-auditor-test
rules:
- alert: MachineAuditorTest
  expr: group by (cluster, cluster_name, namespace) (machine_auditor_last_success_timestamp_seconds)
  labels: {severity: critical}
  annotations:
    summary: This is a test of machine-auditor's way to the pager.
    description: Nothing is wrong. To end it, set the chart's value monitoring.testPage to false.
