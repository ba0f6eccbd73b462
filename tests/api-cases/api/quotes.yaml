# Messages that quote whole structures, or show a diff of them.

- name: diffs-are-built-around-the-longest-common-run
  why: Where an inserted block could stand at several lines, Go's diff has one choice.
  steps:
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {containers: [{name: c, image: i, env: [{name: A}, {name: C}], ports: [{containerPort: 1}]}], volumes: [{name: v, emptyDir: {}}]}}, quiet: true}
    - {patch: &pod /api/v1/namespaces/$ns/pods/a, type: json, body: [{op: add, path: /spec/containers/0/env/1, value: {name: B}}]}
    - {patch: *pod, type: json, body: [{op: add, path: /spec/containers/0/env/-, value: {name: D}}, {op: add, path: /spec/containers/0/ports/0, value: {containerPort: 2}}]}
    - {patch: *pod, type: json, body: [{op: move, from: /spec/containers/0/env/0, path: /spec/containers/0/env/1}]}
    - {patch: *pod, type: json, body: [{op: add, path: /spec/volumes/0, value: {name: u, emptyDir: {}}}]}
    - {patch: *pod, type: json, body: [{op: add, path: /spec/volumes/-, value: {name: w, secret: {secretName: s}}}, {op: remove, path: /spec/containers/0/env/0}]}

- name: diffs-of-long-texts-pass-over-frequent-lines
  why: From 200 lines on, lines that recur often start no common run.
  steps:
    - post: /api/v1/namespaces/$ns/pods
      body: {metadata: {name: a}, spec: {containers: [{name: a, image: i}, {name: b, image: i}, {name: c, image: i}], volumes: [{name: a, emptyDir: {}}, {name: b, emptyDir: {}}, {name: c, emptyDir: {}}, {name: d, emptyDir: {}}]}}
      quiet: true
    - {patch: *pod, type: json, body: [{op: remove, path: /spec/volumes/1}]}
    - {patch: *pod, type: json, body: [{op: add, path: /spec/volumes/2, value: {name: x, hostPath: {path: /x}}}, {op: add, path: /spec/containers/1/args, value: [a]}]}
    - {patch: *pod, type: json, body: [{op: move, from: /spec/volumes/0, path: /spec/volumes/3}, {op: replace, path: /spec/containers/2/name, value: z}]}

- name: diffs-show-empty-lists-as-they-were-sent
  why: An empty list or map is no change by itself, but shows beside one.
  steps:
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {containers: [{name: c, image: i}, {name: d, image: i}]}}, save: pod, quiet: true}
    - {put: *pod, body: "${pod}", set: {spec.hostname: h, spec.volumes: [], spec.nodeSelector: {}}}
    - {patch: *pod, type: strategic, body: {spec: {containers: [{name: d, workingDir: /w, args: [], volumeMounts: [], resources: {limits: {}}}]}}}
    - {patch: *pod, type: json, body: [{op: add, path: /spec/containers/0/command, value: []}, {op: add, path: /spec/subdomain, value: s}]}
    - {patch: *pod, body: {spec: {hostAliases: [], hostname: h}}}
    - {post: /api/v1/namespaces/$ns/persistentvolumeclaims, body: {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}, quiet: true}
    - {patch: /api/v1/namespaces/$ns/persistentvolumeclaims/a, body: {spec: {selector: {matchExpressions: []}, resources: {limits: {}}}}}
    - {post: /apis/batch/v1/namespaces/$ns/jobs, body: {metadata: {name: a}, spec: {manualSelector: true, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}, quiet: true}
    - {patch: /apis/batch/v1/namespaces/$ns/jobs/a, type: strategic, body: {spec: {template: {spec: {containers: [{name: c, image: j, env: []}]}}}}}

- name: errors-quote-versions-whole
  why: Each version is shown with what it does not share with all others.
  steps:
    - post: &definitions /apis/apiextensions.k8s.io/v1/customresourcedefinitions
      body: &definition
        metadata: {name: widgets.$group}
        spec:
          group: $group
          scope: Namespaced
          names: {kind: Widget, plural: widgets}
          versions:
            - name: v1
              served: true
              storage: true
              deprecated: true
              deprecationWarning: use <v2>
              subresources: {status: {}, scale: {specReplicasPath: .spec.a, statusReplicasPath: .status.a}}
              additionalPrinterColumns: [{name: A, type: integer, jsonPath: .spec.a, priority: 1}]
              selectableFields: [{jsonPath: .spec.a}]
              schema:
                openAPIV3Schema:
                  type: object
                  required: []
                  externalDocs: {url: "https://example.com"}
                  properties:
                    spec:
                      type: object
                      required: [a]
                      x-kubernetes-validations: [{rule: self.a < 9, reason: FieldValueInvalid, fieldPath: .a}]
                      properties:
                        a: {type: integer, default: 1, minimum: 0, maximum: 7.5, enum: [1, 2], nullable: true}
                        b: {type: array, maxItems: 2, x-kubernetes-list-type: set, items: {type: string, pattern: ^a, example: a}}
                        c: {type: object, additionalProperties: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}}
                        d: {type: object, additionalProperties: true, default: {z: 1, a: []}, not: {maxProperties: 0}}
            - {name: v2, served: false, storage: true, schema: &open {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    - {post: *definitions, body: *definition, set: {spec.versions: [{name: v1, served: true, storage: true, schema: *open, subresources: {status: {}}}, {name: v1, served: true, storage: false, schema: *open, subresources: {}}]}}
    - {post: *definitions, body: *definition, set: {spec.versions: []}}

- name: errors-quote-a-schema-whole
  why: A root that cannot have a status subresource is shown, and so are the items of a keyed list that are a list.
  steps:
    - post: *definitions
      body: *definition
      set:
        spec.versions:
          - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, minProperties: 1, description: a & b, properties: {spec: {type: object, x-kubernetes-map-type: atomic}}}}}
    - post: *definitions
      body: *definition
      set:
        spec.versions:
          - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, id: i, $ref: r, dependencies: {a: [b], c: {type: string}}, additionalItems: false}}}
    - post: *definitions
      body: *definition
      set:
        spec.versions:
          - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: [{type: object}]}}}}}

- name: conversion-review-versions-are-distinct-labels
  why: Each is checked, also beside one that the server knows.
  steps:
    - post: *definitions
      body: *definition
      set:
        spec.versions: [{name: v1, served: true, storage: true, schema: *open}]
        spec.conversion: {strategy: Webhook, webhook: {clientConfig: {url: "https://127.0.0.1:1"}, conversionReviewVersions: [v1, v1, V2]}}
