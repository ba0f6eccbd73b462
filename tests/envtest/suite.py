"""Starts the assets as envtest does, and prints what they answer. `ci/envtest` compares the output of two runs."""

import base64
import contextlib
from dataclasses import replace

import failures
import formats
import mutation
import spokes
from plane import HOST, Plane, free_ports
from transcript import Client
from webhook import Webhook
from widgets import Widgets

MUTATORS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
CORE = "/api/v1/namespaces/default"
RBAC = "/apis/rbac.authorization.k8s.io/v1/namespaces/default"
METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
FAULTS = """refusal no-result no-objects no-response review-uid empty name namespace uid kind apiVersion label
    label-type annotation 404 500"""


def client_certificates(plane: Plane, admin: Client) -> None:
    reader = Client(plane, plane.add_user("reader", "readers"), "reader")
    maps = f"{CORE}/configmaps"
    reader.ask(403, "GET", f"{maps}/a")
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}
    admin.ask(201, "POST", f"{RBAC}/roles", {"metadata": {"name": "read"}, "rules": [rule]})
    binding = {"roleRef": {"kind": "Role", "name": "read"}, "subjects": [{"kind": "Group", "name": "readers"}]}
    admin.ask(201, "POST", f"{RBAC}/rolebindings", {"metadata": {"name": "read"}} | binding)
    reader.until(lambda code, _: code == 404, "GET", f"{maps}/a")
    reader.ask(404, "GET", f"{maps}/a")
    reader.ask(403, "GET", maps)
    Client(plane, plane.anonymous(), "nobody").ask(403, "GET", maps)
    Client(plane, plane.add_user("stranger", "system:masters", issuer=plane.authority), "stranger").ask(
        401, "GET", maps
    )


def built_in_kinds(admin: Client) -> None:
    maps = f"{CORE}/configmaps"
    start = admin.ensure("GET", maps)["metadata"]["resourceVersion"]
    page = {"metadata": {"name": "a", "labels": {"z": "1", "a": "2"}}, "data": {"z": "<b>é & \u2028\b</b>", "a": ""}}
    admin.ask(201, "POST", maps, page)
    admin.ask(409, "POST", maps, page)
    admin.ask(422, "POST", maps, {"metadata": {"name": "<"}})
    admin.ask(201, "POST", f"{maps}?dryRun=All", {"metadata": {"name": "b"}})
    admin.ask(201, "POST", maps, {"metadata": {"name": "b"}})
    admin.ask(200, "GET", f"{maps}?limit=1")
    admin.ask(200, "GET", f"{maps}?labelSelector=none&pretty=true")
    replace(admin, accept=METADATA).ask(200, "GET", f"{maps}/a")
    admin.ask(200, "DELETE", f"{maps}/a")
    admin.ask(200, "GET", f"{maps}?watch=true&resourceVersion={start}", events=3)

    ports = [{"name": "b", "port": 443}, {"name": "a", "port": 80}]
    admin.ask(201, "POST", f"{CORE}/services", {"metadata": {"name": "a"}, "spec": {"ports": ports}})
    container = {"name": "c", "image": "i", "readinessProbe": {"httpGet": {"port": 80}}}
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [container]}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    deployments = "/apis/apps/v1/namespaces/default/deployments"
    admin.ask(201, "POST", deployments, {"metadata": {"name": "a"}, "spec": spec})
    admin.ask(200, "GET", f"{deployments}/a/scale")
    admin.ask(200, "GET", f"{deployments}/a?pretty=true")
    admin.ask(201, "POST", f"{CORE}/pods", {"metadata": {"name": "a"}, "spec": template["spec"]})
    event = {"metadata": {"name": "a"}, "involvedObject": {"kind": "Pod", "namespace": "default"}, "message": "m"}
    admin.ask(201, "POST", f"{CORE}/events", event)
    admin.ask(200, "GET", "/apis/events.k8s.io/v1/namespaces/default/events?fieldSelector=metadata.name%3Da")


