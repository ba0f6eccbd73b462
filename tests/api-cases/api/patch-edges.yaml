# Patches, applies and bodies at the edges of their formats.

- name: json-patch-edges
  why: Kubernetes' JSON patch is laxer than the RFC about absent keys and negative indexes, and refuses the rest with a bare 422.
  steps:
    - {post: &maps /api/v1/namespaces/$ns/configmaps, body: &map {apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [a.io/a, a.io/b]}, data: {k: v}}, quiet: true}
    - {patch: &a /api/v1/namespaces/$ns/configmaps/a, type: json, body: [{op: replace, path: /data/new, value: v}], pick: &data [data, metadata.finalizers]}
    - {patch: *a, type: json, body: [{op: test, path: /data/absent, value: null}], pick: *data}
    - {patch: *a, type: json, body: [{op: test, path: /data/k}], pick: *data}
    - {patch: *a, type: json, body: [{op: add, path: /data/x}], pick: *data}
    - {patch: *a, type: json, body: [{op: add, path: /metadata/finalizers/3, value: a.io/c}]}
    - {patch: *a, type: json, body: [{op: move, from: /metadata/finalizers/0, path: /metadata/finalizers/-}], pick: *data}
    - {patch: *a, type: json, body: [{op: remove, path: /metadata/finalizers/-1}], pick: *data}
    - {patch: *a, type: json, body: [{op: copy, from: /data/absent, path: /data/y}], pick: *data}
    - {patch: *a, type: json, body: [{op: move, from: /data/absent, path: /data/y}], pick: *data}
    - {patch: *a, type: json, body: [{op: add, path: data, value: {}}]}
    - {patch: *a, type: json, body: [{op: other, path: /data}]}
    - {patch: *a, type: json, body: [{op: replace, path: "", value: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}], pick: *data}
    - {patch: *a, type: json, body: [{op: remove, path: /metadata/name}]}
    - {patch: *a, type: json, body: []}

- name: patch-cannot-change-the-type
  why: A patch of kind or apiVersion is refused or ignored, depending on its format.
  steps:
    - {post: *maps, body: *map, quiet: true}
    - {patch: *a, body: {apiVersion: v2}, pick: &type [kind, apiVersion]}
    - {patch: *a, type: strategic, body: {kind: Secret}, pick: *type}
    - {patch: *a, type: strategic, body: {apiVersion: v2}, pick: *type}
    - {patch: *a, body: {metadata: null}}
    - {patch: *a, body: []}
    - {patch: *a, raw: ""}
    - {patch: *a, type: strategic, raw: ""}
    - {patch: *a, type: json, raw: ""}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=one", type: apply, raw: ""}

- name: strategic-directive-edges
  why: Malformed directives are errors, and a directive that has nothing to act on is dropped.
  steps:
    - post: /api/v1/namespaces/$ns/podtemplates
      body: {metadata: {name: a}, template: {spec: {containers: [{name: a, image: a, env: [{name: A}, {name: B}]}, {name: b, image: b}]}}}
      quiet: true
    - {patch: &t /api/v1/namespaces/$ns/podtemplates/a, type: strategic, body: {template: {spec: {containers: [{image: c}]}}}}
    - {patch: *t, type: strategic, body: {template: {spec: {containers: [a]}}}}
    - {patch: *t, type: strategic, body: {template: {$patch: other}}}
    - {patch: *t, type: strategic, body: {template: {spec: {$retainKeys: [containers], hostname: h}}}}
    - {patch: *t, type: strategic, body: {template: {spec: {containers: {name: a}}}}}
    - {patch: *t, type: strategic, body: {template: {spec: {containers: []}}}, pick: &pod [template.spec.containers.*.name, template.spec.containers.*.env, template.spec.volumes, template.spec.nodeSelector]}
    - {patch: *t, type: strategic, body: {template: {spec: {volumes: [{name: v, $patch: delete}], nodeSelector: {$patch: replace, k: v}}}}, pick: *pod}
    - {patch: *t, type: strategic, body: {template: {spec: {$setElementOrder/containers: [{name: b}, {name: a}]}}}, pick: *pod}
    - {patch: *t, type: strategic, body: {template: {spec: {containers: [{name: a, env: [{name: C}, {name: A, value: x}, {name: C, value: z}]}]}}}, pick: *pod}
    - {patch: *t, type: strategic, body: {template: {spec: {containers: [{name: a, env: null}]}, typo: {a: 1}}}, pick: *pod}

- name: apply-refuses-malformed-configurations
  why: An applied configuration needs its type, may not name another object or carry managedFields, and must fit the schema.
  steps:
    - {patch: &apply "/api/v1/namespaces/$ns/configmaps/a?fieldManager=one", type: apply, body: {data: {k: v}}}
    - {patch: *apply, type: apply, body: *map, set: {kind: Secret}}
    - {patch: *apply, type: apply, body: *map, set: {apiVersion: v2}}
    - {patch: *apply, type: apply, body: *map, set: {metadata.name: b}}
    - {patch: *apply, type: apply, body: *map, set: {metadata: {}}}
    - {patch: *apply, type: apply, body: *map, set: {metadata.resourceVersion: "5"}, pick: [kind]}
    - {patch: *apply, type: apply, body: *map, set: {metadata.managedFields: []}}
    - {patch: *apply, type: apply, body: *map, set: {metadata.finalizers: [a.io/a, a.io/a]}}
    - {patch: *apply, type: apply, body: *map, set: {data.k: 1}}
    - {patch: *apply, type: apply, body: *map, set: {binaryData.b: "!"}}
    - {patch: *apply, type: apply, body: *map, set: {metadata.creationTimestamp: null, data.k: null}, pick: *data}
    - {patch: *apply, type: apply, raw: "[a]"}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=$repeat(m,129)", type: apply, body: *map}

