# A made-up cluster whose zone az-b lost power 25 minutes ago. Its VMs are in outage-inventory.json.
apiVersion: v1
items:
- apiVersion: config.openshift.io/v1
  kind: Infrastructure
  metadata: {name: cluster}
  status:
    infrastructureName: pay-4d8qz
    platformStatus: {type: OpenStack}
- apiVersion: machine.openshift.io/v1beta1
  kind: MachineSet
  metadata: {name: pay-4d8qz-worker-a, namespace: openshift-machine-api}
  spec: {replicas: 3}
  status: {replicas: 3}
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    name: pay-4d8qz-worker-a-2xk7m
    namespace: openshift-machine-api
    creationTimestamp: '2025-11-20T09:00:00Z'
    labels: {machine.openshift.io/zone: az-a}
    ownerReferences:
    - {controller: true, kind: MachineSet, name: pay-4d8qz-worker-a}
  spec: {providerID: 'openstack:///f3023086-e65d-53c6-ac1d-42b701263e89'}
  status:
    phase: Running
    nodeRef: {name: pay-4d8qz-worker-a-2xk7m}
- apiVersion: v1
  kind: Node
  metadata: {name: pay-4d8qz-worker-a-2xk7m, creationTimestamp: '2025-11-20T09:00:00Z'}
  spec: {providerID: 'openstack:///f3023086-e65d-53c6-ac1d-42b701263e89'}
  status:
    conditions:
    - {type: Ready, status: 'True', lastHeartbeatTime: '2026-01-05T10:00:00Z'}
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    name: pay-4d8qz-worker-a-8fq4d
    namespace: openshift-machine-api
    creationTimestamp: '2025-11-20T09:00:00Z'
    labels: {machine.openshift.io/zone: az-a}
    ownerReferences:
    - {controller: true, kind: MachineSet, name: pay-4d8qz-worker-a}
  spec: {providerID: 'openstack:///fc95e47e-b52c-5247-bd5a-15edef26d0c5'}
  status:
    phase: Running
    nodeRef: {name: pay-4d8qz-worker-a-8fq4d}
- apiVersion: v1
  kind: Node
  metadata: {name: pay-4d8qz-worker-a-8fq4d, creationTimestamp: '2025-11-20T09:00:00Z'}
  spec: {providerID: 'openstack:///fc95e47e-b52c-5247-bd5a-15edef26d0c5'}
  status:
    conditions:
    - {type: Ready, status: 'True', lastHeartbeatTime: '2026-01-05T10:00:00Z'}
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    name: pay-4d8qz-worker-a-w9c5t
    namespace: openshift-machine-api
    creationTimestamp: '2025-11-20T09:00:00Z'
    labels: {machine.openshift.io/zone: az-a}
    ownerReferences:
    - {controller: true, kind: MachineSet, name: pay-4d8qz-worker-a}
  spec: {providerID: 'openstack:///0c428e58-32d0-55ed-90bd-78280cee6a9f'}
  status:
    phase: Running
    nodeRef: {name: pay-4d8qz-worker-a-w9c5t}
- apiVersion: v1
  kind: Node
  metadata: {name: pay-4d8qz-worker-a-w9c5t, creationTimestamp: '2025-11-20T09:00:00Z'}
  spec: {providerID: 'openstack:///0c428e58-32d0-55ed-90bd-78280cee6a9f'}
  status:
    conditions:
    - {type: Ready, status: 'True', lastHeartbeatTime: '2026-01-05T10:00:00Z'}
- apiVersion: machine.openshift.io/v1beta1
  kind: MachineSet
  metadata: {name: pay-4d8qz-worker-b, namespace: openshift-machine-api}
  spec: {replicas: 3}
  status: {replicas: 3}
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    name: pay-4d8qz-worker-b-4hn6r
    namespace: openshift-machine-api
    creationTimestamp: '2025-11-20T09:00:00Z'
    labels: {machine.openshift.io/zone: az-b}
    ownerReferences:
    - {controller: true, kind: MachineSet, name: pay-4d8qz-worker-b}
  spec: {providerID: 'openstack:///341f4e48-5595-5226-8687-a541700f4a2b'}
  status:
    phase: Running
    nodeRef: {name: pay-4d8qz-worker-b-4hn6r}
- apiVersion: v1
  kind: Node
  metadata: {name: pay-4d8qz-worker-b-4hn6r, creationTimestamp: '2025-11-20T09:00:00Z'}
  spec: {providerID: 'openstack:///341f4e48-5595-5226-8687-a541700f4a2b'}
  status:
    conditions:
    - {type: Ready, status: Unknown, lastTransitionTime: '2026-01-05T09:35:00Z'}
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    name: pay-4d8qz-worker-b-7tz2p
    namespace: openshift-machine-api
    creationTimestamp: '2025-11-20T09:00:00Z'
    labels: {machine.openshift.io/zone: az-b}
    ownerReferences:
    - {controller: true, kind: MachineSet, name: pay-4d8qz-worker-b}
  spec: {providerID: 'openstack:///45b7cc48-318f-54b8-9779-8631b48c59e8'}
  status:
    phase: Running
    nodeRef: {name: pay-4d8qz-worker-b-7tz2p}
- apiVersion: v1
  kind: Node
  metadata: {name: pay-4d8qz-worker-b-7tz2p, creationTimestamp: '2025-11-20T09:00:00Z'}
  spec: {providerID: 'openstack:///45b7cc48-318f-54b8-9779-8631b48c59e8'}
  status:
    conditions:
    - {type: Ready, status: Unknown, lastTransitionTime: '2026-01-05T09:35:00Z'}
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    name: pay-4d8qz-worker-b-m5vj8
    namespace: openshift-machine-api
    creationTimestamp: '2025-11-20T09:00:00Z'
    labels: {machine.openshift.io/zone: az-b}
    ownerReferences:
    - {controller: true, kind: MachineSet, name: pay-4d8qz-worker-b}
  spec: {providerID: 'openstack:///7aeda660-07d5-5295-aadc-4c0e3cc4cb92'}
  status:
    phase: Running
    nodeRef: {name: pay-4d8qz-worker-b-m5vj8}
- apiVersion: v1
  kind: Node
  metadata: {name: pay-4d8qz-worker-b-m5vj8, creationTimestamp: '2025-11-20T09:00:00Z'}
  spec: {providerID: 'openstack:///7aeda660-07d5-5295-aadc-4c0e3cc4cb92'}
  status:
    conditions:
    - {type: Ready, status: Unknown, lastTransitionTime: '2026-01-05T09:35:00Z'}
kind: List
