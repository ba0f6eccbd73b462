"""An operator with a clock, which needs only Python's standard library.

For a ConfigMap with `after: SECONDS` it waits that long, then makes a Secret of that name, with its own time in an
annotation. Settings: `tick` wakes for nothing that often, `elect` waits to lead behind a 15 s Lease, `pause` sleeps
between the requests of a burst, `ask` calls a URL first and gives up after ten seconds, and `timeout` ends each watch.
With `count` it waits second by second, and with `count: polling` it also reads the ConfigMap each time.
"""

import json
import os
import threading
import time
from datetime import UTC, datetime
from urllib.error import HTTPError
from urllib.request import Request, urlopen

SETTINGS = json.loads(os.environ["UNDERSTUDY_SETTINGS"])
with open(os.environ["KUBECONFIG"]) as file:
    SERVER = json.load(file)["clusters"][0]["cluster"]["server"]
CORE = f"{SERVER}/api/v1/namespaces/default"
LEASES = f"{SERVER}/apis/coordination.k8s.io/v1/namespaces/default/leases"
ME = os.urandom(8).hex()
leads = threading.Event()


def send(method, url, body=None):
    request = Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"}, method=method)
    return map(json.loads, urlopen(request))


def background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


def ring(name, after):
    leads.wait()
    for _ in range(int(after) if "count" in SETTINGS else 0):
        time.sleep(1)
        if SETTINGS["count"] == "polling":
            send("GET", f"{CORE}/configmaps/{name}")
    time.sleep(0 if "count" in SETTINGS else after)
    if "ask" in SETTINGS:
        urlopen(SETTINGS["ask"], timeout=10).read()
    for _ in range(5 if "pause" in SETTINGS else 0):
        send("POST", f"{CORE}/secrets", {"metadata": {"generateName": "burst-"}})
        time.sleep(SETTINGS["pause"])
    now = datetime.now(UTC).isoformat()
    while True:
        try:
            return send("POST", f"{CORE}/secrets", {"metadata": {"name": name, "annotations": {"at": now}}})
        except HTTPError:
            time.sleep(0.25)


def tick():
    while True:
        time.sleep(SETTINGS["tick"])


def elect():
    seen, since = None, time.monotonic()
    while True:
        record = {"holderIdentity": ME, "leaseDurationSeconds": 15}
        try:
            lease = next(send("GET", f"{LEASES}/leader"))
        except HTTPError:
            lease = next(send("POST", LEASES, {"metadata": {"name": "leader"}, "spec": record}))
        if leads.is_set() and time.monotonic() - since > 10:
            os._exit(3)
        if lease["metadata"]["resourceVersion"] != seen:
            seen, since = lease["metadata"]["resourceVersion"], time.monotonic()
        if lease["spec"]["holderIdentity"] == ME or time.monotonic() - since > 15:
            record["renewTime"] = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            send("PUT", f"{LEASES}/leader", lease | {"spec": record})
            since = time.monotonic()
            leads.set()
        time.sleep(2)


if "tick" in SETTINGS:
    background(tick)
if "elect" in SETTINGS:
    background(elect)
else:
    leads.set()
known = set()
while True:
    for event in send("GET", f"{CORE}/configmaps?watch=true&timeoutSeconds={SETTINGS.get('timeout', 0)}"):
        name = event["object"]["metadata"]["name"]
        if name not in known and "after" in event["object"].get("data", {}):
            known.add(name)
            background(ring, name, float(event["object"]["data"]["after"]))
