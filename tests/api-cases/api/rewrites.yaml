# Writes that count as changes though they store what was there. A watch that times out lets the server's cache catch up.

- name: whole-floats-raise-the-generation
  why: Outside of an apply, 1.0 in a custom resource's spec differs from the stored 1.
  steps:
    - {crd: {subresources: {status: {}}}}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}, spec: {a: 1, l: [2]}}, save: x, quiet: true}
    - {put: "/apis/$group/v1/namespaces/$ns/widgets/a", raw: '{"apiVersion":"$group/v1","kind":"Widget","metadata":{"name":"a","resourceVersion":"${x.metadata.resourceVersion}"},"spec":{"a":1,"l":[2.0]}}', pick: [metadata.generation, metadata.resourceVersion]}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a", raw: '{"spec":{"a":1.0}}', pick: [metadata.generation, metadata.resourceVersion]}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a", type: json, raw: '[{"op":"replace","path":"/spec/a","value":1.0}]', pick: [metadata.generation, metadata.resourceVersion]}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a", raw: '{"spec":{"a":1},"status":{"a":1.0}}', pick: [metadata.generation, metadata.resourceVersion]}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a/status", raw: '{"spec":{"a":1.0},"status":{"a":1.0}}', pick: [metadata.generation, metadata.resourceVersion]}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a/status", raw: '{"status":{"a":1.0}}', pick: [metadata.generation, metadata.resourceVersion]}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a?fieldManager=m", type: apply, raw: '{"apiVersion":"$group/v1","kind":"Widget","metadata":{"name":"a"},"spec":{"a":1.0}}', pick: [metadata.generation]}

- name: applied-empty-metadata-moves-the-version
  why: An apply of empty metadata to a custom resource is always a write, and so is the next update.
  steps:
    - {crd: {}}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a?fieldManager=m", type: apply, body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a, finalizers: []}}, pick: [metadata.resourceVersion]}
    - {watch: "/api/v1/namespaces/$ns/limitranges?watch=true&resourceVersion=0&timeoutSeconds=1", as: w}
    - {read: w, count: 1}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a?fieldManager=m", type: apply, body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a, finalizers: []}}, pick: [metadata.resourceVersion]}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a", body: {}, pick: [metadata.resourceVersion]}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a", body: {}, pick: [metadata.resourceVersion]}

- name: applied-null-metadata-moves-the-version
  why: Null labels are stored like empty ones.
  steps:
    - {crd: {}}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a?fieldManager=m", type: apply, body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a, labels: null}}, pick: [metadata.resourceVersion]}
    - {watch: "/api/v1/namespaces/$ns/limitranges?watch=true&resourceVersion=0&timeoutSeconds=1", as: w}
    - {read: w, count: 1}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a?fieldManager=m", type: apply, body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a, labels: null}}, pick: [metadata.resourceVersion]}

- name: empty-lists-raise-some-generations
  why: NetworkPolicies and webhook configurations tell an empty list from none, and budgets do not.
  steps:
    - {post: "/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies", body: {metadata: {name: a}, spec: {podSelector: {}}}, quiet: true}
    - {put: "/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/a", body: {metadata: {name: a}, spec: {podSelector: {}}}, pick: [metadata.generation]}
    - {put: "/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/a", body: {metadata: {name: a}, spec: {podSelector: {matchLabels: {}}}}, pick: [metadata.generation]}
    - {patch: "/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/a", body: {spec: {ingress: []}}, pick: [metadata.generation]}
    - {patch: "/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/a", type: strategic, body: {spec: {egress: []}}, pick: [metadata.generation]}
    - {patch: "/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/a", body: {spec: {policyTypes: []}, metadata: {labels: {}}}, pick: [metadata.generation]}
    - {post: "/apis/policy/v1/namespaces/$ns/poddisruptionbudgets", body: {metadata: {name: a}, spec: {selector: {}}}, quiet: true}
    - {patch: "/apis/policy/v1/namespaces/$ns/poddisruptionbudgets/a", body: {spec: {selector: {matchExpressions: []}}}, pick: [metadata.generation]}
    - {post: "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", body: {metadata: {name: $ns}}, quiet: true}
    - {patch: "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/$ns", body: {webhooks: []}, pick: [metadata.generation]}
    - {delete: "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/$ns", quiet: true}

- name: applied-empty-list-raises-a-policy-generation
  why: Each apply of a NetworkPolicy with an empty list is a new generation.
  managedFields: true
  steps:
    - {patch: "/apis/policy/v1/namespaces/$ns/poddisruptionbudgets/a?fieldManager=m", type: apply, body: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {minAvailable: 1, selector: {matchLabels: {app: a}}}}}
    - {patch: "/apis/policy/v1/namespaces/$ns/poddisruptionbudgets/a?fieldManager=m", type: apply, body: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {maxUnavailable: 50%, selector: {}}}}
    - {patch: "/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/a?fieldManager=m", type: apply, body: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}, spec: {podSelector: {}, ingress: [{}], egress: []}}}
    - {patch: "/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/a?fieldManager=m", type: apply, body: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}, spec: {podSelector: {}, ingress: [{}], egress: []}}}

