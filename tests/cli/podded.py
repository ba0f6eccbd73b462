"""An operator that runs as in a pod. It gives each Cat a ConfigMap and a Secret, and repairs only the first.

Its webhook names a Cat after the ConfigMap `names`, which it asks the API for, and refuses a Cat that is called `dog`.
It also converts between v1 of a Cat, which has a `colour`, and v2, which has a `color`.
"""

import argparse
import base64
import http.server
import json
import os
import ssl
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--certs")
parser.add_argument("--config")
parser.add_argument("--port", type=int)
parser.add_argument("--in-cluster", action="store_true")
flags = parser.parse_args()

if flags.in_cluster:
    account = Path("/var/run/secrets/kubernetes.io/serviceaccount")
    server = "https://{KUBERNETES_SERVICE_HOST}:{KUBERNETES_SERVICE_PORT}".format(**os.environ)
    trust = ssl.create_default_context(cafile=account / "ca.crt")
    token = {"Authorization": "Bearer " + (account / "token").read_text()}
    Path("left-behind").write_text((account / "namespace").read_text())
else:
    server = json.loads(Path(os.environ["KUBECONFIG"]).read_text())["clusters"][0]["cluster"]["server"]
    trust, token = None, {}
CATS = "/apis/example.com/v1/cats"
CORE = "/api/v1/namespaces/default"


def send(path, body=None):
    headers = {"Content-Type": "application/json", **token}
    request = urllib.request.Request(server + path, body and json.dumps(body).encode(), headers)
    return urllib.request.urlopen(request, context=trust)


def convert(request: dict) -> dict:
    version = request["desiredAPIVersion"]
    key = "colour" if version.endswith("v1") else "color"
    cats = [{**cat, "apiVersion": version, "spec": {key: cat["spec"].popitem()[1]}} for cat in request["objects"]]
    return {"result": {"status": "Success"}, "convertedObjects": cats}


def admit(request: dict) -> dict:
    label = json.load(send("/api/v1/namespaces/cats/configmaps/names"))["data"]["name"]
    patch = json.dumps([{"op": "add", "path": "/metadata/labels", "value": {"name": label}}])
    return {
        "allowed": request["name"] != "dog",
        "status": {"message": "no dogs"},
        "patchType": "JSONPatch",
        "patch": base64.b64encode(patch.encode()).decode(),
    }


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        answer = convert if review["kind"] == "ConversionReview" else admit
        review["response"] = {"uid": request["uid"], **answer(request)}
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def make(plural, cat, **fields):
    owner = {key: cat["metadata"][key] for key in ("name", "uid")} | {"apiVersion": "example.com/v1", "kind": "Cat"}
    try:
        send(f"{CORE}/{plural}", {"metadata": {"name": owner["name"], "ownerReferences": [owner]}, **fields})
    except urllib.error.HTTPError as error:
        if error.code != 409:
            raise


def settings():
    return {"pod": os.environ["POD"], "colour": Path(flags.config, "colour").read_text()}


def repair():
    for line in send(f"{CORE}/configmaps?watch=true"):
        if json.loads(line)["type"] == "DELETED":
            for cat in json.load(send(CATS))["items"]:
                make("configmaps", cat, data=settings())


if flags.port:
    # A webhook may come up well after the watches.
    def serve():
        time.sleep(1)
        listener = http.server.ThreadingHTTPServer(("", flags.port), Webhook)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(Path(flags.certs, "tls.crt"), Path(flags.certs, "tls.key"))
        listener.socket = context.wrap_socket(listener.socket, server_side=True)
        listener.serve_forever()

    threading.Thread(target=serve, daemon=True).start()
threading.Thread(target=repair, daemon=True).start()
# Stored Cats cannot be read in another version until the webhook is up.
while True:
    try:
        send(CATS)
        break
    except urllib.error.HTTPError as error:
        if error.code != 500:
            raise
        time.sleep(0.25)
for line in send(CATS + "?watch=true"):
    event = json.loads(line)
    if event["type"] == "ADDED":
        make("configmaps", event["object"], data=settings() | event["object"].get("spec", {}))
        make("secrets", event["object"])
time.sleep(3600)
