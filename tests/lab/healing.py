"""The benchmark's parts that run the daemon at its default settings for hours, with the clocks moved on while it is idle."""
import contextlib
import email.utils
import http.client
import http.server
import itertools
import json
import os
import platform
import random
import ssl
import subprocess
import threading
import time
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any, Protocol

import fleet

TICK = 300
STEP = 5
NODE_GRACE = 40
SPOT_TERMINATIONS_AN_HOUR = 180
SPOT_HOURS = 2


class ApiServer(Protocol):
    folder: Path
    port: int
    token: str

    def call(self, method: str, path: str, body: Any = None) -> Any: ...


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, body: bytes) -> tuple[int, dict[str, str], bytes]:
        raise NotImplementedError

    def do_GET(self) -> None:
        status, headers, body = self.answer(self.rfile.read(int(self.headers["Content-Length"] or 0)))
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        # The auditor hangs up on its probe of a slow server once the answer that it waits for has come.
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET


def serve(handler: type[Handler]) -> str:
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


class Cloud:
    """An OpenStack whose servers come and go."""

    def __init__(self, size: int) -> None:
        self.servers = {fleet.identifier("vm", n): fleet.server(n) for n in range(size)}
        cloud = self

        class Nova(Handler):
            def answer(self, body: bytes) -> tuple[int, dict[str, str], bytes]:
                status, reply = cloud.reply(self.command, f"http://{self.headers['Host']}", self.path)
                return status, {"X-Subject-Token": "token"}, json.dumps(reply).encode()

        self.url = serve(Nova)

    def reply(self, method: str, origin: str, target: str) -> tuple[int, fleet.Json]:
        url = urllib.parse.urlsplit(target)
        if "/servers/" not in url.path:
            return 200, fleet.cloud_reply(origin, url.path, {}, 0)
        wanted = url.path.rsplit("/", 1)[1]
        if wanted == "detail":
            name = dict(urllib.parse.parse_qsl(url.query)).get("name", "").strip("^$").replace("\\", "")
            return 200, {"servers": [server for server in list(self.servers.values()) if name in server["name"]]}
        if wanted not in self.servers:
            return 404, {"itemNotFound": {"code": 404, "message": f"Instance {wanted} could not be found."}}
        return 200, {"server": self.servers.pop(wanted) if method == "DELETE" else self.servers[wanted]}


class Daemon:
    """`serve --fix`, under libfaketime and behind a proxy that tells the same time and counts what is read."""

    def __init__(self, binary: str, cluster: ApiServer, monitoring_lab: Path, port: int) -> None:
        self.cluster, self.address = cluster, f"127.0.0.1:{port}"
        self.offset = self.bytes_read = 0
        self.is_looking = False
        # The API server dates a deletion by the real clock. These are that date and the one that the daemon is told.
        self.deletion = (b"", b"")
        self.log = cluster.folder / "daemon.log"
        self.write_offset()
        kubeconfig = cluster.folder / "proxied"
        kubeconfig.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": {"server": self.start_proxy()}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab"}}],
        }))
        library = monitoring_lab / f"root/usr/lib/{platform.machine()}-linux-gnu/faketime/libfaketimeMT.so.1"
        faked = {"LD_PRELOAD": str(library), "FAKETIME_TIMESTAMP_FILE": str(cluster.folder / "offset"), "FAKETIME_NO_CACHE": "1"}
        with open(self.log, "wb") as log:
            command = [binary, "serve", "--fix", "--kubeconfig", str(kubeconfig), "--listen", self.address]
            self.process = subprocess.Popen(command, env=faked, stderr=log)
        while not self.passes():
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.1)

    def start_proxy(self) -> str:
        daemon, trust = self, ssl.create_default_context(cafile=self.cluster.folder / "apiserver.crt")

        class Proxy(Handler):
            def answer(self, body: bytes) -> tuple[int, dict[str, str], bytes]:
                if "/leases" in self.path:
                    daemon.is_looking = self.command != "PUT" or bool(json.loads(body)["spec"].get("holderIdentity"))
                upstream = http.client.HTTPSConnection("127.0.0.1", daemon.cluster.port, context=trust)
                headers = {"Authorization": f"Bearer {daemon.cluster.token}", "Content-Type": self.headers["Content-Type"] or ""}
                real, told = daemon.deletion
                upstream.request(self.command, self.path, body.replace(told, real) if self.command == "PATCH" else body, headers)
                reply = upstream.getresponse()
                content = reply.read().replace(b'"deletionTimestamp":"' + real, b'"deletionTimestamp":"' + told)
                upstream.close()
                daemon.bytes_read += len(content)
                return reply.status, {"Date": email.utils.formatdate(daemon.now(), usegmt=True)}, content

        return serve(Proxy)

    def now(self) -> float:
        return time.time() + self.offset

    def write_offset(self) -> None:
        draft = self.cluster.folder / "offset.new"
        draft.write_text(f"+{self.offset}\n")
        os.replace(draft, self.cluster.folder / "offset")

    def get(self, path: str) -> bytes:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{self.address}{path}") as reply:
            return bytes(reply.read())

    def passes(self) -> int:
        """Scheduled ones."""
        return self.log.read_text().count("pass completed")

    def step(self) -> None:
        self.offset += STEP
        self.write_offset()
        # It is asleep, and a request makes it look at its clock.
        self.get("/healthz")
        time.sleep(0.02)
        while self.is_looking:
            time.sleep(0.05)
            if not self.is_looking:
                time.sleep(0.3)

    def run_to_next_pass(self) -> None:
        done = self.passes()
        while self.passes() == done:
            self.step()

    def delete_machine(self, n: int) -> None:
        real = self.cluster.call("DELETE", f"{fleet.MACHINES}/{fleet.name(n)}")["metadata"]["deletionTimestamp"]
        self.deletion = (real.encode(), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.now())).encode())

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()