def reads_and_writes(admin: Client, widgets: Widgets) -> None:
    v1, v2 = widgets.v1, widgets.v2
    admin.ask(200, "PATCH", f"{widgets.definition}?dryRun=All", {"metadata": {"managedFields": [{}]}})
    start = admin.ensure("GET", v2)["metadata"]["resourceVersion"]
    admin.ask(201, "POST", v1, widgets.new("v1", "a", size=1, note="<&>"))
    admin.ask(201, "POST", f"{v2}?dryRun=All", widgets.new("v2", "b", scale={"count": 2}))
    created = admin.ask(201, "POST", v2, widgets.new("v2", "b", scale={"count": 2}))
    admin.ask(200, "GET", f"{v1}/b")
    admin.ask(200, "GET", f"{v2}/a")
    replace(admin, accept=METADATA).ask(200, "GET", f"{v2}/a")
    first = admin.ask(200, "GET", f"{v2}?limit=1")
    admin.ask(200, "GET", f"{v2}?limit=1&continue={first['metadata']['continue']}")
    admin.ask(200, "GET", f"{v2}?labelSelector=shown-as&fieldSelector=spec.scale.count%3D2")
    admin.ask(200, "GET", f"{v1}?labelSelector=shown-as")

    unchanged = admin.ask(200, "PUT", f"{v2}/b", created)
    print("the update was a write:", unchanged["metadata"]["resourceVersion"] != created["metadata"]["resourceVersion"])
    admin.managing_as("patcher").ask(200, "PATCH", f"{v2}/a", {"spec": {"scale": {"count": 2}}})
    admin.managing_as("reporter").ask(200, "PATCH", f"{v2}/a/status", {"status": {"ready": 1}})
    admin.ask(200, "GET", f"{v2}/a/scale")
    admin.managing_as("scaler").ask(200, "PATCH", f"{v1}/a/scale", {"spec": {"replicas": 3}})
    admin.ask(200, "GET", f"{v2}/a")
    admin.ask(200, "DELETE", f"{v2}/b")
    admin.ask(200, "GET", f"{v2}?watch=true&resourceVersion={start}", events=6)
    admin.ask(200, "GET", f"{v2}?watch=true&resourceVersion={start}&fieldSelector=spec.scale.count%3D2", events=5)
    admin.ask(200, "GET", f"{v2}?watch=true&resourceVersion=0", events=1)
    admin.ask(200, "DELETE", v2)


def server_side_apply(admin: Client, widgets: Widgets) -> None:
    v1, v2 = f"{widgets.v1}/a", f"{widgets.v2}/a"
    old, new = admin.managing_as("old"), admin.managing_as("new")
    old.ask(201, "APPLY", v1, widgets.new("v1", "a", size=1, note="first"))
    new.ask(409, "APPLY", v2, widgets.new("v2", "a", scale={"count": 2}))
    new.ask(200, "APPLY", v2, widgets.new("v2", "a", scale={"count": 1}))
    old.ask(200, "APPLY", v1, widgets.new("v1", "a", note="the size has another owner"))
    old.ask(409, "APPLY", v1, widgets.new("v1", "a", size=3))
    old.ask(200, "APPLY", f"{v1}?force=true", widgets.new("v1", "a", size=3, note="forced"))
    old.ask(200, "APPLY", v2, widgets.new("v2", "a", scale={"count": 3}))
    old.ask(200, "APPLY", v1, widgets.new("v1", "a", note="the size goes"))


def without_a_webhook(admin: Client, widgets: Widgets) -> None:
    v1, v2 = f"{widgets.v1}/a", f"{widgets.v2}/a"
    old, new = admin.managing_as("old"), admin.managing_as("new")
    old.ask(201, "APPLY", v1, widgets.new("v1", "a", size=1, note="first"))
    new.ask(409, "APPLY", v2, widgets.new("v2", "a", note="second"))
    new.ask(500, "APPLY", v2, widgets.new("v2", "a", scale={"count": 2}))
    new.ask(200, "PATCH", v2, {"spec": {"scale": {"count": 2}, "note": "second"}})


def admission(admin: Client, widgets: Widgets, webhook: Webhook, bundle: str) -> None:
    rule = {"apiGroups": [widgets.group], "apiVersions": ["v2"], "resources": ["widgets"], "operations": ["CREATE"]}
    paths = {"//admit": 201, "/a/../admit/": 201, "/redirect/307": 201, "/redirect/302": 500, "/missing": 500}
    hooks = [
        {
            "name": f"hook-{number}.example.com",
            "clientConfig": {"url": webhook.url + path, "caBundle": bundle},
            "objectSelector": {"matchLabels": {"hook": str(number)}},
            "rules": [rule],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        for number, path in enumerate(paths)
    ]
    admin.ensure("POST", MUTATORS, {"metadata": {"name": "widgets"}, "webhooks": hooks})
    for number, code in enumerate(paths.values()):
        widget = widgets.new("v1", "a", size=1)
        widget["metadata"]["labels"] = {"hook": str(number)}
        admin.until(lambda _, text: "note" in text or "webhook" in text, "POST", f"{widgets.v1}?dryRun=All", widget)
        admin.ask(code, "POST", f"{widgets.v1}?dryRun=All", widget)


def faulty_webhook(admin: Client, widgets: Widgets, webhook: Webhook) -> None:
    v1, v2 = f"{widgets.v1}/fault", f"{widgets.v2}/fault"
    admin.ask(201, "POST", widgets.v1, widgets.new("v1", "fault", size=1))
    admin.until(lambda _, text: "shown-as" in text, "GET", f"{widgets.v2}?resourceVersion=0")
    for webhook.fault in FAULTS.split():
        admin.ask(500, "GET", v2)
    webhook.fault = "harmless"
    admin.ask(200, "GET", v2)
    webhook.fault = "refusal"
    admin.ask(200, "GET", v1)
    admin.ask(200, "GET", f"{widgets.v2}?resourceVersion=0")
    admin.ask(200, "GET", f"{v2}?resourceVersion=0")
    admin.ask(500, "POST", widgets.v2, widgets.new("v2", "fault-too"))
    admin.ask(500, "PATCH", v2, {"spec": {"note": "a"}})
    admin.ask(500, "APPLY", v2, widgets.new("v2", "fault", note="a"))
    admin.ask(500, "GET", f"{v2}/scale")
    admin.ask(500, "DELETE", v2)
    admin.ask(200, "DELETE", v1)
    webhook.fault = ""


def absent_webhook(admin: Client, widgets: Widgets) -> None:
    admin.ask(200, "GET", widgets.v2)
    admin.ask(500, "POST", widgets.v2, widgets.new("v2", "a"))
    admin.ask(201, "POST", widgets.v1, widgets.new("v1", "a"))
    admin.ask(500, "GET", f"{widgets.v2}/a")
    admin.ask(200, "GET", widgets.v1)


def storage_version_change(admin: Client, widgets: Widgets, webhook: Webhook) -> None:
    v1, v2 = f"{widgets.v1}/fault", f"{widgets.v2}/fault"
    admin.ask(201, "POST", widgets.v1, widgets.new("v1", "fault", size=1))
    admin.ensure("PATCH", widgets.definition, {"spec": {"versions": widgets.versions("v2")}})
    print(admin.ensure("GET", widgets.definition)["status"]["storedVersions"])
    # Only the schema of v1 has a default, so its absence shows that v2 is stored.
    dry_run = f"{widgets.v2}?dryRun=All"
    admin.until(lambda code, text: code == 201 and "colour" not in text, "POST", dry_run, widgets.new("v2", "b"))
    admin.ask(201, "POST", widgets.v2, widgets.new("v2", "b", scale={"count": 2}))
    widgets.settle()
    admin.ask(200, "GET", widgets.v1)
    admin.ask(200, "GET", widgets.v2)

    # An update that changes nothing moves the object to the new storage version.
    admin.ask(200, "PUT", v2, admin.ensure("GET", v2))
    widgets.settle()
    webhook.fault = "refusal"
    admin.ask(200, "GET", v2)
    admin.ask(500, "GET", v1)
    webhook.fault = ""

    admin.ensure("PATCH", f"{widgets.definition}/status", {"status": {"storedVersions": ["v2"]}})
    admin.ensure("PATCH", widgets.definition, {"spec": {"versions": widgets.versions("v2")[1:]}})
    admin.until(lambda code, _: code == 404, "GET", v1)
    admin.ensure("GET", f"{widgets.v2}?labelSelector=none")
    admin.ask(500, "APPLY", v2, widgets.new("v2", "fault", note="an owner's version is gone"))
    admin.ask(200, "PATCH", v2, {"spec": {"note": "an owner's version is gone"}})


def play(plane: Plane, admin: Client) -> None:
    webhook = Webhook(plane.serving_identity("webhook"))
    bundle = base64.b64encode(plane.authority.certificate.read_bytes()).decode()
    served = {"url": f"{webhook.url}/convert", "caBundle": bundle}
    absent = {"url": f"https://{HOST}:{free_ports(1)[0]}/convert", "caBundle": bundle}
    built_in_kinds(admin)
    reads_and_writes(admin, Widgets(admin, "plain", served))
    server_side_apply(admin, Widgets(admin, "apply", served))
    without_a_webhook(admin, Widgets(admin, "none", None))
    admission(admin, Widgets(admin, "admission", served), webhook, bundle)
    faulty_webhook(admin, Widgets(admin, "faulty", served), webhook)
    storage_version_change(admin, Widgets(admin, "storage", served), webhook)
    spokes.play(plane, admin)
    formats.play(admin, Widgets(admin, "formats", served))
    mutation.play(plane, admin, Widgets(admin, "mutation", served))
    failures.play(plane, admin)
    absent_webhook(admin, Widgets(admin, "absent", absent))


def main() -> None:
    with contextlib.ExitStack() as stack:
        plane = Plane(stack)
        plane.start()
        admin = Client(plane, plane.add_user("admin", "system:masters"))
        admin.ensure("GET", CORE)
        client_certificates(plane, admin)
        play(plane, admin)


if __name__ == "__main__":
    main()
