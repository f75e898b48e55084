"""Made-up clusters with chosen faults, for the page's tests and screenshots."""
import json
import random
import uuid
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

Json = dict[str, Any]
NOW = datetime(2026, 1, 5, 10, tzinfo=timezone.utc)
NAMESPACE = "openshift-machine-api"
ZONES = ("eu-west-1a", "eu-west-1b", "eu-west-1c")
POOLS = ("worker", "worker", "worker", "batch", "batch", "infra", "gpu")


def ago(minutes: int) -> str:
    return (NOW - timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")


class Host:
    """A healthy Machine, Node and VM, until one of its methods makes it ill."""

    def __init__(self, cluster: str, name: str, zone: str, machine_set: str | None) -> None:
        self.name, self.zone, self.machine_set = name, zone, machine_set
        self.id, born = str(uuid.uuid5(uuid.NAMESPACE_URL, name)), ago(40_000)
        labels = {"cluster-api-cluster": cluster, "cluster-api-machine-role": "worker" if machine_set else "master", "zone": zone}
        if machine_set:
            labels["cluster-api-machineset"] = machine_set
        self.machine: Json = {
            "apiVersion": "machine.openshift.io/v1beta1", "kind": "Machine",
            "metadata": {
                "name": name, "namespace": NAMESPACE, "uid": f"m-{self.id}", "creationTimestamp": born,
                "finalizers": ["machine.machine.openshift.io"],
                "labels": {f"machine.openshift.io/{key}": value for key, value in labels.items()},
                "ownerReferences": [{"kind": "MachineSet", "name": machine_set, "controller": True}] if machine_set else [],
            },
            "spec": {"providerID": f"openstack:///{self.id}", "providerSpec": {"value": {"kind": "OpenstackProviderSpec"}}},
            "status": {"phase": "Running", "nodeRef": {"name": name}},
        }
        self.node: Json = {
            "apiVersion": "v1", "kind": "Node",
            "metadata": {"name": name, "uid": f"n-{self.id}", "creationTimestamp": born, "annotations": {"machine.openshift.io/machine": f"{NAMESPACE}/{name}"}},
            "spec": {"providerID": f"openstack:///{self.id}"},
            "status": {"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": born}]},
        }
        self.vm: Json = {"id": self.id, "name": name, "state": "running", "owned": True, "created": born, "template": False, "foreignDisks": []}
        self.is_well = True

    def go_quiet(self, minutes: int) -> None:
        self.node["status"]["conditions"] = [{"type": "Ready", "status": "Unknown", "lastTransitionTime": ago(minutes)}]
        self.is_well = False

    def stop(self, minutes: int) -> None:
        self.go_quiet(minutes)
        self.vm["state"] = "stopped"

    def stick(self, minutes: int, keeps_vm: bool = False) -> None:
        self.stop(minutes)
        self.machine["metadata"]["deletionTimestamp"] = ago(minutes)
        self.machine["status"] |= {"phase": "Deleting", "conditions": [{"type": "Drained", "status": "True", "lastTransitionTime": ago(minutes - 2)}]}
        if not keeps_vm:
            self.vm = {}

    def fail(self, minutes: int, error: str) -> None:
        del self.machine["spec"]["providerID"], self.machine["metadata"]["labels"]["machine.openshift.io/zone"]
        self.machine["status"] = {"phase": "Failed", "errorMessage": error, "lastUpdated": ago(minutes)}
        self.node, self.vm, self.is_well = {}, {}, False