- name: empty-data-changes-an-immutable-secret
  why: An empty map in place of none is refused in every sort of write, but empty stringData and null are not.
  steps:
    - {quiet: true, post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: a}}, set: {immutable: true}}
    - {patch: /api/v1/namespaces/$ns/secrets/a, body: {data: {}}, type: merge}
    - {patch: /api/v1/namespaces/$ns/secrets/a, body: {data: {}}, type: strategic}
    - {put: /api/v1/namespaces/$ns/secrets/a, body: {metadata: {name: a}}, set: {immutable: true, data: {}}}
    - {patch: '/api/v1/namespaces/$ns/secrets/a?fieldManager=m1', type: apply, body: {metadata: {name: a}, apiVersion: v1, kind: Secret}, set: {data: {}}}
    - {patch: /api/v1/namespaces/$ns/secrets/a, body: [{op: add, path: /data, value: {}}], type: json}
    - {patch: /api/v1/namespaces/$ns/secrets/a, body: {stringData: {}}, type: merge}
    - {patch: /api/v1/namespaces/$ns/secrets/a, body: {data: null}, type: merge}

- name: empty-binary-data-changes-an-immutable-configmap
  why: Empty binaryData in place of none is refused, but empty data is not.
  steps:
    - {quiet: true, post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, set: {immutable: true}}
    - {patch: /api/v1/namespaces/$ns/configmaps/a, body: {binaryData: {}}, type: merge}
    - {patch: /api/v1/namespaces/$ns/configmaps/a, body: {binaryData: {}}, type: strategic}
    - {patch: '/api/v1/namespaces/$ns/configmaps/a?fieldManager=m1', type: apply, body: {metadata: {name: a}, apiVersion: v1, kind: ConfigMap}, set: {binaryData: {}}}
    - {patch: '/api/v1/namespaces/$ns/configmaps/a?fieldManager=m1', type: apply, body: {metadata: {name: a}, apiVersion: v1, kind: ConfigMap}, set: {data: {}}}

- name: empty-parameters-change-a-storage-class
  why: A class that was created with empty parameters cannot be written with them again.
  steps:
    - {quiet: true, post: /apis/storage.k8s.io/v1/storageclasses, body: {metadata: {name: $ns}}, set: {provisioner: x.io/d, parameters: {}}}
    - {put: /apis/storage.k8s.io/v1/storageclasses/$ns, body: {metadata: {name: $ns}}, set: {provisioner: x.io/d, parameters: {}}}
    - {patch: /apis/storage.k8s.io/v1/storageclasses/$ns, body: {parameters: {}}, type: merge}

- name: removing-a-key-leaves-an-empty-map
  why: A patch that removes a key from an absent map makes the map, which an immutable object refuses.
  steps:
    - {post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: a}, immutable: true}}
    - {patch: /api/v1/namespaces/$ns/secrets/a, type: merge, body: {data: {a: null}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}, immutable: true}}
    - {patch: /api/v1/namespaces/$ns/configmaps/a, type: strategic, body: {binaryData: {c: null}}}
    - {patch: /api/v1/namespaces/$ns/configmaps/a, type: merge, body: {binaryData: {c: null}, data: {a: "1"}}}

- name: a-status-write-can-store-a-job-without-labels
  why: The labels come back from the template on reading, so the next update is a write. A Job that the write removes has none.
  managedFields: true
  steps:
    - &unlabelled
      post: /apis/batch/v1/namespaces/$ns/jobs
      body: {metadata: {name: a, labels: {a: b}, finalizers: [example.com/a]}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: app}]}}}}
      quiet: true
    - &bare {put: /apis/batch/v1/namespaces/$ns/jobs/a/status, body: {metadata: {name: a, finalizers: [example.com/a]}}, pick: &stamp [metadata.resourceVersion, metadata.labels]}
    - &idle {patch: /apis/batch/v1/namespaces/$ns/jobs/a, body: {}, pick: *stamp}
    - *idle
    - {delete: "/apis/batch/v1/namespaces/$ns/jobs/a?propagationPolicy=Background", quiet: true}
    - {<<: *bare, body: {metadata: {name: a}}}

- name: a-job-with-its-own-selector-is-stored-with-its-labels
  why: Its labels are defaulted before it is stored, so its first update may be no write.
  steps:
    - {<<: *unlabelled, set: {metadata.labels: null, spec.manualSelector: true, spec.selector: {matchLabels: {a: b}}, spec.template.metadata: {labels: {a: b, c: d, e: f, g: h}}}}
    - *idle