- name: managed-fields-can-be-rewritten
  why: A client can hand its fields to another manager, a malformed entry is ignored, and an empty list resets them.
  managedFields: true
  steps:
    - {post: "/api/v1/namespaces/$ns/configmaps?fieldManager=first", body: *map, quiet: true}
    - {patch: *a, type: json, body: [{op: replace, path: /metadata/managedFields/0/operation, value: Apply}, {op: replace, path: /metadata/managedFields/0/manager, value: one}], pick: &owners [metadata.managedFields, data]}
    - {patch: *apply, type: apply, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {other: v}}, pick: *owners}
    - {patch: *a, body: {metadata: {managedFields: [{manager: odd, operation: Other}]}}, pick: *owners}
    - {patch: *a, body: {metadata: {managedFields: []}}, pick: *owners}
    - {patch: *a, body: {metadata: {managedFields: [{}]}, data: {k: v}}, pick: *owners}
    - {patch: *a, body: {data: {k: w}}, pick: *owners}
    - {patch: *apply, type: apply, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: x}}}

- name: status-write-takes-metadata-from-its-applier
  why: A custom resource's status write ignores metadata, yet takes a field that it leaves out from the manager who applied it.
  managedFields: true
  steps:
    - crd: {subresources: {status: {}}}
    - {patch: &widget "/apis/$group/v1/namespaces/$ns/widgets/a?fieldManager=one", type: apply, body: &w {apiVersion: $group/v1, kind: Widget, metadata: {name: a}, spec: {a: 1}}, set: {metadata.finalizers: [a.io/a]}}
    - {patch: /apis/$group/v1/namespaces/$ns/widgets/a/status, body: {metadata: {finalizers: null}, status: {a: 1}}}
    - {patch: *widget, type: apply, body: *w}

- name: apply-to-a-custom-resource-follows-its-schema
  why: Apply refuses undeclared fields and wrong types before validation, and does not own what defaults add.
  managedFields: true
  steps:
    - crd: {schema: {type: object, properties: {spec: {type: object, properties: {a: {type: integer}, b: {type: string, default: b}, c: {type: object, default: {}, properties: {d: {type: string, default: d}}}}}}}}
    - {patch: *widget, type: apply, body: *w, set: {spec.typo: 1}}
    - {patch: *widget, type: apply, body: *w, set: {spec.a: one}}
    - {patch: *widget, type: apply, body: *w, set: {spec.a: 1.5}}
    - {patch: *widget, type: apply, body: *w, set: {metadata.typo: 1}}
    - {patch: *widget, type: apply, body: *w}
    - {patch: *widget, type: apply, body: *w, set: {spec: {a: null, b: null}}}
    - {patch: *widget, type: apply, body: *w, set: {spec: {}}}
    - {patch: *widget, type: apply, body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}}

- name: protobuf-bodies-are-read
  why: A built-in kind can be sent as protobuf, and a damaged body is a bad request.
  steps:
    - {post: *maps, headers: &protobuf {Content-Type: application/vnd.kubernetes.protobuf}, raw: "k8s\0\n\x0f\n\x02v1\x12\x09ConfigMap\x12\x0f\n\x03\n\x01a\x12\x06\n\x01k\x12\x01v\x20\x01"}
    - {post: *maps, headers: *protobuf, raw: "k8s\0\x12\x05\n\x03\n\x01b"}
    - {post: *maps, headers: *protobuf, raw: "k8s\0\n\x0c\n\x02v1\x12\x06Secret\x12\x05\n\x03\n\x01c"}
    - {post: *maps, headers: *protobuf, raw: "k8s\0\x12\x7f"}
    - {post: *maps, headers: *protobuf, raw: "{}"}
    - {delete: *a, headers: *protobuf, raw: "k8s\0\n\x13\n\x02v1\x12\x0dDeleteOptions\x12\x05\x12\x03\n\x01x"}

- name: merge-keys-that-go-cannot-compare-drop-the-connection
  why: The real server panics when it compares two lists or two maps as merge keys, or hashes one.
  steps:
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a, finalizers: [example.com/a]}, spec: {containers: [{name: a, image: app}]}}, quiet: true}
    - &compound {patch: /api/v1/namespaces/$ns/pods/a, type: strategic, body: {spec: {containers: [{name: []}]}}, quiet: true}
    - {<<: *compound, body: {spec: {containers: [{name: {a: 1}}, {name: b}]}}}
    - {<<: *compound, body: {spec: {initContainers: [{name: []}]}}}
    - {<<: *compound, body: {spec: {containers: [{name: [], $patch: delete}]}}}
    - {<<: *compound, body: {spec: {containers: [{name: []}, {$patch: replace}]}}}
    - {<<: *compound, body: {spec: {containers: [{name: []}, {name: b}, {$patch: replace}]}}}
    - {<<: *compound, body: {spec: {$setElementOrder/containers: [{name: []}]}}}
    - {<<: *compound, body: {spec: {$setElementOrder/initContainers: [{name: []}], initContainers: [{name: []}]}}}
    - {<<: *compound, body: {metadata: {$setElementOrder/finalizers: [[]]}}}
    - {<<: *compound, body: {spec: {$retainKeys: [[]]}}}
