"""The benchmark's management cluster. Its API server is real; the workload clusters and their clouds are one fake."""
import http.server
import json
import time
from typing import Any

import fleet
from fleet import Json

CLUSTERS = 600
SIZE = 10
CORE = "cluster.x-k8s.io/v1beta2"
INFRA = "infrastructure.cluster.x-k8s.io/v1beta2"
KINDS = {"Cluster": CORE, "Machine": CORE, "OpenStackCluster": INFRA, "OpenStackMachine": INFRA, "OpenStackServer": INFRA}
CONFIG = {"clusterApi": {"discoverCredentials": True, "fix": ["fleet-*"]}}


def is_unreachable(cluster: int) -> bool:
    return cluster % 10 == 0


def hosts(cluster: int) -> range:
    return range(cluster * SIZE, (cluster + 1) * SIZE)


def crd(kind: str) -> Json:
    (group, version), plural = KINDS[kind].split("/"), f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    names = {"kind": kind, "plural": plural}
    return {"metadata": {"name": f"{plural}.{group}"}, "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": versions}}


def add_cluster(management: Any, url: str, silent: str, cluster: int) -> None:
    namespace, name = f"fleet-{cluster % 30}", f"edge-{cluster}"
    identity = {"identityRef": {"name": name, "cloudName": "openstack"}}

    def create(kind: str, its_name: str, body: Json, owner: Json | None = None) -> Json:
        references = [{"apiVersion": it["apiVersion"], "kind": it["kind"], "name": its_name, "uid": it["metadata"]["uid"], "controller": True} for it in [owner] if it]
        metadata = {"name": its_name, "labels": {"cluster.x-k8s.io/cluster-name": name}, "ownerReferences": references}
        path = f"/apis/{KINDS[kind]}/namespaces/{namespace}/{kind.lower()}s"
        created: Json = management.call("POST", path, {"apiVersion": KINDS[kind], "kind": kind, "metadata": metadata, **body})
        return created

    kubeconfig = {
        "current-context": "it", "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}], "users": [{"name": "it", "user": {"token": "unchecked"}}],
        "clusters": [{"name": "it", "cluster": {"server": silent if is_unreachable(cluster) else f"{url}/{cluster}"}}],
    }
    auth = {"auth_url": f"{url}/{cluster}", "username": name, "password": "unchecked", "project_id": "bench"}
    for secret, key, content in ((f"{name}-kubeconfig", "value", kubeconfig), (name, "clouds.yaml", {"clouds": {"openstack": {"auth": auth}}})):
        management.call("POST", f"/api/v1/namespaces/{namespace}/secrets", {"metadata": {"name": secret}, "stringData": {key: json.dumps(content)}})
    create("OpenStackCluster", name, {"spec": identity})
    create("Cluster", name, {"spec": {"infrastructureRef": {"kind": "OpenStackCluster", "name": name}}})
    conditions = [{"type": it, "status": "True", "reason": it, "lastTransitionTime": fleet.TIME} for it in ("Available", "Ready", "NodeReady", "NodeHealthy", "UpToDate")]
    for n in hosts(cluster):
        host, vm = fleet.name(n), fleet.identifier("vm", n)
        reference = {"apiGroup": INFRA.split("/")[0], "kind": "OpenStackMachine", "name": host}
        status = {"phase": "Running", "nodeRef": {"name": host}, "addresses": fleet.addresses(n), "conditions": conditions}
        owner = create("Machine", host, {"spec": {"clusterName": name, "providerID": f"openstack:///{vm}", "infrastructureRef": reference}, "status": status})
        for kind in ("OpenStackMachine", "OpenStackServer"):
            owner = create(kind, host, {"spec": {**identity, "flavor": "large", "ports": [{}]}, "status": {"instanceID": vm, "conditions": conditions[:2]}}, owner)


class Surroundings(http.server.BaseHTTPRequestHandler):
    """Each cluster's API server and OpenStack, under its number. Every request takes 100 ms."""

    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def reply(self) -> Json | None:
        _, number, path = self.path.split("?")[0].split("/", 2)
        its_hosts = hosts(int(number))
        if path == "api/v1/nodes":
            nodes = [fleet.node(n) for n in its_hosts]
            for node in nodes:
                del node["metadata"]["annotations"]["machine.openshift.io/machine"]
            return {"metadata": {}, "items": nodes}
        if path.endswith("/detail"):
            return {"servers": [{**fleet.server(n), "tags": [], "metadata": {}} for n in its_hosts]}
        if path.startswith("apis/"):
            return None
        return fleet.cloud_reply(f"http://{self.headers['Host']}/{number}", path, {}, 0)

    def do_GET(self) -> None:
        time.sleep(0.1)
        reply = self.reply()
        body = json.dumps(reply).encode()
        self.send_response(200 if reply else 404)
        self.send_header("X-Subject-Token", "token")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass
