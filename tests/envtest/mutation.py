"""What webhooks are shown of one another's changes, and what is kept of them."""

import json

from plane import Plane
from scripted import Scripted, answered, bundle, configured, hook, http, patched
from transcript import Client
from webhook import Json
from widgets import Widgets

CORE = "/api/v1/namespaces/default"


def add(path: str, value: Json) -> Json:
    return {"op": "add", "path": path, "value": value}


class Recorder:
    """Webhooks that note what they are shown, and answer with the patches under their names."""

    def __init__(self, plane: Plane, admin: Client) -> None:
        self.admin, self.trusted = admin, bundle(plane.authority)
        self.server = Scripted(plane.serving_identity("recorder"))
        self.server.script = self.review
        self.patches: dict[str, list[Json]] = {}
        self.calls: list[str] = []

    def hook(self, name: str, rule: Json, **more: Json) -> Json:
        return hook(name, self.server.url, self.trusted, rule, **more)

    def review(self, review: Json, target: str) -> bytes:
        name, request = target[1:].partition("?")[0], review["request"]
        shown = request["object"] or request["oldObject"]
        seen = [request["operation"], request["kind"]["version"], request.get("name"), request.get("subResource")]
        seen += [shown["metadata"].get("labels"), shown.get("spec"), request["options"]]
        self.calls.append(f"{name} saw {json.dumps(seen, sort_keys=True)}")
        return patched(review, *self.patches[name]) if name in self.patches else http(answered(review))

    def ask(self, code: int, method: str, path: str, body: Json = None) -> Json:
        self.calls.clear()
        answer = self.admin.ask(code, method, path, body)
        print(*self.calls, *self.admin.warnings, sep="\n")
        return answer


def custom_resources(recorder: Recorder, widgets: Widgets) -> None:
    def rule(version: str) -> Json:
        return {"apiGroups": [widgets.group], "apiVersions": [version], "resources": ["widgets", "widgets/*"]}

    def new(name: str, hooks: str) -> Json:
        return widgets.new("v1", name, size=1) | {"metadata": {"name": name, "labels": {"hook": hooks}}}

    admin, v1, trial = recorder.admin, widgets.v1, f"{widgets.v1}?dryRun=All"
    mutators = [
        ("one.first", "v1"),
        ("one.second", "v1"),
        ("two.first", "v2"),
        ("two.second", "v2"),
        ("two.last", "v1"),
    ]
    validators = [recorder.hook("one.judge", rule("v1")), recorder.hook("two.judge", rule("v2"))]
    with (
        configured(admin, "mutating", [recorder.hook(name, rule(version)) for name, version in mutators]),
        configured(admin, "validating", validators),
    ):
        recorder.patches = {"one.first": [add("/spec/undeclared", 1), {"op": "remove", "path": "/spec/colour"}]}
        recorder.ask(201, "POST", v1, new("a", "one"))
        recorder.ask(200, "PATCH", f"{v1}/a", {})
        recorder.ask(200, "PATCH", f"{v1}/a/status", {"status": {"ready": 1}})
        recorder.patches = {"one.first": [add("/spec/note", None)]}
        recorder.ask(422, "POST", trial, new("b", "one"))
        recorder.patches = {"one.first": [add("/spec/size", 2.0)]}
        recorder.ask(422, "POST", trial, new("b", "one"))
        recorder.patches = {
            "one.first": [add("/metadata/managedFields", [{"manager": "m"}]), add("/metadata/other", 1)]
        }
        recorder.ask(201, "POST", trial, new("b", "one"))
        recorder.patches = {"two.first": [add("/spec/undeclared", 1)], "two.second": [add("/spec/scale/count", 2)]}
        recorder.ask(201, "POST", v1, new("b", "two"))
        recorder.ask(200, "APPLY", f"{v1}/b?force=true", new("b", "two"))
        recorder.patches = {}
        recorder.ask(200, "PATCH", f"{v1}/b/scale", {"spec": {"replicas": 3}})
        recorder.ask(200, "DELETE", f"{v1}/b")
        recorder.ask(200, "DELETE", v1)


def built_in_kinds(recorder: Recorder) -> None:
    admin, pods = recorder.admin, {"resources": ["pods"]}
    reviews = {"apiGroups": ["authentication.k8s.io"], "resources": ["tokenreviews"]}
    hooks = [recorder.hook("pod.again", pods, reinvocationPolicy="IfNeeded"), recorder.hook("review", reviews)]
    pod = {"metadata": {"name": "b", "labels": {"hook": "pod"}}, "spec": {"containers": [{"name": "c", "image": "i"}]}}
    with configured(admin, "mutating", hooks):
        # The server's own plugin puts its tolerations back, which is a reason to call the webhook again.
        recorder.patches = {"pod.again": [add("/spec/tolerations", [])]}
        recorder.ask(201, "POST", f"{CORE}/pods?dryRun=All", pod)
        recorder.patches = {"pod.again": [add("/spec/hostname", 1)]}
        recorder.ask(500, "POST", f"{CORE}/pods?dryRun=All", pod)
        recorder.patches = {"pod.again": [{"op": "remove", "path": "/spec/hostname"}]}
        recorder.ask(500, "POST", f"{CORE}/pods?dryRun=All", pod)
        review = {"metadata": {"labels": {"hook": "review"}}, "spec": {"token": "t"}}
        recorder.calls.clear()
        admin.send("POST", "/apis/authentication.k8s.io/v1/tokenreviews", review)
        print(*recorder.calls)


def play(plane: Plane, admin: Client, widgets: Widgets) -> None:
    recorder = Recorder(plane, admin)
    custom_resources(recorder, widgets)
    built_in_kinds(recorder)
