# The options of a deletion, and what holds an object back.

- name: delete-options-come-from-the-body-or-else-the-query
  why: With a body, the query's options are not read, not even dryRun.
  steps:
    - &create {post: &cms /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, save: a, quiet: true}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?dryRun=All&propagationPolicy=Orphan", body: {}}
    - &get {get: &a /api/v1/namespaces/$ns/configmaps/a}
    - *create
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?gracePeriodSeconds=soon"}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?dryRun=true"}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?propagationPolicy="}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?uid=other"}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?resourceVersion=1"}
    - *get

- name: delete-options-of-any-version
  why: DeleteOptions may name the core, meta or resource's version, and no other kind will do.
  steps:
    - *create
    - {delete: *a, body: {apiVersion: meta.k8s.io/v1, kind: DeleteOptions, dryRun: [All]}}
    - {delete: *a, body: {apiVersion: apps/v1, kind: DeleteOptions, dryRun: [All]}}
    - {delete: *a, body: {apiVersion: example.com/v1, kind: DeleteOptions, dryRun: [All]}}
    - {delete: *a, body: {kind: DeleteOptions, dryRun: [All], nothing: 1}}
    - {delete: *a, body: {apiVersion: v1, kind: ConfigMap}}
    - {delete: *a, body: {apiVersion: v1, kind: ListOptions}}
    - {delete: *a, body: {gracePeriodSeconds: "5"}}
    - {delete: *a, body: {dryRun: All}}
    - {delete: *a, raw: "{"}
    - {delete: *a, body: []}
    - {delete: *a, raw: "dryRun: [All]", headers: {Content-Type: application/yaml}}
    - {delete: *a, raw: "{}", headers: {Content-Type: text/plain}}
    - {delete: *a, body: {dryRun: [All], ignoreStoreReadErrorWithClusterBreakingPotential: true}}
    - {delete: *a, raw: "null"}

- name: empty-preconditions
  why: An empty set of preconditions holds, and an empty uid or version does not.
  steps:
    - *create
    - {delete: *a, body: {preconditions: {uid: ""}}}
    - {delete: *a, body: {preconditions: {resourceVersion: ""}}}
    - {delete: *a, body: {preconditions: {resourceVersion: "0"}}}
    - {delete: *a, body: {preconditions: {uid: other}, dryRun: [All]}}
    - {delete: *a, body: {preconditions: {}}}

- name: orphan-dependents-is-the-old-propagation-policy
  why: true adds the orphan finalizer, and false answers 202 when the object stays.
  steps:
    - *create
    - {delete: *a, body: {orphanDependents: true}}
    - {delete: *a, body: {orphanDependents: false}}
    - {delete: /apis/batch/v1/namespaces/$ns/jobs/a}
    - {delete: /apis/batch/v1/namespaces/$ns/jobs}
    - {delete: "/apis/batch/v1/namespaces/$ns/jobs?orphanDependents=true"}
    - &held {post: *cms, body: {metadata: {name: a, finalizers: [example.com/hold]}}, save: a, quiet: true}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?orphanDependents=false"}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?orphanDependents=false"}

- name: propagation-finalizers-set-in-advance
  why: A finalizer that is there already chooses the policy, and the two exclude each other.
  steps:
    - {post: *cms, body: {metadata: {name: a, finalizers: [foregroundDeletion, example.com/hold]}}, quiet: true}
    - {delete: *a}
    - {delete: *a, body: {propagationPolicy: Orphan}}
    - {post: *cms, body: {metadata: {name: b, finalizers: [orphan, foregroundDeletion]}}}
    - {post: *cms, body: {metadata: {name: c, finalizers: [orphan]}}, quiet: true}
    - {delete: /api/v1/namespaces/$ns/configmaps/c, body: {propagationPolicy: Background}}
    - {post: *cms, body: {metadata: {name: d}}, quiet: true}
    - {delete: /api/v1/namespaces/$ns/configmaps/d, body: {propagationPolicy: Foreground, dryRun: [All]}}

- name: grace-period-of-a-kind-that-has-none
  why: Only pods wait; anything else goes at once, or is marked with a period of 0.
  steps:
    - *create
    - {delete: *a, body: {gracePeriodSeconds: 60}}
    - *held
    - {delete: *a, body: {gracePeriodSeconds: 60}}
    - {delete: *a, body: {gracePeriodSeconds: -1}}

