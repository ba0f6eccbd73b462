"""Conversion as Cluster API has it: a hub, and a spoke that keeps what it lacks in an annotation."""

import base64
import hashlib
import json
from dataclasses import replace

from plane import Plane
from scripted import Scripted, answered, bundle, http
from transcript import Client
from webhook import Json
from widgets import CRDS, fields

GROUP = "spokes.example.com"
DEFINITION = f"{CRDS}/machines.{GROUP}"
SPOKE, HUB = (f"/apis/{GROUP}/{version}/namespaces/default/machines" for version in ("v1", "v2"))
KEPT = f"{GROUP}/conversion-data"


def convert(machine: Json, api_version: str) -> Json:
    """The hub's `spec.zone` has no place in the spoke, and its `status.conditions` are `status.old` there."""
    spec, status, metadata = machine.get("spec", {}), machine.get("status", {}), machine["metadata"]
    annotations = metadata.setdefault("annotations", {})
    names = {"size": "replicas", "old": "conditions"}
    if api_version.endswith("/v2"):
        spec |= json.loads(annotations.pop(KEPT, "{}"))
    else:
        names = {new: old for old, new in names.items()}
        annotations[KEPT] = json.dumps({"zone": spec.pop("zone")} if "zone" in spec else {})
    for part in (spec, status):
        part |= {new: part.pop(old) for old, new in names.items() if old in part}
    # Go writes an unset field without `omitempty` as null, which the schemas do not allow.
    return machine | {"apiVersion": api_version, "spec": spec | {"unset": None}, "status": status}


def review(review: Json, _: str) -> bytes:
    objects = [convert(machine, review["request"]["desiredAPIVersion"]) for machine in review["request"]["objects"]]
    return http(answered(review, result={"status": "Success"}, convertedObjects=objects))


def versions(storage: str, spoke_is_served: bool = True) -> list[Json]:
    number, text = {"type": "integer"}, {"type": "string"}
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    conditions = {"type": "array", "items": fields(type=text, status=text) | {"required": ["type"]}}
    schemas = {
        "v1": ("size", fields(size=number, unset=text), fields(count=number, old=conditions)),
        "v2": (
            "replicas",
            fields(replicas=number, zone=text, unset=text),
            fields(count=number, conditions=conditions | keyed),
        ),
    }
    return [
        {
            "name": name,
            "served": spoke_is_served or name == "v2",
            "storage": name == storage,
            "schema": {"openAPIV3Schema": fields(spec=spec, status=status)},
            "selectableFields": [{"jsonPath": f".spec.{size}"}],
            "subresources": {
                "status": {},
                "scale": {"specReplicasPath": f".spec.{size}", "statusReplicasPath": ".status.count"},
            },
        }
        for name, (size, spec, status) in schemas.items()
    ]


def new(version: str, name: str, **parts: Json) -> Json:
    return {"apiVersion": f"{GROUP}/{version}", "kind": "Machine", "metadata": {"name": name}} | parts


def settle(admin: Client, *paths: str) -> None:
    """Waits until the real server's caches have the latest write, since an update starts from them."""
    for path in paths:
        latest = admin.ensure("GET", path)["items"]
        admin.until(lambda _, text, it=latest: json.loads(text).get("items") == it, "GET", f"{path}?resourceVersion=0")


def rewrite(admin: Client, path: str, name: str) -> None:
    settle(admin, path)
    before = admin.ensure("GET", f"{path}/{name}")
    after = admin.ask(200, "PUT", f"{path}/{name}", before)
    print("the update was a write:", before["metadata"]["resourceVersion"] != after["metadata"]["resourceVersion"])


def owners(admin: Client) -> None:
    hub, spoke, scaler = (admin.managing_as(name) for name in ("hub", "spoke", "scaler"))
    ready, healthy = ([{"type": name, "status": "True"}] for name in ("Ready", "Healthy"))
    hub.ask(201, "APPLY", f"{HUB}/a", new("v2", "a", spec={"replicas": 1, "zone": "north"}))
    admin.ask(200, "GET", f"{SPOKE}/a")
    rewrite(admin, SPOKE, "a")
    spoke.ask(200, "PATCH", f"{SPOKE}/a", {"spec": {"size": 2}})
    hub.ask(409, "APPLY", f"{HUB}/a", new("v2", "a", spec={"replicas": 1, "zone": "north"}))
    hub.ask(200, "APPLY", f"{HUB}/a/status", new("v2", "a", status={"conditions": ready}))
    spoke.ask(200, "APPLY", f"{SPOKE}/a/status", new("v1", "a", status={"old": healthy}))
    spoke.ask(200, "APPLY", f"{SPOKE}/a/status", new("v1", "a", status={"count": 1}))
    scaler.ask(200, "PATCH", f"{SPOKE}/a/scale", {"spec": {"replicas": 3}})
    admin.ask(200, "GET", f"{HUB}/a")
    scaler.ask(200, "PATCH", f"{HUB}/a/scale", {"spec": {"replicas": 4}})
    spoke.ask(200, "APPLY", f"{SPOKE}/a?force=true", new("v1", "a", spec={"size": 5}))
    hub.ask(200, "APPLY", f"{HUB}/a", new("v2", "a"))
    admin.ask(200, "GET", f"{SPOKE}/a")


