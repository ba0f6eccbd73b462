"""An operator with leader election that needs only Python's standard library.

A replica that comes to lead writes its identity into the ConfigMap `leader`, whatever is there. It ends when it cannot renew
its Lease, whose duration is the setting `term`.
"""

import json
import os
import time
import uuid
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

with open(os.environ["KUBECONFIG"]) as file:
    CONFIG = json.load(file)
SERVER = CONFIG["clusters"][0]["cluster"]["server"]
LEASE = f"{SERVER}/apis/coordination.k8s.io/v1/namespaces/default/leases/lock"
IDENTITY = str(uuid.uuid4())
TERM = json.loads(os.environ["UNDERSTUDY_SETTINGS"])["term"]


def send(method: str, url: str, body: Any = None) -> Any:
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {CONFIG['users'][0]['user']['token']}"}
    request = Request(url, body and json.dumps(body).encode(), headers, method=method)
    return json.load(urlopen(request, timeout=TERM * 0.75))


def claim(lease: Any) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime())
    lease["spec"] = {"holderIdentity": IDENTITY, "leaseDurationSeconds": TERM, "renewTime": now}
    send("PUT", LEASE, lease)


def win() -> None:
    version, since = None, 0.0
    while True:
        lease = send("GET", LEASE)
        if lease["metadata"]["resourceVersion"] != version:
            version, since = lease["metadata"]["resourceVersion"], time.monotonic()
        if not lease["spec"] or time.monotonic() - since >= TERM:
            try:
                return claim(lease)
            except HTTPError:
                pass
        time.sleep(TERM / 4)


win()
print("replica", os.environ["UNDERSTUDY_REPLICA"], "leads")
leader = {"metadata": {"name": "leader"}, "data": {"identity": IDENTITY}}
send("PUT", f"{SERVER}/api/v1/namespaces/default/configmaps/leader", leader)
while (held := send("GET", LEASE))["spec"]["holderIdentity"] == IDENTITY:
    claim(held)
    time.sleep(TERM / 4)
