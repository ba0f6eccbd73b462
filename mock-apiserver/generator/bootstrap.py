#!/usr/bin/env python3
"""Write src/cluster/bootstrap/objects.jsonl: the objects that a new kube-apiserver makes for itself.

ci/control-plane --api-only -- mock-apiserver/generator/bootstrap.py
"""

import json
import subprocess
from pathlib import Path
from typing import Any

TARGET = Path(__file__).parent.parent / "src/cluster/bootstrap/objects.jsonl"
RESOURCES = (
    "namespaces,services,servicecidrs,priorityclasses,clusterroles,clusterrolebindings,roles,rolebindings,"
    "configmaps,apiservices,flowschemas,prioritylevelconfigurations"
)


def portable(item: dict[str, Any]) -> dict[str, Any]:
    """The object without what belongs to one run of one server."""
    for key in ("uid", "resourceVersion", "creationTimestamp"):
        del item["metadata"][key]
    for condition in item.get("status", {}).get("conditions", []):
        condition["lastTransitionTime"] = "1970-01-01T00:00:00Z"
    if item["kind"] == "Service":
        item["spec"]["ports"][0]["targetPort"] = 6443
    if item["kind"] == "ConfigMap":
        item["data"]["since"] = "1970-01-01"
    return item


def main() -> None:
    listing = subprocess.run(["kubectl", "get", RESOURCES, "-A", "-o", "json"], check=True, capture_output=True)
    items = (portable(item) for item in json.loads(listing.stdout)["items"])
    TARGET.write_text("".join(json.dumps(item, sort_keys=True, separators=(",", ":")) + "\n" for item in items))


if __name__ == "__main__":
    main()