def go_quiet(cluster: ApiServer, n: int) -> None:
    conditions = [{"type": "Ready", "status": "Unknown", "lastTransitionTime": fleet.TIME}]
    cluster.call("PATCH", f"/api/v1/nodes/{fleet.name(n)}/status", {"status": {"conditions": conditions}})


def heal_one(cloud: Cloud, daemon: Daemon, n: int, has_vm: bool) -> None:
    """No controller finishes the deletion, so the auditor must."""
    cluster, name, vm = daemon.cluster, fleet.name(n), fleet.identifier("vm", n)
    cluster.call("PATCH", f"/api/v1/nodes/{name}", {"spec": {"unschedulable": True}})
    cluster.call("PATCH", f"{fleet.MACHINES}/{name}", {"status": {"conditions": [{"type": "Drained", "status": "True"}]}})
    if not has_vm:
        del cloud.servers[vm]
    daemon.delete_machine(n)
    vm_last_seen, is_ready = daemon.now(), True
    while cluster.call("GET", f"{fleet.MACHINES}?fieldSelector=metadata.name={name}")["items"]:
        if vm in cloud.servers:
            vm_last_seen = daemon.now()
        elif is_ready and daemon.now() - vm_last_seen >= NODE_GRACE:
            go_quiet(cluster, n)
            is_ready = False
        daemon.step()


def heal(cloud: Cloud, daemon: Daemon) -> None:
    """Deletes a Machine in each minute of the schedule's five, with its VM and without."""
    daemon.run_to_next_pass()
    before = daemon.bytes_read
    daemon.run_to_next_pass()
    one_pass = daemon.bytes_read - before
    print(f"a healthy pass reads {one_pass / 1e6:.1f} MB")
    for n, (has_vm, minute) in enumerate(itertools.product((False, True), range(5))):
        daemon.run_to_next_pass()
        while daemon.now() % TICK < minute * 60 + 30:
            daemon.step()
        began, passes, before = daemon.now(), daemon.passes(), daemon.bytes_read
        heal_one(cloud, daemon, n, has_vm)
        passes = daemon.passes() - passes
        beyond = (daemon.bytes_read - before) / one_pass - passes
        print(f"| VM {'remains' if has_vm else 'gone'} | {(daemon.now() - began) / 60:.1f} min | {passes} passes | {beyond:+.3f} of a pass |", flush=True)


def spot(cloud: Cloud, daemon: Daemon, size: int) -> None:
    """Each reclaimed VM's Node stays Ready for a while. Then its host is removed, and a new one joins."""
    cluster, dice = daemon.cluster, random.Random(1)
    living = [n for n in range(size) if fleet.identifier("vm", n) in cloud.servers]
    new_numbers, reclaimed_at = itertools.count(size), dict[int, float]()
    end, passes, terminations = daemon.now() + SPOT_HOURS * 3600, daemon.passes(), 0
    exposed, unreadable = set[int](), set[int]()
    while daemon.now() < end:
        if dice.random() < SPOT_TERMINATIONS_AN_HOUR * STEP / 3600:
            victim = living.pop(dice.randrange(len(living)))
            del cloud.servers[fleet.identifier("vm", victim)]
            reclaimed_at[victim], terminations = daemon.now(), terminations + 1
        done = daemon.passes()
        daemon.step()
        if daemon.passes() > done and reclaimed_at:
            exposed.add(done)
        if any(it["check"] == "cloud-unreadable" for it in json.loads(daemon.get("/report.json"))["findings"]):
            unreadable.add(daemon.passes())
        for n in [n for n, then in reclaimed_at.items() if daemon.now() - then >= NODE_GRACE]:
            del reclaimed_at[n]
            cluster.call("PATCH", f"{fleet.MACHINES}/{fleet.name(n)}", {"metadata": {"finalizers": None}})
            cluster.call("DELETE", f"{fleet.MACHINES}/{fleet.name(n)}")
            cluster.call("DELETE", f"/api/v1/nodes/{fleet.name(n)}")
            living.append(new := next(new_numbers))
            cloud.servers[fleet.identifier("vm", new)] = fleet.server(new)
            cluster.call("POST", fleet.MACHINES, fleet.machine(new))
            cluster.call("POST", "/api/v1/nodes", fleet.node(new))
    print(f"{terminations} terminations, {daemon.passes() - passes} passes, {len(exposed)} of them while a Ready Node had no VM")
    print(f"{len(unreadable)} passes reported cloud-unreadable")