- name: every-spelling-of-a-whole-float-raises-the-generation
  why: An exponent or more zeros make a float too, but not in YAML, and not inside a string.
  steps:
    - {crd: {}}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}, spec: {a: 100, l: [2], s: '"1.0'}}, quiet: true}
    - {patch: &widget "/apis/$group/v1/namespaces/$ns/widgets/a", raw: '{"spec":{"a":1e2}}', pick: &generation [metadata.generation, spec]}
    - {patch: *widget, raw: '{"spec":{"s":"\"1.0","a":100.00}}', pick: *generation}
    - {patch: *widget, raw: '{"spec":{"s":"\"1.0","a":100}}', pick: *generation}
    - {patch: *widget, type: json, raw: '[{"op":"remove","path":"/spec/l/0"},{"op":"add","path":"/spec/l/-","value":2E0}]', pick: *generation, save: x}
    - {put: *widget, headers: {Content-Type: application/yaml}, raw: '{"apiVersion":"$group/v1","kind":"Widget","metadata":{"name":"a","resourceVersion":"${x.metadata.resourceVersion}"},"spec":{"a":100.0,"l":[2],"s":"\"1.0"}}', pick: *generation}

- name: whole-floats-are-integers-to-all-but-rules
  why: OpenAPI takes 1.0 for an integer, while a rule that reads it fails, and so does the scale subresource.
  steps:
    - crd:
        subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
        schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - {rule: "!has(self.read) || self.read > 0"}
                - {rule: "!has(self.list) || self.list.all(item, item > 0)"}
                - {rule: "!has(self.port) || self.port == 1"}
              properties:
                read: {type: integer}
                unread: {type: integer, format: int32, maximum: 5, enum: [1, 9]}
                own: {type: integer, x-kubernetes-validations: [{rule: self > 0}]}
                list: {type: array, maxItems: 3, items: {type: integer}}
                set: {type: array, x-kubernetes-list-type: set, items: {type: integer}}
                port: {x-kubernetes-int-or-string: true}
                replicas: {type: integer}
                ratio: {type: number, x-kubernetes-validations: [{rule: self > 0.5}]}
                text: {type: string}
                fixed: {type: object, properties: {a: {type: integer}}, x-kubernetes-validations: [{rule: self == oldSelf}]}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", raw: '{"apiVersion":"$group/v1","kind":"Widget","metadata":{"name":"a"},"spec":{"unread":1.0,"ratio":1.0,"fixed":{"a":1.0}}}', pick: [spec]}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", raw: '{"apiVersion":"$group/v1","kind":"Widget","metadata":{"name":"b"},"spec":{"read":1.0}}'}
    - {patch: *widget, raw: '{"spec":{"own":1e0}}'}
    - {patch: *widget, raw: '{"spec":{"list":[1,2.0]}}'}
    - {patch: *widget, raw: '{"spec":{"port":1.0}}'}
    - {patch: *widget, raw: '{"spec":{"replicas":1.0}}'}
    - {patch: *widget, raw: '{"spec":{"unread":9.0}}'}
    - {patch: *widget, raw: '{"spec":{"unread":2.0}}'}
    - {patch: *widget, raw: '{"spec":{"text":2.0}}'}
    - {patch: *widget, raw: '{"spec":{"fixed":{"a":1.0}}}'}
    - {patch: *widget, raw: '{"spec":{"set":[1.0,1.0]}}'}
    - {patch: *widget, raw: '{"spec":{"set":[1,1.0]}}', pick: [spec.set]}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a?fieldManager=m", type: apply, raw: '{"apiVersion":"$group/v1","kind":"Widget","metadata":{"name":"a"},"spec":{"read":1.0}}', pick: [spec.read]}

- name: empty-metadata-in-applied-yaml-moves-the-version
  why: An apply is read alike from YAML and from JSON.
  steps:
    - {crd: {}}
    - &yaml {patch: "/apis/$group/v1/namespaces/$ns/widgets/a?fieldManager=m", type: apply, raw: "apiVersion: $group/v1\nkind: Widget\nmetadata:\n  name: a\n  annotations:\n", pick: [metadata.resourceVersion, metadata.generation]}
    - &pause {watch: "/api/v1/namespaces/$ns/limitranges?watch=true&resourceVersion=0&timeoutSeconds=1", as: w}
    - {read: w, count: 1}
    - *yaml

- name: empty-metadata-of-an-embedded-resource-raises-the-generation
  why: The applied spec has what the stored one has lost on reading.
  steps:
    - {crd: {schema: {type: object, properties: {spec: {type: object, properties: {inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}}}}}}}
    - &embedded {patch: "/apis/$group/v1/namespaces/$ns/widgets/a?fieldManager=m", type: apply, body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}, spec: {inner: {apiVersion: v1, kind: A, metadata: {name: b, labels: {}}}}}, pick: [metadata.resourceVersion, metadata.generation, spec]}
    - *embedded
    - {<<: *embedded, set: {spec.inner.metadata: {name: b, creationTimestamp: null}}}
    - {<<: *embedded, set: {spec.inner.metadata: {name: b, namespace: ""}}}
    - {<<: *embedded, set: {spec.inner.metadata: {name: b}}, pick: [metadata.generation, spec]}
    - {<<: *embedded, set: {spec.inner.metadata: {name: b}}, pick: [metadata.generation, spec]}
    - {<<: *embedded, set: {spec.inner.metadata: {name: b, deletionGracePeriodSeconds: 0}}, pick: [metadata.generation, spec]}
    - {<<: *embedded, set: {spec.inner.metadata: {name: b, deletionGracePeriodSeconds: 0}}, pick: [metadata.generation, spec]}
