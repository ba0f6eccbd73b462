# Which method works on which path.

- name: methods-that-a-path-does-not-take
  why: A PUT or PATCH of a collection and a POST to an object are a 405.
  steps:
    - &create {post: &cms /api/v1/namespaces/$ns/configmaps, body: &cm {metadata: {name: a}, data: {k: v}}, save: a, quiet: true}
    - {put: *cms, body: *cm}
    - {patch: *cms, body: *cm}
    - {post: &a /api/v1/namespaces/$ns/configmaps/a, body: *cm}
    - {delete: /api/v1/namespaces}
    - {put: /api/v1/configmaps, body: *cm}

- name: methods-that-a-custom-path-does-not-take
  why: Custom resources have a router of their own, with other answers.
  steps:
    - &crd {crd: {subresources: {status: {}}}}
    - &create-widget {post: &widgets /apis/$group/v1/namespaces/$ns/widgets, body: &widget {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}, save: w, quiet: true}
    - {put: *widgets, body: *widget}
    - {patch: *widgets, body: *widget}
    - {post: /apis/$group/v1/namespaces/$ns/widgets/a, body: *widget, set: {metadata.name: b}}
    - {post: /apis/$group/v1/namespaces/$ns/widgets/a/status, body: *widget}
    - {delete: /apis/$group/v1/namespaces/$ns/widgets/a/status}
    - {get: /apis/$group/v1/namespaces/$ns/widgets/a/scale}
    - {get: /apis/$group/v1/namespaces/$ns/widgets/a/other}
    - {get: /apis/$group/v1/namespaces/$ns/widgets/a/status/more}
    - {get: /apis/$group/v2/namespaces/$ns/widgets/a}
    - {get: /apis/$group/v1/namespaces/$ns/widget/a}

- name: namespaced-resource-without-a-namespace
  why: Across namespaces only a list and a watch work.
  steps:
    - *create
    - {get: /api/v1/configmaps/a}
    - {post: /api/v1/configmaps, body: {metadata: {name: b, namespace: $ns}}}
    - {put: /api/v1/configmaps/a, body: "${a}"}
    - {delete: /api/v1/configmaps/a}
    - *crd
    - *create-widget
    - {get: /apis/$group/v1/widgets/a}
    - {post: /apis/$group/v1/widgets, body: *widget, set: {metadata.namespace: $ns, metadata.name: b}}
    - {delete: /apis/$group/v1/widgets}
    - {patch: /apis/$group/v1/widgets/a, body: {}}

- name: cluster-resource-with-a-namespace
  why: A cluster-scoped resource is not found under a namespace.
  steps:
    - {get: /api/v1/namespaces/$ns/nodes}
    - {post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/clusterroles, body: {metadata: {name: $ns}}}
    - {get: /api/v1/namespaces/$ns/namespaces/$ns}
    - {get: /api/v1/namespaces/$ns/namespaces}
    - crd: {scope: Cluster}
    - {get: *widgets}
    - {post: *widgets, body: *widget}
    - {post: /apis/$group/v1/widgets, body: *widget, set: {metadata.namespace: $ns}}

- name: subresources-that-do-not-exist
  why: A subresource that the kind lacks is a 404, and a verb that the subresource lacks a 405.
  steps:
    - *create
    - {get: /api/v1/namespaces/$ns/configmaps/a/status}
    - {patch: /api/v1/namespaces/$ns/configmaps/a/status, body: {}}
    - &create-pod {post: /api/v1/namespaces/$ns/pods, body: &pod {metadata: {name: a}, spec: {containers: [{name: c, image: "app:1"}]}}, quiet: true}
    - {get: /api/v1/namespaces/$ns/pods/a/scale}
    - {delete: /api/v1/namespaces/$ns/pods/a/status}
    - {post: /api/v1/namespaces/$ns/pods/a/status, body: *pod}
    - {get: /api/v1/namespaces/$ns/pods/a/eviction}
    - {get: /api/v1/namespaces/$ns/pods/a/status/more}
    - {get: /api/v1/namespaces/$ns/pods/b/log}
    - {get: /api/v1/namespaces/$ns/finalize}
    - {get: /api/v1/namespaces/$ns/status, pick: [kind, status]}

