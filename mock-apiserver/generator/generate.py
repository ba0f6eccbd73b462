#!/usr/bin/env python3
"""Write the tables of built-in resources and types, from a real kube-apiserver.

    generate.py [--check] PATH-TO-KUBE-APISERVER

KUBECONFIG must name a running server of that program, and kubectl must be on PATH. Discovery gives
the resources and OpenAPI the list types and defaults. The program's own type information gives what
neither publishes: pointers, omitempty, field order and names, patch strategies and protobuf numbers.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gotypes import Field, Program, Type

TABLES = Path(__file__).resolve().parent.parent / "src/schema"
# What the server writes or reads without publishing it, with the `apiVersion` of each.
UNPUBLISHED = {
    "admission.v1.AdmissionReview": "admission.k8s.io/v1",
    "admission.v1beta1.AdmissionReview": "admission.k8s.io/v1beta1",
    "apidiscovery.v2.APIGroupDiscoveryList": "apidiscovery.k8s.io/v2",
    "apiextensions.v1.ConversionReview": "apiextensions.k8s.io/v1",
    "apiextensions.v1beta1.ConversionReview": "apiextensions.k8s.io/v1beta1",
    "meta.v1.APIGroup": "v1",
    "meta.v1.APIGroupList": "v1",
    "meta.v1.APIVersions": "v1",
    "meta.v1.PartialObjectMetadata": "meta.k8s.io/v1",
    "meta.v1.PartialObjectMetadataList": "meta.k8s.io/v1",
    "meta.v1.Table": "meta.k8s.io/v1",
    "meta.v1beta1.PartialObjectMetadataList": "meta.k8s.io/v1beta1",
    "pkg.version.Info": None,
}
# Structs that write their own JSON.
SPECIAL = {
    "meta.v1.Time": "time",
    "meta.v1.MicroTime": "micro-time",
    "meta.v1.FieldsV1": "fields",
    "api.resource.Quantity": "quantity",
    "util.intstr.IntOrString": "int-or-string",
    "pkg.runtime.RawExtension": "raw",
    "apiextensions.v1.JSON": "json",
    "apiextensions.v1.JSONSchemaPropsOrArray": "schema-or-schemas",
    "apiextensions.v1.JSONSchemaPropsOrBool": "schema-or-bool",
    "apiextensions.v1.JSONSchemaPropsOrStringArray": "schema-or-strings",
}
# The packages whose structs the controllers hash, by the Go names of their fields.
HASHED = ("core.", "discovery.", "meta.")
EXTENSIONS = {"list-type": "list", "list-map-keys": "keys", "map-type": "map"}


def get(path: str) -> Any:
    return json.loads(subprocess.run(["kubectl", "get", "--raw", path], check=True, capture_output=True).stdout)


def group_versions() -> list[str]:
    """In discovery's order, without the groups that CRDs added."""
    services = get("/apis/apiregistration.k8s.io/v1/apiservices")["items"]
    managed = "kube-aggregator.kubernetes.io/automanaged"
    added = {item["spec"].get("group") for item in services if item["metadata"]["labels"].get(managed) != "onstart"}
    groups = [group for group in get("/apis")["groups"] if group["name"] not in added]
    return ["v1"] + [version["groupVersion"] for group in groups for version in group["versions"]]


def root(group_version: str) -> str:
    return "/api/v1" if group_version == "v1" else f"/apis/{group_version}"


def attributes(**values: Any) -> str:
    shown = {key: ",".join(value) if isinstance(value, list) else value for key, value in values.items() if value}
    return "".join(f" {key}" if value is True else f" {key}={value}" for key, value in shown.items())


def resources(group_version: str) -> Iterator[str]:
    yield group_version
    for resource in get(root(group_version))["resources"]:
        yield f" {resource['name']} {resource['kind']}" + attributes(
            singular=resource["singularName"],
            namespaced=resource["namespaced"],
            group=resource.get("group"),
            version=resource.get("version"),
            verbs=resource["verbs"],
            short=resource.get("shortNames"),
            categories=resource.get("categories"),
            hash=resource.get("storageVersionHash"),
        )


def published_name(of: Type) -> str:
    host, *rest = of.package.split("/")
    return ".".join([*reversed(host.split(".")), *rest, of.name.split(".")[-1]])


def short(name: str) -> str:
    return ".".join(name.split(".")[-3:])


