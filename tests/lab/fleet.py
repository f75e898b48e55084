"""The benchmark's cluster and cloud. Its objects have the size and shape of real ones: 3 KB a Machine, 9 KB a Node."""
import functools
import hashlib
import json
import re
import uuid
from typing import Any

Json = dict[str, Any]
CLUSTER = "bench-7xk2p"
NAMESPACE = "openshift-machine-api"
MACHINES = f"/apis/machine.openshift.io/v1beta1/namespaces/{NAMESPACE}/machines"
TIME = "2026-01-01T00:00:00Z"
NOVA_PAGE = 1000
NEEDS_NO_QUOTES = re.compile(r"(?!(true|false)$)[a-z][\w ./:@=-]*\w", re.IGNORECASE)


def name(n: int) -> str:
    return f"{CLUSTER}-worker-zone-{n % 3}-{n:05}"


def identifier(kind: str, n: int) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{kind}{n}"))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def addresses(n: int) -> list[Json]:
    address = f"10.{n >> 16}.{n >> 8 & 255}.{n & 255}"
    return [{"type": "InternalIP", "address": address}, *({"type": it, "address": name(n)} for it in ("Hostname", "InternalDNS"))]


def machine(n: int, namespace: str = NAMESPACE) -> Json:
    machine_set = f"{CLUSTER}-worker-zone-{n % 3}"
    labels = {
        "cluster-api-cluster": CLUSTER, "cluster-api-machine-role": "worker", "cluster-api-machine-type": "worker",
        "cluster-api-machineset": machine_set, "instance-type": "m1.xlarge", "region": "RegionOne", "zone": f"zone-{n % 3}",
    }
    owner = {"apiVersion": "machine.openshift.io/v1beta1", "kind": "MachineSet", "name": machine_set, "uid": identifier("set", n % 3)}
    provider_spec = {
        "apiVersion": "machine.openshift.io/v1alpha1", "kind": "OpenstackProviderSpec", "cloudName": "openstack",
        "cloudsSecret": {"name": "openstack-cloud-credentials"}, "flavor": "m1.xlarge", "image": f"{CLUSTER}-rhcos",
        "availabilityZone": f"zone-{n % 3}", "metadata": {"creationTimestamp": None}, "serverGroupName": machine_set,
        "networks": [{"filter": {}, "subnets": [{"filter": {"name": f"{CLUSTER}-nodes", "tags": f"openshiftClusterID={CLUSTER}"}}]}],
        "securityGroups": [{"filter": {}, "name": f"{CLUSTER}-{it}"} for it in ("worker", "ingress", "storage", "monitoring")],
        "serverMetadata": {"Name": f"{CLUSTER}-worker", "openshiftClusterID": CLUSTER}, "tags": [f"openshiftClusterID={CLUSTER}"],
        "rootVolume": {"diskSize": 120, "volumeType": "fast", "availabilityZone": f"zone-{n % 3}"},
        "trunk": True, "userDataSecret": {"name": "worker-user-data"},
    }
    return {
        "apiVersion": "machine.openshift.io/v1beta1", "kind": "Machine",
        "metadata": {
            "name": name(n), "generateName": f"{machine_set}-", "namespace": namespace, "creationTimestamp": TIME,
            "annotations": {"machine.openshift.io/instance-state": "ACTIVE", "openstack-resourceId": identifier("vm", n)},
            "labels": {f"machine.openshift.io/{key}": value for key, value in labels.items()},
            "finalizers": ["machine.machine.openshift.io"], "ownerReferences": [{**owner, "controller": True, "blockOwnerDeletion": True}],
        },
        "spec": {"lifecycleHooks": {}, "metadata": {}, "providerID": f"openstack:///{identifier('vm', n)}", "providerSpec": {"value": provider_spec}},
        "status": {
            "phase": "Running", "lastUpdated": TIME, "addresses": addresses(n),
            "nodeRef": {"kind": "Node", "name": name(n), "uid": identifier("node", n)},
            "conditions": [{"type": it, "status": "True", "lastTransitionTime": TIME} for it in ("Drainable", "InstanceExists", "Terminable")],
        },
    }


IMAGES = [{"names": [f"mirror.example/openshift/release-components/operand-image@sha256:{digest(str(it))}"], "sizeBytes": 400_000_000 + it} for it in range(36)]


