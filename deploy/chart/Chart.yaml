apiVersion: v2
name: machine-auditor
description: Compares Machines, Nodes and cloud VMs, explains what is stuck, and applies the fixes it can prove safe
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: '>=1.21.0-0'