- name: slashes-in-a-path
  why: A trailing slash is ignored.
  steps:
    - *create
    - {get: /api/v1/namespaces/$ns/configmaps/, pick: [kind, items.*.metadata.name]}
    - {get: /api/v1/namespaces/$ns/configmaps/a/, pick: [kind]}
    - {get: /api/v1/, pick: [kind]}
    - {get: /apis/, pick: [kind]}
    - {get: /apis/apps/, pick: [kind]}
    - {get: /version/, pick: [major]}

- name: names-that-no-path-can-hold
  why: A name with a percent sign, or one of dots, is refused even by kinds that take any other.
  steps:
    - {get: /api/v1/namespaces/$ns/configmaps/a%25b}
    - {delete: /api/v1/namespaces/$ns/configmaps/a%25b}
    - {patch: /api/v1/namespaces/$ns/configmaps/a%25b, body: {}}
    - {put: /api/v1/namespaces/$ns/configmaps/a%25b, body: {metadata: {name: a%b}}}
    - {get: /api/v1/namespaces/$ns/configmaps/a%2Fb}
    - {get: /api/v1/namespaces/$ns/configmaps/Not_Valid}
    - {get: /api/v1/namespaces/Not_Valid/configmaps/a}
    - {get: /api/v1/namespaces/Not_Valid/configmaps}
    - {post: /api/v1/namespaces/Not_Valid/configmaps, body: *cm}
    - {post: &roles /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles, body: {metadata: {name: ".."}}}
    - {post: *roles, body: {metadata: {name: a/b}}}
    - {post: *roles, body: {metadata: {name: "a b?é"}}, pick: [metadata.name]}
    - {get: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/a%20b%3F%C3%A9, pick: [metadata.name]}

- name: paths-that-no-api-owns
  why: An unknown version, group or root is a 404, as a Status only under a built-in group.
  steps:
    - {get: /api/v2}
    - {get: /api/v2/pods}
    - {get: /api/v1/nothings}
    - {get: /api/v1/Pods}
    - {get: /api/v1/namespaces/$ns/pod}
    - {get: /apis/apps/v2}
    - {get: /apis/apps/v1beta1/deployments}
    - {get: /apis/batch/v1beta1}
    - {get: /apis/batch/v1beta1/namespaces/$ns/cronjobs}
    - {get: /apis/policy/v1beta1/namespaces/$ns/poddisruptionbudgets}
    - {get: /apis/policy/v1beta1/podsecuritypolicies}
    - {get: /apis/autoscaling/v2beta2}
    - {get: /apis/networking.k8s.io/v1beta1}
    - {get: /apis/apiextensions.k8s.io/v1beta1}
    - {get: /apis/apiextensions.k8s.io/v1beta1/customresourcedefinitions}
    - {get: /apis/extensions/v1beta1}
    - {get: /apis/extensions}
    - {get: /apis/metrics.k8s.io/v1beta1}
    - {get: /nothing}
    - {post: /apis/$group/v1/namespaces/$ns/widgets, body: *widget}

- name: discovery-is-read-only
  why: Discovery documents take no writes.
  steps:
    - {post: /api, body: {}}
    - {post: /api/v1, body: {}}
    - {put: /apis/apps/v1, body: {}}
    - {post: /version, body: {}}

- name: single-health-checks
  why: Each health check has a path of its own, and may be left out.
  steps:
    - {get: /healthz/ping}
    - {get: /readyz/etcd}
    - {get: /readyz/shutdown}
    - {get: /readyz/informer-sync}
    - {get: /livez/nothing}
    - {get: "/readyz?exclude=etcd"}

- name: create-only-resources
  why: A review can only be posted.
  steps:
    - {get: /apis/authorization.k8s.io/v1/subjectaccessreviews}
    - {get: /apis/authorization.k8s.io/v1/subjectaccessreviews/a}
    - {delete: /apis/authentication.k8s.io/v1/tokenreviews}
    - {get: /api/v1/namespaces/$ns/bindings}

- name: get-takes-a-version
  why: A get accepts version 0 and any version that is not in the future, and answers with the latest state.
  steps:
    - *create
    - {patch: *a, body: {data: {k: new}}, save: new, quiet: true}
    - {get: "/api/v1/namespaces/$ns/configmaps/a?resourceVersion=${new.metadata.resourceVersion}"}
    - {get: "/api/v1/namespaces/$ns/configmaps/a?resourceVersion=${a.metadata.resourceVersion}"}
    - {get: "/api/v1/namespaces/$ns/configmaps/a?resourceVersion=0"}
    - {get: "/api/v1/namespaces/$ns/configmaps/b?resourceVersion=0"}
    - {get: "/api/v1/namespaces/$ns/configmaps/a?resourceVersion=abc"}
    - {get: "/api/v1/namespaces/$ns/configmaps/a?resourceVersion=-1"}