def deletions(admin: Client) -> None:
    for name, size in (("b", 7), ("c", 7), ("d", 8)):
        held = {"metadata": {"name": name, "finalizers": ["a.b/c"] * (name == "b")}}
        admin.ask(201, "POST", SPOKE, new("v1", name, spec={"size": size}) | held)
    start = admin.ensure("GET", SPOKE)["metadata"]["resourceVersion"]
    admin.ask(400, "DELETE", f"{SPOKE}?fieldSelector=spec.replicas%3D7")
    admin.ask(200, "DELETE", f"{SPOKE}?fieldSelector=spec.size%3D7")
    admin.ask(200, "PATCH", f"{SPOKE}/b", {"metadata": {"finalizers": None}})
    admin.ask(200, "GET", f"{SPOKE}?watch=true&resourceVersion={start}&fieldSelector=metadata.name%3Db", events=2)
    admin.ask(200, "GET", f"{HUB}?watch=true&resourceVersion={start}&fieldSelector=metadata.name%3Db", events=2)
    replace(admin, accept="application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1").ask(200, "GET", SPOKE)


def migration(admin: Client) -> None:
    """Stores the spoke for a while, and then stops serving it."""
    for storage, path, spec in (("v1", SPOKE, {"size": 9}), ("v2", HUB, {"zone": "south"})):
        admin.ensure("PATCH", DEFINITION, {"spec": {"versions": versions(storage)}})
        admin.until(lambda _, text, it=storage: hash_of(it) in text, "GET", f"/apis/{GROUP}/{storage}")
        settle(admin, SPOKE, HUB)
        admin.ask(200, "PATCH", f"{path}/d", {"spec": spec})
        rewrite(admin, HUB, "a")
        rewrite(admin, HUB, "a")
        admin.ask(200, "GET", SPOKE)
    admin.ensure("PATCH", DEFINITION, {"spec": {"versions": versions("v2", spoke_is_served=False)}})
    admin.until(lambda code, _: code == 404, "GET", SPOKE)
    settle(admin, HUB)
    admin.ask(409, "APPLY", f"{HUB}/a", new("v2", "a", spec={"replicas": 6}))
    admin.ask(200, "APPLY", f"{HUB}/a?force=true", new("v2", "a", spec={"replicas": 6}))


def hash_of(version: str) -> str:
    """The `storageVersionHash` that discovery shows."""
    return base64.b64encode(hashlib.sha256(f"{GROUP}/{version}/Machine".encode()).digest()[:8]).decode()


def faults(admin: Client, server: Scripted) -> None:
    def returning(*objects: Json) -> None:
        success = {"status": "Success"}
        server.script = lambda review, _: http(answered(review, result=success, convertedObjects=objects))
        admin.ask(500, "GET", f"{SPOKE}/a")

    settle(admin, SPOKE)
    returning("text")
    returning(None)
    returning({"apiVersion": f"{GROUP}/v1"})
    returning(new("v1", "a"), new("v1", "a"))
    server.script = lambda review, _: http(answered(review, result="Success"))
    admin.ask(500, "GET", f"{SPOKE}/a")
    server.script = review


def play(plane: Plane, admin: Client) -> None:
    server = Scripted(plane.serving_identity("spokes"))
    server.script = review
    client = {"url": f"{server.url}/convert", "caBundle": bundle(plane.authority)}
    spec = {
        "group": GROUP,
        "scope": "Namespaced",
        "names": {"kind": "Machine", "plural": "machines"},
        "versions": versions("v2"),
        "conversion": {
            "strategy": "Webhook",
            "webhook": {"clientConfig": client, "conversionReviewVersions": ["v1beta1"]},
        },
    }
    admin.ensure("POST", CRDS, {"metadata": {"name": f"machines.{GROUP}"}, "spec": spec})
    settle(admin, SPOKE, HUB)
    owners(admin)
    deletions(admin)
    faults(admin, server)
    migration(admin)