class Scene:
    def __init__(self, name: str, size: int) -> None:
        self.name, self.infrastructure_name, self.random = name, name, random.Random(name)
        self.hosts = [Host(name, f"{name}-master-{n}", zone, None) for n, zone in enumerate(ZONES)]
        for n in range(size - len(ZONES)):
            zone = ZONES[n % len(ZONES)]
            machine_set = f"{name}-{POOLS[n // len(ZONES) % len(POOLS)]}-{zone[-2:]}"
            suffix = "".join(self.random.choices("bcdfghjklmnpqrstvwxz2456789", k=5))
            self.hosts.append(Host(name, f"{machine_set}-{suffix}", zone, machine_set))

    def pick(self, number: int, word: str = "") -> list[Host]:
        """Healthy workers whose zone or name has this word."""
        return self.random.sample([it for it in self.hosts if it.is_well and it.machine_set and word in f"{it.zone} {it.name}"], number)

    def objects(self) -> list[Json]:
        status = {"infrastructureName": self.infrastructure_name, "platformStatus": {"type": "OpenStack"}}
        infrastructure = {"apiVersion": "config.openshift.io/v1", "kind": "Infrastructure", "metadata": {"name": "cluster"}, "status": status}
        return [infrastructure, *(it for host in self.hosts for it in (host.machine, host.node) if it)]

    def inventory_flags(self, folder: Path) -> list[str]:
        path = folder / f"{self.name}-vms.json"
        path.write_text(json.dumps({"schemaVersion": 1, "complete": True, "instances": [it.vm for it in self.hosts if it.vm]}))
        return ["--inventory", str(path)]

    def dump_flags(self, folder: Path) -> list[str]:
        empty = [("v1", "Pod"), ("v1", "PersistentVolume"), ("storage.k8s.io/v1", "VolumeAttachment")]
        empty.append(("machine.openshift.io/v1beta1", "MachineSet"))
        lists = [{"apiVersion": version, "kind": f"{kind}List", "items": []} for version, kind in empty]
        path = folder / f"{self.name}.json"
        path.write_text("".join(map(json.dumps, [{"apiVersion": "v1", "kind": "List", "items": self.objects()}, *lists])))
        return ["--from", str(path)]

    def file_flags(self, folder: Path) -> list[str]:
        return [*self.dump_flags(folder), *self.inventory_flags(folder), "--now", ago(0)]


def with_an_echo(name: str) -> Scene:
    """One Machine has failed with its VM gone, and its recorded state repeats that."""
    scene = Scene(name, 6)
    [host] = scene.pick(1)
    host.go_quiet(90)
    host.machine["metadata"]["annotations"] = {"machine.openshift.io/instance-state": "ACTIVE"}
    host.machine["status"] |= {"phase": "Failed", "errorMessage": "Can't find created instance.", "lastUpdated": ago(90)}
    host.vm = {}
    return scene


QUOTA = "error launching instance: Quota exceeded for cores: Requested 32, but already used 4080 of 4096 cores"


def three_findings(name: str = "shop-7xk2p", size: int = 36) -> Scene:
    scene = Scene(name, size)
    gone, held, failed = scene.pick(3)
    gone.stick(132)
    held.stick(34, keeps_vm=True)
    failed.fail(195, QUOTA)
    return scene


def management_flags(folder: Path) -> list[str]:
    """Two Cluster API clusters whose MachineSets have one name. In the second, one Machine has failed."""
    def machine(cluster: str, n: int) -> Json:
        labels = {"cluster.x-k8s.io/cluster-name": cluster, "cluster.x-k8s.io/set-name": "md-0"}
        has_failed = (cluster, n) == ("west", 0)
        status = {"phase": "Failed", "failureMessage": QUOTA, "lastUpdated": ago(90)} if has_failed else {"phase": "Running", "nodeRef": {"name": f"{cluster}-{n}"}}
        metadata = {"name": f"{cluster}-{n}", "namespace": "teams", "uid": f"{cluster}-{n}", "creationTimestamp": ago(900), "labels": labels}
        return {"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Machine", "metadata": metadata, "spec": {"clusterName": cluster}, "status": status}

    path = folder / "management.json"
    machines = [machine(cluster, n) for cluster, size in (("east", 2), ("west", 3)) for n in range(size)]
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": machines}))
    return ["--from", str(path), "--now", ago(0)]


def outage(name: str = "shop-7xk2p", size: int = 780, stopped: int = 240) -> Scene:
    """A zone has lost its power, and 60 other hosts have faults of three kinds."""
    scene = Scene(name, size)
    for host in scene.pick(stopped, ZONES[1]):
        host.stop(scene.random.randint(41, 43))
    for host in scene.pick(36, "-gpu-"):
        host.fail(scene.random.randint(25, 200), QUOTA)
    for host in scene.pick(18, "-batch-"):
        host.stick(scene.random.randint(50, 140))
    for host in scene.pick(6):
        host.stick(scene.random.randint(20, 40), keeps_vm=True)
    return scene