- name: parameters-of-other-verbs-are-ignored
  why: A get of one object ignores selectors, watch and dryRun, and every verb ignores a parameter that it does not know.
  steps:
    - *create
    - {get: "/api/v1/namespaces/$ns/configmaps/a?labelSelector=x=y&fieldSelector=a=b&limit=x&dryRun=no", pick: [kind]}
    - {get: "/api/v1/namespaces/$ns/configmaps/a?watch=true", pick: [kind]}
    - {get: "/api/v1/namespaces/$ns/configmaps/a?export=true"}
    - {post: "/api/v1/namespaces/$ns/configmaps?force=true&nothing=1", body: {metadata: {name: b}}, pick: [kind]}
    - {get: "/api/v1/namespaces/$ns/configmaps?dryRun=no", pick: [kind]}

- name: timeout-parameter-must-be-a-duration
  why: The timeout that client-go adds to requests is a Go duration.
  steps:
    - {get: "/api/v1/namespaces/$ns/configmaps?timeout=32s"}
    - {get: "/api/v1/namespaces/$ns/configmaps?timeout=1m30.5s"}
    - {get: "/api/v1/namespaces/$ns/configmaps?timeout=0"}
    - {get: "/api/v1/namespaces/$ns/configmaps?timeout=30"}
    - {post: "/api/v1/namespaces/$ns/configmaps?timeout=soon", body: *cm}
    - {get: *a}

- name: field-manager-is-validated
  why: A manager's name is printable and at most 128 bytes, and only an apply can be forced.
  steps:
    - *create
    - {post: "/api/v1/namespaces/$ns/configmaps?fieldManager=$repeat(m,129)", body: *cm}
    - {put: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=a%09b", body: *cm}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?force=false", body: {}}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?dryRun=All&dryRun=x&fieldValidation=strict", body: {}}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?dryRun=", body: {data: {k: new}}}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?dryRun=All&dryRun=All", body: {data: {k: new}}, pick: [data]}
    - {get: *a, pick: [data]}

- name: odd-versions-in-a-body
  why: A resourceVersion that is no number fails an update with a 500 or a 422, and a create ignores it.
  steps:
    - *create
    - {put: *a, body: "${a}", set: {metadata.resourceVersion: abc}}
    - {put: *a, body: "${a}", set: {metadata.resourceVersion: "-1"}}
    - {patch: *a, body: {metadata: {resourceVersion: abc}}}
    - {patch: *a, body: {metadata: {resourceVersion: null}, data: {k: new}}}
    - {post: *cms, body: {metadata: {name: b, resourceVersion: abc}}}
    - {post: *cms, body: {metadata: {name: c, resourceVersion: "0"}}}
    - {post: "/api/v1/namespaces/$ns/configmaps?dryRun=All", body: {metadata: {name: d, resourceVersion: "5"}}}
    - *crd
    - *create-widget
    - {patch: /apis/$group/v1/namespaces/$ns/widgets/a, body: {metadata: {resourceVersion: null}, spec: 1}}
    - {put: /apis/$group/v1/namespaces/$ns/widgets/a, body: "${w}", set: {metadata.resourceVersion: "0"}}
    - {post: *widgets, body: "${w}", set: {metadata.name: b}}

- name: update-that-creates
  why: A PUT that creates fills in what a POST would, and refuses a uid.
  steps:
    - {put: &lease /apis/coordination.k8s.io/v1/namespaces/$ns/leases/a, body: {metadata: {name: a, uid: 00000000-0000-0000-0000-000000000000}}}
    - {put: "/apis/coordination.k8s.io/v1/namespaces/$ns/leases/a?dryRun=All", body: {metadata: {name: a}}}
    - {put: *lease, body: {metadata: {name: a, resourceVersion: "5", generation: 4, deletionTimestamp: "2001-01-01T00:00:00Z", deletionGracePeriodSeconds: 3, selfLink: /x}}}
    - {put: /apis/coordination.k8s.io/v1/namespaces/$ns-missing/leases/a, body: {metadata: {name: a}}}
    - {put: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/Bad, body: {metadata: {name: Bad}}}
    - {patch: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/b, body: {spec: {}}}
    - {put: /api/v1/namespaces/$ns/services/a/status, body: {metadata: {name: a}}}

