"""Drives a fake Azure with Microsoft's SDK, and prints what the SDK understood."""

import json
import sys
from typing import Any

from azure.core.exceptions import ResourceNotFoundError
from azure.identity import ClientSecretCredential
from azure.mgmt.compute import ComputeManagementClient
from azure.mgmt.network import NetworkManagementClient

GROUP = "lab-rg"


def main(url: str, secret: str, vm: str) -> dict[str, Any]:
    credential = ClientSecretCredential("tenant", "client", secret, authority=url, disable_instance_discovery=True)
    compute = ComputeManagementClient(credential, "sub-1", base_url=url)
    network = NetworkManagementClient(credential, "sub-1", base_url=url)
    vms = compute.virtual_machines

    def in_use() -> list[bool]:
        users = [nic.virtual_machine for nic in network.network_interfaces.list(GROUP)]
        users += [address.ip_configuration for address in network.public_ip_addresses.list(GROUP)]
        users += [disk.managed_by for disk in compute.disks.list_by_resource_group(GROUP)]
        return [user is not None for user in users]

    found = vms.get(GROUP, vm, expand="instanceView")
    seen = {
        "listed": len(list(vms.list(GROUP))),
        "power": [it.instance_view.statuses[1].code for it in vms.list_all(status_only="true")],
        "vmId": found.vm_id,
        "created": int(found.time_created.timestamp()),
        "dataDisks": [disk.name for disk in found.storage_profile.data_disks],
        "usedBefore": in_use(),
    }
    vms.begin_delete(GROUP, vm).result()
    seen["usedAfter"] = in_use()
    try:
        vms.get(GROUP, vm)
    except ResourceNotFoundError as error:
        seen["missing"] = error.error.code
    return seen


if __name__ == "__main__":
    print(json.dumps(main(**json.loads(sys.argv[1]))))
