#!/usr/bin/env python3
"""Stands in for the entrypoint of Scylla's image, for Scylla and for its REST API.

It follows scylladb/scylladb at 4.4.2: the flags of dist/docker/redhat/commandlineparser.py, the routes of
api/api-doc/storage_service.json, and the checks of init.cc, alternator/executor.cc and service/storage_service.cc.

Nodes gossip through the file network.json in $WORLD, and dial nobody. $NODE holds this node's disk, its configuration
and the list of its calls. A file named hold-bootstrap or hold-decommission in $WORLD makes that streaming last.
"""

import argparse
import fcntl
import json
import os
import signal
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

WORLD = Path(os.environ["WORLD"])
NODE = Path(os.environ["NODE"])
SAVED = NODE / "disk/data/system/local.json"
PARENT = os.getppid()

Network = dict[str, dict[str, Any]]


class Refusal(Exception):
    """What Scylla would throw."""


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in [
        "seeds",
        "cluster-name",
        "endpoint-snitch",
        "replace-address-first-boot",
        "alternator-write-isolation",
    ]:
        parser.add_argument(f"--{flag}")
    for flag in ["listen", "broadcast", "broadcast-rpc"]:
        parser.add_argument(f"--{flag}-address")
    for flag in ["smp", "alternator-port", "developer-mode"]:
        parser.add_argument(f"--{flag}", type=int)
    return parser.parse_args()


