"""A conversion and admission webhook for Widgets, whose `spec.size` in v1 is `spec.scale.count` in v2."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from plane import HOST, Identity

Json = Any


def convert(widget: Json, version: str, fault: str) -> Json:
    spec, metadata = widget.get("spec", {}), widget["metadata"]
    labels = metadata.setdefault("labels", {})
    if version.endswith("/v2"):
        labels["shown-as"] = "v2"
        if "size" in spec:
            spec["scale"] = {"count": spec.pop("size")}
    else:
        labels.pop("shown-as", None)
        if "count" in (scale := spec.pop("scale", {})):
            spec["size"] = scale["count"]
    if not labels:
        del metadata["labels"]
    widget["apiVersion"] = version
    match fault:
        case "name" | "namespace" | "uid":
            metadata[fault] = "other"
        case "kind" | "apiVersion":
            widget[fault] = "other"
        case "label":
            metadata["labels"] = {"no spaces": "a"}
        case "label-type":
            metadata["labels"] = {"a": 1}
        case "annotation":
            metadata["annotations"] = {"no spaces": "a"}
        case "harmless":
            metadata |= {"finalizers": ["a.b/c"], "generation": 9, "annotations": {"added": "yes"}}
            spec["undeclared"] = True
    return widget


def conversion(request: Json, fault: str) -> Json:
    objects = [convert(widget, request["desiredAPIVersion"], fault) for widget in request["objects"]]
    faults: dict[str, Json] = {
        "refusal": {"result": {"status": "Failure", "message": "not today"}},
        "no-result": {"result": {}},
        "no-objects": {"convertedObjects": []},
        "review-uid": {"uid": "other"},
    }
    return {"result": {"status": "Success"}, "convertedObjects": objects} | faults.get(fault, {})


def admission(request: Json) -> Json:
    """Writes down who sent the object and how it was shown."""
    seen = {"by": request["userInfo"]["username"], "spec": request["object"]["spec"], "as": request["kind"]["version"]}
    patch = [{"op": "add", "path": "/spec/note", "value": json.dumps(seen, sort_keys=True)}]
    return {"allowed": True, "patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}


class Webhook(ThreadingHTTPServer):
    """Serves until the program ends. `fault` is what it does wrong with an object that is called `fault`."""

    def __init__(self, identity: Identity) -> None:
        super().__init__((HOST, 0), Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(identity.certificate, identity.key)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"https://{HOST}:{self.server_port}"
        self.fault = ""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A server that is killed drops its connections, which is no news."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Webhook

    def do_GET(self) -> None:
        self.answer(405, "a review is posted", {"Content-Type": "text/plain"})

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        # `self.path` hides doubled slashes.
        path = self.requestline.split()[1].partition("?")[0]
        names = [widget["metadata"].get("name", "") for widget in request.get("objects", [])]
        fault = self.server.fault if any(name.startswith("fault") for name in names) else ""
        if path.startswith("/redirect/"):
            return self.answer(int(path.removeprefix("/redirect/")), "", {"Location": "/admit"})
        if path not in ("/admit", "/convert") or fault.isdigit():
            return self.answer(int(fault or 404), "out of order\n", {"Content-Type": "text/plain"})
        response = admission(request) if path == "/admit" else conversion(request, fault)
        review["response"] = {"uid": request["uid"]} | response
        faults = {"empty": {}, "no-response": review | {"response": None}}
        self.answer(200, json.dumps(faults.get(fault, review)), {"Content-Type": "application/json"})

    def answer(self, code: int, text: str, headers: dict[str, str]) -> None:
        self.send_response(code)
        for name, value in (headers | {"Content-Length": str(len(text))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
