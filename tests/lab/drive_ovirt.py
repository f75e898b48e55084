"""Drives a fake engine with oVirt's SDK, and prints what it understood. Arguments: URL PASSWORD."""

import json
import sys
from collections.abc import Callable
from typing import Any

import ovirtsdk4 as sdk


def connect(password: str) -> Any:
    return sdk.Connection(url=f"{sys.argv[1]}/ovirt-engine/api", username="lab@internal", password=password)


def error_of(call: Callable[[], object]) -> Any:
    try:
        call()
    except sdk.Error as error:
        return error
    return None


def main() -> None:
    connection = connect(sys.argv[2])
    vms = connection.system_service().vms_service()

    def describe(vm: Any) -> list[object]:
        disks = [it.bootable for it in vms.vm_service(vm.id).disk_attachments_service().list()]
        tags = [tag.name for tag in vm.tags]
        return [vm.name, vm.status.value, vm.delete_protected, vm.creation_time is not None, tags, disks]

    listed = vms.list(follow="tags")
    first = vms.vm_service(vms.list(search=f"name={listed[0].name}")[0].id)
    seen: dict[str, object] = {
        "wrong_password": type(error_of(connect("wrong").authenticate)).__name__,
        "vms": [describe(vm) for vm in listed],
        "while_running": error_of(first.remove).code,
    }
    first.stop()
    statuses = [first.get().status.value for _ in range(2)]
    first.remove()
    seen["statuses"] = [*statuses, first.get().status.value]
    seen["afterwards"] = type(error_of(first.get)).__name__
    connection.close()
    print(json.dumps(seen))


main()