def node(n: int) -> Json:
    resources = {"cpu": "8", "ephemeral-storage": "125293548Ki", "hugepages-1Gi": "0", "hugepages-2Mi": "0", "memory": "16407152Ki", "pods": "250"}
    rendered = f"rendered-worker-{digest('config')[:32]}"
    annotations = {"currentConfig": rendered, "desiredConfig": rendered, "state": "Done", "reason": "", "controlPlaneTopology": "HighlyAvailable"}
    conditions = [("MemoryPressure", "False"), ("DiskPressure", "False"), ("PIDPressure", "False"), ("Ready", "True")]
    return {
        "apiVersion": "v1", "kind": "Node",
        "metadata": {
            "name": name(n), "creationTimestamp": TIME,
            "annotations": {
                "machine.openshift.io/machine": f"{NAMESPACE}/{name(n)}", "volumes.kubernetes.io/controller-managed-attach-detach": "true",
                **{f"machineconfiguration.openshift.io/{key}": value for key, value in annotations.items()},
            },
            "labels": {
                "kubernetes.io/hostname": name(n), "node-role.kubernetes.io/worker": "", "node.openshift.io/os_id": "rhcos",
                **{f"{era}kubernetes.io/{key}": value for era in ("", "beta.") for key, value in (("arch", "amd64"), ("os", "linux"))},
                **{f"{era}.kubernetes.io/{key}": f"{key}-{n % 3}" for era in ("topology", "failure-domain.beta") for key in ("region", "zone")},
            },
        },
        "spec": {"providerID": f"openstack:///{identifier('vm', n)}"},
        "status": {
            "addresses": addresses(n), "allocatable": resources, "capacity": resources, "images": IMAGES,
            "conditions": [
                {"type": kind, "status": status, "reason": f"KubeletReports{kind}", "message": f"kubelet reports on {kind}", "lastHeartbeatTime": TIME, "lastTransitionTime": TIME}
                for kind, status in conditions
            ],
            "nodeInfo": {
                "architecture": "amd64", "bootID": identifier("boot", n), "machineID": digest(name(n))[:32], "systemUUID": identifier("vm", n),
                "containerRuntimeVersion": "cri-o://1.33.4", "kernelVersion": "5.14.0-570.el9_6.x86_64", "kubeletVersion": "v1.33.5",
                "kubeProxyVersion": "v1.33.5", "operatingSystem": "linux", "osImage": "Red Hat Enterprise Linux CoreOS 9.6",
            },
        },
    }


def yaml(value: Any, indent: str = "") -> str:
    """Block style, as kubectl prints it."""
    if isinstance(value, str) and NEEDS_NO_QUOTES.fullmatch(value):
        return f" {value}\n"
    if not value or not isinstance(value, (dict, list)):
        return f" {json.dumps(value)}\n"
    if isinstance(value, list):
        return "\n" + "".join(f"{indent}- {yaml(item, indent + '  ').lstrip()}" for item in value)
    return "\n" + "".join(f"{indent}{key}:{yaml(item, indent + '  ')}" for key, item in value.items())


def foundations(cloud_url: str) -> list[tuple[str, Json]]:
    """What must exist before the Machines. Their CRD has no status subresource, so one request makes a whole Machine."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    crd = {
        "metadata": {"name": "machines.machine.openshift.io"},
        "spec": {
            "group": "machine.openshift.io", "scope": "Namespaced", "names": {"kind": "Machine", "plural": "machines"},
            "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
        },
    }
    clouds = {"clouds": {"openstack": {"auth": {"auth_url": cloud_url, "username": "bench", "password": "unchecked", "project_id": "bench"}}}}
    return [
        ("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd),
        ("/api/v1/namespaces", {"metadata": {"name": NAMESPACE}}),
        ("/api/v1/namespaces", {"metadata": {"name": "machine-auditor"}}),
        (f"/api/v1/namespaces/{NAMESPACE}/secrets", {"metadata": {"name": "openstack-cloud-credentials"}, "stringData": {"clouds.yaml": json.dumps(clouds)}}),
    ]


def server(n: int, stopped: int = 0) -> Json:
    return {
        "id": identifier("vm", n), "name": name(n), "status": "SHUTOFF" if n < stopped else "ACTIVE", "tenant_id": "bench", "created": TIME, "locked": False, "image": "",
        "tags": ["cluster-api-provider-openstack", f"{NAMESPACE}-{CLUSTER}"], "metadata": {"openshiftClusterID": CLUSTER},
        "os-extended-volumes:volumes_attached": [{"id": identifier("root", n), "delete_on_termination": True}],
        "addresses": {"machines": addresses(n)}, "hostId": digest(name(n)),
    }


@functools.cache
def numbers_by_id(size: int) -> dict[str, int]:
    return {identifier("vm", n): n for n in range(size)}


def cloud_reply(origin: str, path: str, query: dict[str, str], size: int, stopped: int = 0) -> Json:
    """The first `stopped` servers are off."""
    if path.endswith("/tokens"):
        catalog = [{"type": it, "endpoints": [{"interface": "public", "url": f"{origin}/{it}"}]} for it in ("compute", "network")]
        return {"token": {"project": {"id": "bench"}, "catalog": catalog}}
    if path.endswith("/ports"):
        return {"ports": [{"id": identifier("port", n), "name": f"{name(n)}-0", "device_id": identifier("vm", n)} for n in range(size)]}
    if path.endswith("/trunks"):
        return {"trunks": []}
    if path.endswith("/os-instance-actions"):
        return {"instanceActions": []}
    if "name" in query:
        return {"servers": [server(int(query["name"].rstrip("$")[-5:]), stopped)]}
    if not path.endswith("/detail"):
        return {"server": server(numbers_by_id(size)[path.rsplit("/", 1)[1]], stopped)}
    start = int(query.get("marker", 0))
    links = [{"rel": "next", "href": f"{origin}{path}?marker={start + NOVA_PAGE}"}] if start + NOVA_PAGE < size else []
    return {"servers": [server(n, stopped) for n in range(start, min(start + NOVA_PAGE, size))], "servers_links": links}
