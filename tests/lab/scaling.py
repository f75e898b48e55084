"""The benchmark's scenes in which every object could be compared with every other, each at two sizes."""
import json
from collections.abc import Iterator
from pathlib import Path

import fleet
from fleet import Json
from scenes import Host, ago

HOSTS_IN_A_CLUSTER = 10
WRAPPED_ERRORS = 200


def host(n: int) -> Host:
    return Host(fleet.CLUSTER, fleet.name(n), "zone-a", "workers")


def workload_clusters(size: int) -> tuple[list[Json], list[Json]]:
    hosts = [host(n) for n in range(size * HOSTS_IN_A_CLUSTER)]
    machines = [{
        "apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine",
        "metadata": {"name": it.name, "namespace": "fleet", "uid": it.name, "creationTimestamp": ago(900)},
        "spec": {"clusterName": f"edge-{n // HOSTS_IN_A_CLUSTER}", "providerID": it.machine["spec"]["providerID"]},
        "status": it.machine["status"],
    } for n, it in enumerate(hosts)]
    return machines, [it.vm for it in hosts]


def unlinked(size: int) -> tuple[list[Json], list[Json]]:
    machines, nodes = [host(n).machine for n in range(size)], [host(size + n).node for n in range(size)]
    for machine, node in zip(machines, nodes):
        machine["status"] = {"phase": "Provisioned"}
        del node["metadata"]["annotations"]
    return machines + nodes, []


def wrapped_errors(size: int) -> tuple[list[Json], list[Json]]:
    layer = "failed to reconcile: "
    hosts = [host(n) for n in range(WRAPPED_ERRORS)]
    for it in hosts:
        it.fail(90, f"{layer * (size // len(layer))}the image of {it.name} was not found")
    return [it.machine for it in hosts], []


def scenes(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Each one's name and flags."""
    for title, build, largest in (
        ("Clusters with an inventory", workload_clusters, 600),
        ("Machines with no Node, beside unowned Nodes", unlinked, 12_000),
        (f"bytes in each of {WRAPPED_ERRORS} wrapped errors", wrapped_errors, 32_000),
    ):
        for size in (largest // 10, largest):
            objects, vms = build(size)
            dump, inventory = (folder / f"{build.__name__}-{size}-{it}.json" for it in ("objects", "vms"))
            dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
            inventory.write_text(json.dumps({"schemaVersion": 1, "complete": True, "instances": vms}))
            yield f"{size} {title}", ["--from", str(dump), "--now", ago(0), *(["--inventory", str(inventory)] if vms else [])]