@contextmanager
def gossip() -> Iterator[Network]:
    """Every node that any ring knows, by address."""
    path = WORLD / "network.json"
    with open(WORLD / "network.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        network: Network = json.loads(path.read_text()) if path.exists() else {}
        yield network
        draft = path.with_suffix(".new")
        draft.write_text(json.dumps(network))
        draft.replace(path)


def log(call: str) -> None:
    with open(NODE / "calls", "a") as calls:
        print(call, file=calls)


def stream(kind: str) -> None:
    while (WORLD / f"hold-{kind}").exists():
        time.sleep(0.02)


class Node:
    def __init__(self, flags: argparse.Namespace) -> None:
        self.flags = flags
        self.address: str = flags.broadcast_address or flags.listen_address
        self.seeds: list[str] = sorted((flags.seeds or self.address).split(","))
        self.mode = "STARTING"
        self.serves_clients = False
        self.saved: dict[str, Any] = json.loads(SAVED.read_text()) if SAVED.exists() else {}

    def save(self, **fields: Any) -> None:
        self.saved.update(fields)
        SAVED.parent.mkdir(parents=True, exist_ok=True)
        SAVED.write_text(json.dumps(self.saved))

    def place(self) -> dict[str, str]:
        if self.flags.endpoint_snitch != "GossipingPropertyFileSnitch":
            return {"dc": "datacenter1", "rack": "rack1"}
        lines = (NODE / "config/cassandra-rackdc.properties").read_text().splitlines()
        properties = dict(line.split("=") for line in lines)
        return {"dc": properties["dc"], "rack": properties["rack"]}

    def check_configuration(self) -> None:
        flags = self.flags
        if flags.listen_address == "0.0.0.0" and not (flags.broadcast_address and flags.broadcast_rpc_address):
            raise Refusal("a wildcard address needs both broadcast addresses")
        if flags.replace_address_first_boot and self.address in self.seeds:
            raise Refusal("a node that replaces another cannot be a seed")
        if flags.alternator_port and not flags.alternator_write_isolation:
            raise Refusal("Alternator needs a write isolation policy")
        if self.saved.get("state") == "decommissioned":
            raise Refusal("a decommissioned node does not rejoin")
        if self.saved.get("cluster", flags.cluster_name) != flags.cluster_name:
            raise Refusal("the disk belongs to a cluster of another name")

    def find_ring(self, network: Network) -> str:
        """The founder's address, which stands for the ring that an empty node ends up in."""
        replaced = self.flags.replace_address_first_boot
        if not replaced and self.seeds[0] == self.address:
            return self.address
        contacts = [network[seed] for seed in self.seeds if network.get(seed, {}).get("up")]
        contacts = [node for node in contacts if node["cluster"] == self.flags.cluster_name]
        if not contacts:
            raise Refusal("no seed answers")
        ring: str = contacts[0]["ring"]
        peers = {address: node for address, node in network.items() if node["ring"] == ring}
        if replaced and peers.get(replaced, {}).get("status") in (None, "JOINING"):
            raise Refusal("the node to replace has no tokens in gossip")
        if replaced and peers[replaced]["up"]:
            raise Refusal("the node to replace is alive")
        if not replaced and peers.get(self.address, {}).get("status") == "NORMAL":
            raise Refusal("the ring has a node with this address already")
        if not replaced and any(node["up"] and node["status"] != "NORMAL" for node in peers.values()):
            raise Refusal("another node is bootstrapping or leaving")
        return ring

    def start(self) -> None:
        self.check_configuration()
        is_complete = self.saved.get("state") == "complete"
        with gossip() as network:
            ring = self.saved["ring"] if is_complete else self.find_ring(network)
            if is_complete:
                network.pop(self.saved["address"], None)
            network[self.address] = {
                "ring": ring,
                "cluster": self.flags.cluster_name,
                "up": True,
                "status": "NORMAL" if is_complete else "JOINING",
                "flags": vars(self.flags),
                **self.place(),
            }
        self.save(cluster=self.flags.cluster_name, ring=ring, address=self.address)
        if not is_complete:
            self.mode = "JOINING"
            log("bootstrap")
            stream("bootstrap")
            self.save(state="complete")
            with gossip() as network:
                network.pop(self.flags.replace_address_first_boot, None)
                network[self.address]["status"] = "NORMAL"
        self.mode = "NORMAL"
        self.serves_clients = True

    def decommission(self) -> None:
        with gossip() as network:
            if sum(node["ring"] == self.saved["ring"] for node in network.values()) < 2:
                raise Refusal("the last node cannot leave its ring")
            if self.mode != "NORMAL":
                raise Refusal(f"the node is {self.mode}")
            network[self.address]["status"] = self.mode = "LEAVING"
        stream("decommission")
        self.serves_clients = False
        with gossip() as network:
            del network[self.address]
        self.save(state="decommissioned")
        self.mode = "DECOMMISSIONED"

    def hosts(self) -> list[dict[str, str]]:
        with gossip() as network:
            ring = [address for address, node in network.items() if node["ring"] == self.saved.get("ring")]
        return [{"key": address, "value": str(uuid.uuid5(uuid.NAMESPACE_DNS, address))} for address in ring]

    def drain(self) -> None:
        self.serves_clients = False
        self.mode = "DRAINED"

    def end(self) -> None:
        with gossip() as network:
            node = network.get(self.address, {})
            node["up"] = False
            # Scylla takes half a minute to forget a node that went down before it had joined.
            if node.get("status") == "JOINING":
                del network[self.address]


def serve(node: Node) -> None:
    class Api(BaseHTTPRequestHandler):
        def answer(self, status: int, body: object) -> None:
            text = b"" if body is None else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

        def do_GET(self) -> None:
            values = {"operation_mode": node.mode, "native_transport": node.serves_clients, "host_id": node.hosts()}
            route = self.path.removeprefix("/storage_service/")
            self.answer(200 if route in values else 404, values.get(route))

        def do_POST(self) -> None:
            actions = {"decommission": node.decommission, "drain": node.drain}
            route = self.path.removeprefix("/storage_service/")
            if route not in actions:
                return self.answer(404, None)
            log(route)
            try:
                actions[route]()
            except Refusal as refusal:
                log(f"refused: {refusal}")
                return self.answer(500, {"message": str(refusal), "code": 500})
            self.answer(200, None)

        def log_message(self, *_: object) -> None:
            pass

    host, port = os.environ["REST_ADDRESS"].split(":")

    class Server(ThreadingTCPServer):
        allow_reuse_address = True
        daemon_threads = True

    threading.Thread(target=Server((host, int(port)), Api).serve_forever, daemon=True).start()


def main() -> None:
    node = Node(parse_flags())
    ending = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: (log("SIGTERM"), ending.set()))
    serve(node)

    def start() -> None:
        try:
            node.start()
        except Refusal as refusal:
            log(f"refused: {refusal}")
            ending.set()

    threading.Thread(target=start, daemon=True).start()
    # A container's processes end with its first one.
    while not ending.is_set() and os.getppid() == PARENT:
        time.sleep(0.02)
    node.end()


if __name__ == "__main__":
    main()
