"""Answers in other forms than an object's JSON: protobuf, tables and discovery."""

import json
import re
from dataclasses import replace

from transcript import Client
from webhook import Json
from widgets import Widgets

CORE = "/api/v1/namespaces/default"
APPS = "/apis/apps/v1/namespaces/default"
PROTOBUF = "application/vnd.kubernetes.protobuf"
AGGREGATED = ";g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


def view(kind: str) -> str:
    return f";as={kind};g=meta.k8s.io;v=v1"


def compact(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))


def protobuf(admin: Client, widgets: Widgets) -> None:
    only, first = replace(admin, accept=PROTOBUF), replace(admin, accept=f"{PROTOBUF}, application/json")
    metadata = replace(admin, accept=f"{PROTOBUF}{view('PartialObjectMetadata')}, application/json")
    listed = replace(admin, accept=PROTOBUF + view("PartialObjectMetadataList"))
    secrets, secret = (
        f"{CORE}/secrets",
        {"metadata": {"name": "a", "labels": {"z": "", "a": "b"}}, "data": {"k": "AAE="}},
    )
    only.ask(200, "GET", secrets)
    only.ask(201, "POST", secrets, secret)
    only.ask(409, "POST", secrets, secret)
    first.ask(422, "POST", secrets, {})
    first.ask(200, "GET", secrets)
    only.ask(200, "GET", f"{secrets}?watch=true&resourceVersion=0", events=1)
    metadata.ask(200, "GET", f"{secrets}/a")
    metadata.ask(404, "GET", f"{secrets}/b")
    metadata.ask(200, "GET", f"{secrets}?watch=true&resourceVersion=0", events=1)
    listed.ask(200, "GET", secrets)
    print(replace(admin, accept=PROTOBUF + view("Table")).send("GET", secrets)[0])
    only.ask(400, "GET", f"{secrets}?timeout=soon")
    only.ask(200, "DELETE", f"{secrets}/a")
    for path in (
        f"{APPS}/deployments/a",
        f"{APPS}/deployments/a/scale",
        f"{CORE}/pods/a",
        "/apis/apps",
        "/apis/apps/v1",
    ):
        only.ask(200, "GET", path)
    only.ask(200, "PATCH", f"{widgets.definition}?dryRun=All", {"metadata": {"managedFields": [{}]}})
    replace(admin, accept=PROTOBUF + AGGREGATED).ask(200, "GET", "/api")

    only.ask(406, "GET", widgets.v1)
    first.ask(200, "GET", f"{widgets.v1}/a")
    first.ask(404, "GET", f"{widgets.v1}/b")
    first.ask(200, "GET", f"{widgets.v1}/a/scale")
    metadata.ask(200, "GET", f"{widgets.v2}/a")
    metadata.ask(200, "GET", f"{widgets.v1}?watch=true&resourceVersion=0", events=1)
    listed.ask(200, "GET", widgets.v1)


def tables(admin: Client, widgets: Widgets) -> None:
    tabular = replace(admin, accept="application/json" + view("Table"))
    pods, watch = f"{CORE}/pods", "watch=true&resourceVersion=0"
    for path in (pods, f"{pods}/a?includeObject=Object", f"{pods}?includeObject=None", f"{CORE}/secrets", widgets.v1):
        for url, events in ((path, 0), (f"{path}?{watch}", 1))[: 2 if path in (pods, widgets.v1) else 1]:
            code, text = tabular.send("GET", url, events=events)
            # The fake has none of Kubernetes' prose, and ages pass.
            admin.show(f"GET {url}", code, re.sub(r'(?<="description":)"(\\.|[^"\\])*"|"\d+(s|m(\d+s)?)"', '""', text))


def discovery(admin: Client, widgets: Widgets) -> None:
    for path in (
        "/api/v1",
        "/apis/autoscaling",
        "/apis/apps/v1",
        f"/apis/{widgets.group}",
        f"/apis/{widgets.group}/v2",
    ):
        admin.ask(200, "GET", path)
    replace(admin, accept="application/json" + AGGREGATED).ask(200, "GET", "/api")
    print(admin.send("GET", "/apis")[1][:300])
    for path in ("/api", "/version"):
        print(path, re.findall(r'"(\w+)":', admin.send("GET", path)[1]))


def raw_json(admin: Client) -> None:
    """A field that Go holds as bytes keeps the order in which it was sent."""
    revisions = f"{APPS}/controllerrevisions"
    revision = {"metadata": {"name": "a"}, "revision": 1, "data": {"z": {"y": "é", "b": 1.0}, "a": [{"d": 1, "c": 2}]}}
    admin.ask(201, "POST", revisions, compact(revision))
    admin.ask(200, "PATCH", f"{revisions}/a", {"revision": 2})
    admin.ask(200, "PUT", f"{revisions}/a", compact(revision | {"revision": 3}))
    admin.ask(200, "GET", revisions)
    replace(admin, accept=PROTOBUF).ask(200, "GET", f"{revisions}/a")
    admin.ask(201, "POST", revisions, revision | {"metadata": {"name": "spaced"}, "data": {"z": "<", "a": " "}})
    typed = {"apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": {"name": "b"}}
    admin.ask(201, "APPLY", f"{revisions}/b", revision | typed)
    opaque = {"driver": "example.com", "parameters": {"z": 1, "a": 2}}
    classes = "/apis/resource.k8s.io/v1/deviceclasses"
    admin.ask(201, "POST", classes, compact({"metadata": {"name": "a"}, "spec": {"config": [{"opaque": opaque}]}}))
    admin.ask(200, "PATCH", f"{classes}/a", {"metadata": {"labels": {"a": "b"}}})
    admin.ask(
        200, "PATCH", f"{classes}/a", {"spec": {"config": [{"opaque": opaque | {"parameters": {"y": 1, "b": 2}}}]}}
    )


def play(admin: Client, widgets: Widgets) -> None:
    admin.ensure("POST", widgets.v1, widgets.new("v1", "a", size=1))
    admin.until(lambda _, text: "size" in text, "GET", f"{widgets.v1}?resourceVersion=0")
    protobuf(admin, widgets)
    tables(admin, widgets)
    discovery(admin, widgets)
    raw_json(admin)
