"""An operator that needs only Python's standard library: it copies each ConfigMap into a Secret.

Settings: `flawed` lets the server name the Secret, `lease` renews a Lease all the time, `notify` tells the mock
`audit-log` of each copy, and `poll` lists ten times a second in place of watching. With an argument, it leaves a Secret of
that name half a second after SIGTERM.
"""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

SETTINGS = json.loads(os.environ["UNDERSTUDY_SETTINGS"])
with open(os.environ["KUBECONFIG"]) as file:
    CONFIG = json.load(file)
SERVER = CONFIG["clusters"][0]["cluster"]["server"]
NAMESPACE = CONFIG["contexts"][0]["context"]["namespace"]
CORE = f"{SERVER}/api/v1/namespaces/{NAMESPACE}"


def send(method: str, url: str, body: Any = None) -> Iterator[Any]:
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {CONFIG['users'][0]['user']['token']}"}
    request = Request(url, body and json.dumps(body).encode(), headers, method=method)
    return map(json.loads, urlopen(request))


def create(url: str, body: Any) -> None:
    try:
        send("POST", url, body)
    except HTTPError as error:
        if error.code != 409:
            raise


def copy(source: Any) -> None:
    name = source["metadata"]["name"]
    metadata = {"generateName": name} if SETTINGS.get("flawed") else {"name": name}
    create(f"{CORE}/secrets", {"metadata": metadata, "stringData": source["data"]})
    print("copied", name)
    if SETTINGS.get("notify"):
        create(os.environ["UNDERSTUDY_MOCK_AUDIT_LOG"] + "/entries", {"copied": name})


def say_farewell(*_: object) -> None:
    time.sleep(0.5)
    create(f"{CORE}/secrets", {"metadata": {"name": sys.argv[1]}})
    os._exit(3)


if sys.argv[1:]:
    signal.signal(signal.SIGTERM, say_farewell)


def renew_lease() -> None:
    leases = f"{SERVER}/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"
    create(leases, {"metadata": {"name": "leader"}})
    while True:
        lease = next(send("GET", f"{leases}/leader"))
        lease["spec"]["leaseTransitions"] = lease["spec"].get("leaseTransitions", 0) + 1
        send("PUT", f"{leases}/leader", lease)
        time.sleep(0.1)


if SETTINGS.get("lease"):
    threading.Thread(target=renew_lease, daemon=True).start()
while SETTINGS.get("poll"):
    for item in next(send("GET", f"{CORE}/configmaps"))["items"]:
        copy(item)
    time.sleep(0.1)
while True:
    try:
        for event in send("GET", f"{CORE}/configmaps?watch=true"):
            if event["type"] == "ADDED":
                copy(event["object"])
    except OSError as error:
        if isinstance(error, HTTPError) and error.code == 403:
            raise
        print("starting over:", error)
        time.sleep(0.05)