- name: writes-in-a-missing-namespace
  why: An update or patch in a namespace that does not exist reports the object, and an apply the namespace.
  steps:
    - {put: /api/v1/namespaces/$ns-missing/configmaps/a, body: *cm}
    - {patch: /api/v1/namespaces/$ns-missing/configmaps/a, body: *cm}
    - {patch: "/api/v1/namespaces/$ns-missing/configmaps/a?fieldManager=me", type: apply, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}
    - {delete: /api/v1/namespaces/$ns-missing/configmaps/a}
    - {delete: /api/v1/namespaces/$ns-missing/configmaps}
    - {post: /api/v1/namespaces/$ns-missing/configmaps, body: {metadata: {name: Bad}}}
    - {post: /api/v1/namespaces/$ns-missing/pods/a/eviction, body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: a}}}

- name: patch-cannot-move-an-object
  why: A patch may drop the namespace or the uid, which come back, but not the name.
  steps:
    - *create
    - {patch: *a, body: {metadata: {namespace: default}}}
    - {patch: *a, body: {metadata: {namespace: null, uid: null, creationTimestamp: null}}}
    - {patch: *a, body: {metadata: {name: null}}}
    - {patch: *a, body: {metadata: null}}
    - {patch: *a, body: {metadata: {generateName: x-, generation: 5, selfLink: /x}}}
    - {patch: *a, body: {kind: null}}
    - {patch: *a, type: strategic, body: {apiVersion: v2, kind: Secret}}
    - {patch: *a, body: {apiVersion: v2}}

- name: generation-of-a-kind-that-has-none
  why: A kind that does not count generations keeps the one given at creation.
  steps:
    - {post: *cms, body: {metadata: {name: a, generation: 7, finalizers: [example.com/hold]}}}
    - {patch: *a, body: {metadata: {generation: 3}, data: {k: v}}}
    - {delete: *a}
    - {post: *cms, body: {metadata: {name: b, generation: -1}}}

- name: generated-names-are-validated
  why: The prefix is checked as a name that may end in a dash, and a dry run makes a name too.
  steps:
    - {post: "/api/v1/namespaces/$ns/configmaps?dryRun=All", body: {metadata: {generateName: a-}}}
    - {post: *cms, body: {metadata: {name: a, generateName: Bad-}}}
    - {put: *a, body: {metadata: {generateName: a-}}}

- name: dry-run-of-subresources
  why: Status and scale take dry runs.
  steps:
    - post: /apis/apps/v1/namespaces/$ns/deployments
      body: {metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: "app:1"}]}}}}
      save: d
      quiet: true
    - {patch: "/apis/apps/v1/namespaces/$ns/deployments/a/status?dryRun=All", body: {status: {replicas: 2}}, pick: [metadata, status]}
    - {put: "/apis/apps/v1/namespaces/$ns/deployments/a/scale?dryRun=All", body: {metadata: {name: a}, spec: {replicas: 4}}}
    - {patch: "/apis/apps/v1/namespaces/$ns/deployments/a/scale?dryRun=All", body: {spec: {replicas: 5}}}
    - {get: &scale /apis/apps/v1/namespaces/$ns/deployments/a/scale, save: s}
    - {put: *scale, body: "${s}", set: {spec.replicas: 0}}
    - {put: *scale, body: "${s}", set: {spec.replicas: 3}}
    - {put: *scale, body: "${s}", set: {metadata.uid: 00000000-0000-0000-0000-000000000000, metadata.resourceVersion: ""}}
    - {patch: *scale, body: {metadata: {uid: 00000000-0000-0000-0000-000000000000}}}
    - {patch: *scale, body: {metadata: {resourceVersion: "${s.metadata.resourceVersion}"}}}
    - {put: *scale, body: "${d}"}
    - {put: /apis/apps/v1/namespaces/$ns/deployments/b/scale, body: {metadata: {name: b}}}
    - {patch: /apis/apps/v1/namespaces/$ns/deployments/b/scale, body: {}}
    - {put: /apis/apps/v1/namespaces/$ns/deployments/a/status, body: "${d}", set: {metadata.name: b}}