def expression(of: Type) -> str:
    """`list/@core.v1.Container`, or `string:v1.Protocol` where Go has a name for the type."""
    if of.kind == "pointer":
        return expression(of.element)
    if of.kind == "struct":
        name = short(published_name(of))
        return SPECIAL.get(name, f"@{name}")
    if of.kind == "slice" and of.element.kind == "uint8":
        return "bytes"
    go_name = f":{of.name}" if of.named and of.name != of.kind else ""
    if of.kind in ("slice", "map"):
        return f"{'list' if of.kind == 'slice' else 'map'}{go_name}/{expression(of.element)}"
    return of.kind + go_name


def flattened(of: Type, numbers: list[str], embedded: str = "") -> Iterator[tuple[Field, list[str], str]]:
    """The fields as JSON has them, each with its protobuf numbers and the struct that it is promoted from."""
    for field in of.fields():
        path = numbers + field.tags.get("protobuf", "").split(",")[1:2]
        if field.embedded and not field.tags.get("json", "").split(",")[0]:
            # TypeMeta travels in protobuf's envelope, whatever its tags say.
            yield from flattened(field.type, path if path != numbers else ["0"], field.name)
        else:
            yield field, path, embedded


def describe(name: str, of: Type, published: dict[str, Any]) -> Iterator[str]:
    kinds = published.get("x-kubernetes-group-version-kind", [])
    kind = f"{kinds[0]['group']}/{kinds[0]['version']}".lstrip("/") if kinds else UNPUBLISHED.get(short(name))
    yield f"{short(name)} {name}" + attributes(kind=kind, map=published.get("x-kubernetes-map-type"))
    is_hashed = short(name).startswith(HASHED)
    for field, numbers, embedded in flattened(of, []):
        key, *options = field.tags["json"].split(",")
        schema = published["properties"][key] if published else {}
        default = schema.get("default", {})
        yield f" {key} {expression(field.type)}" + attributes(
            proto=numbers if numbers[:1] != ["0"] else None,
            pointer=field.type.kind == "pointer",
            always="omitempty" not in options,
            omitzero="omitzero" in options,
            required=key in published.get("required", []),
            strategy=field.tags.get("patchStrategy"),
            mergekey=field.tags.get("patchMergeKey"),
            **{label: schema.get(f"x-kubernetes-{extension}") for extension, label in EXTENSIONS.items()},
            enum=schema.get("enum"),
            default=json.dumps(default, separators=(",", ":")) if default != {} else None,
            go=field.name if is_hashed and field.name != key[0].upper() + key[1:] else None,
            embedded=embedded if is_hashed and embedded != "TypeMeta" else None,
        )
    yield ""


def reachable(of: Type) -> Iterator[Type]:
    """The structs that a type without cycles is made of."""
    if of.kind in ("pointer", "slice", "map"):
        yield from reachable(of.element)
    elif of.kind == "struct" and short(published_name(of)) not in SPECIAL:
        yield of
        for field, *_ in flattened(of, []):
            yield from reachable(field.type)


def types(program: Program, served: list[str]) -> Iterator[str]:
    published: dict[str, Any] = {}
    for group_version in served:
        published |= get(f"/openapi/v3{root(group_version)}")["components"]["schemas"]
    structs = {published_name(of): of for of in program.structs()}
    roots = [of for name, of in structs.items() if name.startswith("io.k8s.") and short(name) in UNPUBLISHED]
    for part in [part for of in roots for part in reachable(of)]:
        structs[published_name(part)] = part
        published.setdefault(published_name(part), {})
    for name in sorted(published, key=short):
        if short(name) not in SPECIAL:
            yield from describe(name, structs[name], published[name])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--check", action="store_true", help="fail if a table is out of date, and write nothing")
    parser.add_argument("program", type=Path)
    args = parser.parse_args()
    served = group_versions()
    heading = f"# Generated by generator/generate.py from kube-apiserver {get('/version')['gitVersion']}. Do not edit."
    tables = {
        TABLES / "resources.txt": [line for group_version in served for line in resources(group_version)],
        TABLES / "types.txt": list(types(Program(args.program), served)),
    }
    stale = False
    for path, lines in tables.items():
        text = "\n".join([heading, *lines, ""])
        if not args.check:
            path.write_text(text)
        elif path.read_text() != text:
            print(f"{path} is out of date", file=sys.stderr)
            stale = True
    return int(stale)


if __name__ == "__main__":
    sys.exit(main())
