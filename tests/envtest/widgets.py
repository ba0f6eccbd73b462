"""The custom resource that the suite converts and admits."""

from transcript import Client
from webhook import Json

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def fields(**properties: Json) -> Json:
    return {"type": "object", "properties": properties}


class Widgets:
    """A kind that is stored as v1, and served as v1 and v2. Each part of the suite has a group of its own."""

    def __init__(self, admin: Client, group: str, client_config: Json) -> None:
        self.admin, self.group = admin, f"{group}.example.com"
        self.definition = f"{CRDS}/widgets.{self.group}"
        self.v1, self.v2 = (f"/apis/{self.group}/{version}/namespaces/default/widgets" for version in ("v1", "v2"))
        webhook = {"clientConfig": client_config, "conversionReviewVersions": ["v1"]}
        spec = {
            "group": self.group,
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": self.versions("v1"),
            "conversion": {"strategy": "Webhook", "webhook": webhook} if client_config else {"strategy": "None"},
        }
        admin.ensure("POST", CRDS, {"metadata": {"name": f"widgets.{self.group}"}, "spec": spec})
        self.settle()

    @staticmethod
    def versions(storage: str) -> list[Json]:
        number, text = {"type": "integer"}, {"type": "string"}
        specs = {
            "v1": (fields(size=number, note=text, colour=text | {"default": "red"}), ".spec.size"),
            "v2": (fields(scale=fields(count=number), note=text, colour=text), ".spec.scale.count"),
        }
        return [
            {
                "name": name,
                "served": True,
                "storage": name == storage,
                "schema": {"openAPIV3Schema": fields(spec=spec, status=fields(ready=number))},
                "selectableFields": [{"jsonPath": path}],
                "subresources": {
                    "status": {},
                    "scale": {"specReplicasPath": path, "statusReplicasPath": ".status.ready"},
                },
            }
            for name, (spec, path) in specs.items()
        ]

    def settle(self) -> None:
        """Waits until the real server's watch caches are filled."""
        for path in (self.v1, self.v2):
            self.admin.ensure("GET", f"{path}?labelSelector=none")

    def new(self, version: str, name: str, **spec: Json) -> Json:
        return {"apiVersion": f"{self.group}/{version}", "kind": "Widget", "metadata": {"name": name}, "spec": spec}
