# A made-up OpenStack cluster, cut down to the fields that the auditor reads. Its VMs are in inventory.json.
#   k7zbw  its server fell into ERROR and was deleted by hand; the controller fails on "not found" for ever
#   u9rcd  deleted before its server's id was recorded
#   g8rvl  its server was deleted in the console, and its state still says ACTIVE
#   n4cst  its Node was deleted first, and the controller will not delete the server
#   c9wzt  looks like n4cst, but its Node is there and a database blocks the drain: it must be left alone
#   h5tpj  failed on one missed look-up, while its server and Node are fine
apiVersion: v1
items:
- apiVersion: config.openshift.io/v1
  kind: Infrastructure
  metadata:
    name: cluster
  status:
    infrastructureName: shop-7xk2p
    platformStatus:
      type: OpenStack
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    annotations:
      machine.openshift.io/instance-state: ACTIVE
    creationTimestamp: '2025-11-20T09:00:00Z'
    finalizers:
    - machine.machine.openshift.io
    labels:
      machine.openshift.io/cluster-api-cluster: shop-7xk2p
      machine.openshift.io/cluster-api-machine-role: master
    name: shop-7xk2p-master-0
    namespace: openshift-machine-api
    uid: 8687c8cb-4bd7-5fb1-b9fa-4bab70d04e22
  spec:
    providerID: openstack:///53e989f7-2b22-504c-ab19-3f288e62f61e
    providerSpec:
      value:
        cloudName: openstack
        cloudsSecret:
          name: openstack-cloud-credentials
        kind: OpenstackProviderSpec
  status:
    nodeRef:
      name: shop-7xk2p-master-0
      uid: f2f3ffdd-7d56-5d95-b19a-3b856c3f83fc
    phase: Running
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      machine.openshift.io/machine: openshift-machine-api/shop-7xk2p-master-0
    creationTimestamp: '2025-11-20T09:00:00Z'
    labels:
      node-role.kubernetes.io/master: ''
    name: shop-7xk2p-master-0
    uid: f2f3ffdd-7d56-5d95-b19a-3b856c3f83fc
  spec:
    providerID: openstack:///53e989f7-2b22-504c-ab19-3f288e62f61e
  status:
    conditions:
    - lastHeartbeatTime: '2026-01-05T10:00:00Z'
      lastTransitionTime: '2025-11-20T09:00:00Z'
      status: 'True'
      type: Ready
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    annotations:
      machine.openshift.io/instance-state: ACTIVE
    creationTimestamp: '2025-11-20T09:00:00Z'
    finalizers:
    - machine.machine.openshift.io
    labels:
      machine.openshift.io/cluster-api-cluster: shop-7xk2p
      machine.openshift.io/cluster-api-machine-role: worker
      machine.openshift.io/cluster-api-machineset: shop-7xk2p-worker
    name: shop-7xk2p-worker-b4n7q
    namespace: openshift-machine-api
    ownerReferences:
    - controller: true
      kind: MachineSet
      name: shop-7xk2p-worker
    uid: 181edc14-b0b6-5932-bd61-d7bf05e7a569
  spec:
    providerID: openstack:///c7c90942-973a-57d4-b2a1-e25e2d35c02b
    providerSpec:
      value:
        cloudName: openstack
        cloudsSecret:
          name: openstack-cloud-credentials
        kind: OpenstackProviderSpec
  status:
    nodeRef:
      name: shop-7xk2p-worker-b4n7q
      uid: 9e89a2a5-95cc-57bc-9564-df9e1561a283
    phase: Running
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      machine.openshift.io/machine: openshift-machine-api/shop-7xk2p-worker-b4n7q
    creationTimestamp: '2025-11-20T09:00:00Z'
    labels:
      node-role.kubernetes.io/worker: ''
    name: shop-7xk2p-worker-b4n7q
    uid: 9e89a2a5-95cc-57bc-9564-df9e1561a283
  spec:
    providerID: openstack:///c7c90942-973a-57d4-b2a1-e25e2d35c02b
  status:
    conditions:
    - lastHeartbeatTime: '2026-01-05T10:00:00Z'
      lastTransitionTime: '2025-11-20T09:00:00Z'
      status: 'True'
      type: Ready
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    annotations:
      machine.openshift.io/instance-state: ERROR
    creationTimestamp: '2026-01-05T05:10:00Z'
    deletionTimestamp: '2026-01-05T07:48:00Z'
    finalizers:
    - machine.machine.openshift.io
    labels:
      machine.openshift.io/cluster-api-cluster: shop-7xk2p
      machine.openshift.io/cluster-api-machine-role: worker
      machine.openshift.io/cluster-api-machineset: shop-7xk2p-worker
    name: shop-7xk2p-worker-k7zbw
    namespace: openshift-machine-api
    ownerReferences:
    - controller: true
      kind: MachineSet
      name: shop-7xk2p-worker
    uid: b70d5f6f-244f-5665-8d8e-4c3a3be65989
  spec:
    providerID: openstack:///37c66fde-dd24-5fda-86cb-d99d0ffd6469
    providerSpec:
      value:
        cloudName: openstack
        cloudsSecret:
          name: openstack-cloud-credentials
        kind: OpenstackProviderSpec
  status:
    phase: Deleting
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    creationTimestamp: '2026-01-05T09:24:00Z'
    deletionTimestamp: '2026-01-05T09:26:00Z'
    finalizers:
    - machine.machine.openshift.io
    labels:
      machine.openshift.io/cluster-api-cluster: shop-7xk2p
      machine.openshift.io/cluster-api-machine-role: worker
      machine.openshift.io/cluster-api-machineset: shop-7xk2p-worker
    name: shop-7xk2p-worker-u9rcd
    namespace: openshift-machine-api
    ownerReferences:
    - controller: true
      kind: MachineSet
      name: shop-7xk2p-worker
    uid: 13299282-eb68-5681-be06-cfd297ef387c
  spec:
    providerSpec:
      value:
        cloudName: openstack
        cloudsSecret:
          name: openstack-cloud-credentials
        kind: OpenstackProviderSpec
  status:
    phase: Deleting
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    annotations:
      machine.openshift.io/instance-state: ACTIVE
    creationTimestamp: '2025-11-20T09:00:00Z'
    finalizers:
    - machine.machine.openshift.io
    labels:
      machine.openshift.io/cluster-api-cluster: shop-7xk2p
      machine.openshift.io/cluster-api-machine-role: worker
      machine.openshift.io/cluster-api-machineset: shop-7xk2p-worker
    name: shop-7xk2p-worker-g8rvl
    namespace: openshift-machine-api
    ownerReferences:
    - controller: true
      kind: MachineSet
      name: shop-7xk2p-worker
    uid: 5937f6c6-5f6d-5eed-92df-76f2d37d72fd
  spec:
    providerID: openstack:///4741adb5-ed35-5e65-a4ac-7f1c0ea9e92a
    providerSpec:
      value:
        cloudName: openstack
        cloudsSecret:
          name: openstack-cloud-credentials
        kind: OpenstackProviderSpec
  status:
    errorMessage: Can't find created instance.
    lastUpdated: '2026-01-05T06:45:00Z'
    nodeRef:
      name: shop-7xk2p-worker-g8rvl
      uid: 0a5f1201-afc9-53e5-9820-b82696d02e89
    phase: Failed
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      machine.openshift.io/machine: openshift-machine-api/shop-7xk2p-worker-g8rvl
    creationTimestamp: '2025-11-20T09:00:00Z'
    labels:
      node-role.kubernetes.io/worker: ''
    name: shop-7xk2p-worker-g8rvl
    uid: 0a5f1201-afc9-53e5-9820-b82696d02e89
  spec:
    providerID: openstack:///4741adb5-ed35-5e65-a4ac-7f1c0ea9e92a
  status:
    conditions:
    - lastHeartbeatTime: '2026-01-05T06:40:00Z'
      lastTransitionTime: '2026-01-05T06:41:00Z'
      status: Unknown
      type: Ready
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    annotations:
      machine.openshift.io/instance-state: ACTIVE
    creationTimestamp: '2025-11-20T09:00:00Z'
    deletionTimestamp: '2026-01-05T08:55:00Z'
    finalizers:
    - machine.machine.openshift.io
    labels:
      machine.openshift.io/cluster-api-cluster: shop-7xk2p
      machine.openshift.io/cluster-api-machine-role: worker
      machine.openshift.io/cluster-api-machineset: shop-7xk2p-worker
    name: shop-7xk2p-worker-n4cst
    namespace: openshift-machine-api
    ownerReferences:
    - controller: true
      kind: MachineSet
      name: shop-7xk2p-worker
    uid: 74ed03f8-f11a-5b11-8140-686f72fc143a
  spec:
    providerID: openstack:///c22b1873-d94d-54b3-93d4-e23edd3d4838
    providerSpec:
      value:
        cloudName: openstack
        cloudsSecret:
          name: openstack-cloud-credentials
        kind: OpenstackProviderSpec
  status:
    conditions:
    - lastTransitionTime: '2026-01-05T08:55:00Z'
      status: 'True'
      type: Drained
    nodeRef:
      name: shop-7xk2p-worker-n4cst
      uid: 3ec50623-e829-509a-9dc8-9e3f85651f23
    phase: Deleting
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    annotations:
      machine.openshift.io/instance-state: ACTIVE
    creationTimestamp: '2025-11-20T09:00:00Z'
    deletionTimestamp: '2026-01-05T09:20:00Z'
    finalizers:
    - machine.machine.openshift.io
    labels:
      machine.openshift.io/cluster-api-cluster: shop-7xk2p
      machine.openshift.io/cluster-api-machine-role: worker
      machine.openshift.io/cluster-api-machineset: shop-7xk2p-worker
    name: shop-7xk2p-worker-c9wzt
    namespace: openshift-machine-api
    ownerReferences:
    - controller: true
      kind: MachineSet
      name: shop-7xk2p-worker
    uid: 0477fd3b-feba-5207-b4c2-0fef00cb5827
  spec:
    providerID: openstack:///157ac7b9-20b2-5206-8c26-fbb8e7eae46c
    providerSpec:
      value:
        cloudName: openstack
        cloudsSecret:
          name: openstack-cloud-credentials
        kind: OpenstackProviderSpec
  status:
    nodeRef:
      name: shop-7xk2p-worker-c9wzt
      uid: b05219d7-230a-51f8-851f-634df8f3e38c
    phase: Deleting
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      machine.openshift.io/machine: openshift-machine-api/shop-7xk2p-worker-c9wzt
    creationTimestamp: '2025-11-20T09:00:00Z'
    labels:
      node-role.kubernetes.io/worker: ''
    name: shop-7xk2p-worker-c9wzt
    uid: b05219d7-230a-51f8-851f-634df8f3e38c
  spec:
    providerID: openstack:///157ac7b9-20b2-5206-8c26-fbb8e7eae46c
    unschedulable: true
  status:
    conditions:
    - lastHeartbeatTime: '2026-01-05T10:00:00Z'
      lastTransitionTime: '2025-11-20T09:00:00Z'
      status: 'True'
      type: Ready
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    annotations:
      machine.openshift.io/instance-state: Unknown
    creationTimestamp: '2025-11-20T09:00:00Z'
    finalizers:
    - machine.machine.openshift.io
    labels:
      machine.openshift.io/cluster-api-cluster: shop-7xk2p
      machine.openshift.io/cluster-api-machine-role: worker
      machine.openshift.io/cluster-api-machineset: shop-7xk2p-worker
    name: shop-7xk2p-worker-h5tpj
    namespace: openshift-machine-api
    ownerReferences:
    - controller: true
      kind: MachineSet
      name: shop-7xk2p-worker
    uid: 8cbac5ef-f88c-5cbe-9e15-ccdf29214328
  spec:
    providerID: openstack:///9624aec1-1fe1-521c-8baf-6579d2e46892
    providerSpec:
      value:
        cloudName: openstack
        cloudsSecret:
          name: openstack-cloud-credentials
        kind: OpenstackProviderSpec
  status:
    errorMessage: Can't find created instance.
    lastUpdated: '2026-01-05T08:30:00Z'
    nodeRef:
      name: shop-7xk2p-worker-h5tpj
      uid: 9e89fa6b-844c-5853-a136-bb62dff9c6eb
    phase: Failed
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      machine.openshift.io/machine: openshift-machine-api/shop-7xk2p-worker-h5tpj
    creationTimestamp: '2025-11-20T09:00:00Z'
    labels:
      node-role.kubernetes.io/worker: ''
    name: shop-7xk2p-worker-h5tpj
    uid: 9e89fa6b-844c-5853-a136-bb62dff9c6eb
  spec:
    providerID: openstack:///9624aec1-1fe1-521c-8baf-6579d2e46892
  status:
    conditions:
    - lastHeartbeatTime: '2026-01-05T10:00:00Z'
      lastTransitionTime: '2025-11-20T09:00:00Z'
      status: 'True'
      type: Ready
- apiVersion: v1
  kind: Pod
  metadata:
    labels:
      app: orders-db
    name: orders-db-0
    namespace: shop
  spec:
    nodeName: shop-7xk2p-worker-c9wzt
  status:
    phase: Running
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: orders-db
    namespace: shop
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: orders-db
  status:
    disruptionsAllowed: 0
    expectedPods: 1
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: pvc-orders-db
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata:
    name: csi-orders-db
  spec:
    nodeName: shop-7xk2p-worker-c9wzt
    source:
      persistentVolumeName: pvc-orders-db
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: machine-api-controllers
    namespace: openshift-machine-api
  spec:
    replicas: 1
  status:
    availableReplicas: 1
- apiVersion: v1
  involvedObject:
    kind: Machine
    name: shop-7xk2p-worker-k7zbw
  kind: Event
  lastTimestamp: '2026-01-05T09:52:00Z'
  message: 'error deleting OpenStack instance: Resource not found'
  metadata:
    name: k7zbw.1
    namespace: openshift-machine-api
  reason: FailedDelete
  type: Warning
kind: List