- name: odd-grace-periods-of-a-pod
  why: A negative period counts as one second, and a pod's own period of 0 removes it at once.
  steps:
    - &pod {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {nodeName: node, containers: [{name: c, image: "app:1"}]}}, save: p, quiet: true}
    - {delete: "/api/v1/namespaces/$ns/pods/a?gracePeriodSeconds=0&dryRun=All", pick: &marks [kind, metadata]}
    - {delete: "/api/v1/namespaces/$ns/pods/a?gracePeriodSeconds=-5", pick: *marks}
    - {delete: "/api/v1/namespaces/$ns/pods/a?propagationPolicy=Foreground", pick: *marks}
    - {patch: /api/v1/namespaces/$ns/pods/a, body: {metadata: {deletionGracePeriodSeconds: 0}}}
    - {delete: /api/v1/namespaces/$ns/pods/a, body: {gracePeriodSeconds: 0, preconditions: {resourceVersion: "${p.metadata.resourceVersion}"}}}
    - {delete: /api/v1/namespaces/$ns/pods/a, body: {gracePeriodSeconds: 0, preconditions: {uid: "${p.metadata.uid}"}}, pick: *marks}
    - {<<: *pod, set: {spec.terminationGracePeriodSeconds: 0}}
    - {delete: /api/v1/namespaces/$ns/pods/a, body: {preconditions: {resourceVersion: "${p.metadata.resourceVersion}"}}, pick: *marks}
    - {get: /api/v1/namespaces/$ns/pods/a}

- name: pod-with-a-propagation-policy
  why: A graceful deletion and a garbage collector's finalizer go together.
  steps:
    - *pod
    - {delete: /api/v1/namespaces/$ns/pods/a, body: {propagationPolicy: Foreground, gracePeriodSeconds: 100}, pick: *marks}
    - {delete: /api/v1/namespaces/$ns/pods/a, body: {propagationPolicy: Orphan, gracePeriodSeconds: 50}, pick: *marks}
    - {delete: /api/v1/namespaces/$ns/pods/a, body: {propagationPolicy: Background, gracePeriodSeconds: 0}, pick: *marks}
    - {get: /api/v1/namespaces/$ns/pods/a}

- name: delete-collection-takes-list-and-delete-options
  why: A limit bounds what is deleted, and the policy and preconditions apply to each object.
  steps:
    - *create
    - {post: *cms, body: {metadata: {name: b}}, quiet: true}
    - {post: *cms, body: {metadata: {name: c}}, quiet: true}
    - {delete: "/api/v1/namespaces/$ns/configmaps?limit=1"}
    - {delete: *cms, body: {preconditions: {uid: other}}}
    - {delete: *cms, body: {propagationPolicy: Other}}
    - {delete: "/api/v1/namespaces/$ns/configmaps?resourceVersionMatch=Exact"}
    - {delete: "/api/v1/namespaces/$ns/configmaps?fieldSelector=data.k=v"}
    - {delete: *cms, body: {propagationPolicy: Orphan}}
    - {get: *cms}

- name: delete-collection-from-an-old-version
  why: A collection's deletion can list the past.
  steps:
    - *create
    - {post: *cms, body: {metadata: {name: b}}, quiet: true}
    - {delete: "/api/v1/namespaces/$ns/configmaps?resourceVersionMatch=Exact&resourceVersion=${a.metadata.resourceVersion}"}
    - {get: *cms}

- name: delete-collection-of-other-kinds
  why: Pods are marked and not removed, and a custom list has its own shape.
  steps:
    - *pod
    - {delete: "/api/v1/namespaces/$ns/pods?gracePeriodSeconds=10", pick: [kind, items.*.metadata]}
    - {get: /api/v1/namespaces/$ns/pods, pick: [items.*.metadata]}
    - {post: /api/v1/namespaces/$ns/services, body: {metadata: {name: a}, spec: {ports: [{port: 80}]}}, quiet: true}
    - {delete: /api/v1/namespaces/$ns/services, pick: [kind, items.*.metadata]}
    - crd: {subresources: {status: {}}}
    - {delete: &widgets /apis/$group/v1/namespaces/$ns/widgets}
    - {post: *widgets, body: &widget {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}, quiet: true}
    - {delete: *widgets}

