"""Drives a fake Prism Central with Nutanix's v4 SDKs, and prints what they understood. Arguments: URL PASSWORD."""

import json
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any
from urllib.parse import urlparse

import ntnx_prism_py_client as prism
import ntnx_vmm_py_client as vmm


def connect(sdk: ModuleType) -> Any:
    url = urlparse(sys.argv[1])
    config = sdk.Configuration()
    config.scheme, config.host, config.port = url.scheme, url.hostname, url.port
    config.username, config.password = "lab", sys.argv[2]
    return sdk.ApiClient(configuration=config, allow_version_negotiation=False)


def refusal(call: Callable[[], object]) -> int | None:
    try:
        call()
    except vmm.rest.ApiException as error:
        return int(error.status)
    return None


def main() -> None:
    vms, tasks = vmm.VmApi(connect(vmm)), prism.TasksApi(connect(prism))
    found = prism.CategoriesApi(connect(prism)).list_categories(_filter="startswith(key, 'kubernetes-io-cluster-')")
    marks = {it.ext_id: f"{it.key}={it.value}" for it in found.data}
    listed: list[Any] = []
    for number in range(10):
        page = vms.list_vms(_page=number, _limit=100)
        listed += page.data
        if len(listed) == page.metadata.total_available_results:
            break

    def describe(vm: Any) -> list[object]:
        places = [(it.disk_address, type(it.backing_info).__name__) for it in vm.disks]
        disks = [f"{address.bus_type} {address.index} {backing}" for address, backing in places]
        return [vm.name, vm.power_state, [marks[it.ext_id] for it in vm.categories if it.ext_id in marks], disks]

    first = listed[0].ext_id
    seen: dict[str, object] = {
        "vms": [describe(vm) for vm in listed],
        "creating": [[it.operation, it.entities_affected[0].name] for it in tasks.list_tasks().data],
        "without_etag": refusal(lambda: vms.delete_vm_by_id(first)),
    }
    task = vms.delete_vm_by_id(first, if_match=vmm.ApiClient.get_etag(vms.get_vm_by_id(first))).data
    seen["deletion"] = [tasks.get_task_by_id(task.ext_id).data.status for _ in range(2)]
    seen["afterwards"] = refusal(lambda: vms.get_vm_by_id(first))
    print(json.dumps(seen))


main()
