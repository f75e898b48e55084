# What a CredentialsRequest asks for. `fix` is added only when fixes are on.
aws:
  kind: AWSProviderSpec
  read: ['ec2:DescribeInstances']
  fix: ['ec2:TerminateInstances']
azure:
  kind: AzureProviderSpec
  read:
  - Microsoft.Compute/virtualMachines/read
  - Microsoft.Compute/virtualMachines/instanceView/read
  - Microsoft.Compute/disks/read
  - Microsoft.Network/networkInterfaces/read
  - Microsoft.Network/publicIPAddresses/read
  fix:
  - Microsoft.Compute/virtualMachines/delete
  - Microsoft.Compute/disks/delete
  - Microsoft.Network/networkInterfaces/delete
  - Microsoft.Network/publicIPAddresses/delete
  - Microsoft.Compute/locations/operations/read
  - Microsoft.Network/locations/operations/read
gcp:
  kind: GCPProviderSpec
  read: [compute.instances.get, compute.instances.list]
  fix: [compute.instances.delete, compute.zoneOperations.get]
# For these the operator copies the cluster's own credentials, whatever is asked for.
openstack: {kind: OpenStackProviderSpec}
vsphere: {kind: VSphereProviderSpec}
ovirt: {kind: OvirtProviderSpec}