- name: last-finalizer-by-other-writes
  why: A strategic patch or an apply that drops the last finalizer removes the object.
  steps:
    - *held
    - {delete: *a, quiet: true}
    - {patch: *a, type: strategic, body: {metadata: {$deleteFromPrimitiveList/finalizers: [example.com/hold]}, data: {k: last}}}
    - *get
    - crd: {subresources: {status: {}}}
    - {patch: &apply "/apis/$group/v1/namespaces/$ns/widgets/a?fieldManager=me", type: apply, body: *widget, set: {metadata.finalizers: [example.com/hold]}, quiet: true}
    - {delete: /apis/$group/v1/namespaces/$ns/widgets/a}
    - {patch: /apis/$group/v1/namespaces/$ns/widgets/a/status, body: {status: {phase: Gone}}}
    - {patch: *apply, type: apply, body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}}
    - {get: /apis/$group/v1/namespaces/$ns/widgets/a}

- name: invalid-write-does-not-finalize
  why: An update that drops the last finalizer is validated like any other.
  steps:
    - *held
    - {delete: *a, quiet: true}
    - {patch: *a, body: {metadata: {finalizers: null, labels: {k: not valid}}}}
    - {patch: *a, body: {metadata: {finalizers: [example.com/hold, example.com/hold]}}}
    - {put: *a, body: {metadata: {name: a}}}
    - *get

- name: deletion-of-a-namespace
  why: A namespace takes preconditions and dry runs, is marked once, and default cannot go.
  steps:
    - {delete: "/api/v1/namespaces/default?dryRun=All"}
    - {delete: &ns /api/v1/namespaces/$ns, body: {preconditions: {uid: other}}}
    - {delete: *ns, body: {preconditions: {resourceVersion: "1"}}}
    - {delete: "/api/v1/namespaces/$ns?dryRun=All"}
    - {delete: *ns, body: {propagationPolicy: Foreground}}
    - {delete: *ns, body: {propagationPolicy: Background}}
    - {post: /api/v1/namespaces, body: {metadata: {name: $ns}}}
    - {put: /api/v1/namespaces/$ns/finalize, body: {metadata: {name: $ns, finalizers: [foregroundDeletion]}, spec: {finalizers: []}}}
    - {delete: *ns}
    - {patch: *ns, body: {metadata: {finalizers: null}}}
    - {get: *ns}

- name: terminating-namespace-refuses-every-way-to-create
  why: An apply, a PUT and a generated name are refused too, and a dry run as well.
  steps:
    - *pod
    - {delete: *ns, quiet: true}
    - {post: "/api/v1/namespaces/$ns/configmaps?dryRun=All", body: {metadata: {name: a}}, until: {code: 403}}
    - {post: *cms, body: {metadata: {generateName: a-}}}
    - {post: *cms, body: {}}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=me", type: apply, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}
    - {put: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/a, body: {metadata: {name: a}}}
    - {post: /api/v1/namespaces/$ns/pods/a/eviction, body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: a}}}
    - {post: /apis/authorization.k8s.io/v1/namespaces/$ns/localsubjectaccessreviews, body: {spec: {user: u, resourceAttributes: {namespace: $ns, verb: get, resource: pods}}}, pick: [status]}

- name: events-take-no-propagation-policy
  why: The garbage collector ignores Events, so they get none of its finalizers.
  steps:
    - {post: /api/v1/namespaces/$ns/events, body: {metadata: {name: a}, involvedObject: {namespace: $ns}}, quiet: true}
    - {delete: /api/v1/namespaces/$ns/events/a, body: {propagationPolicy: Foreground}}
    - {post: /api/v1/namespaces/$ns/events, body: {metadata: {name: a}, involvedObject: {namespace: $ns}}, quiet: true}
    - {delete: /apis/events.k8s.io/v1/namespaces/$ns/events/a, body: {propagationPolicy: Orphan}}
    - {get: /apis/events.k8s.io/v1/namespaces/$ns/events/a}
