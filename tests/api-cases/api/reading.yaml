# Selectors, pages and the forms that an answer can take.

- name: label-selector-grammar
  why: Spaces are free, sets may hold the empty value, and > and < compare integers.
  steps:
    - &a {post: &cms /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, labels: {rank: "1", in: x}}}, save: a, quiet: true}
    - &b {post: *cms, body: {metadata: {name: b, labels: {rank: "10", example.com/k: v}}}, save: b, quiet: true}
    - &c {post: *cms, body: {metadata: {name: c, labels: {rank: ""}}}, save: c, quiet: true}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=rank>2", pick: &names [items.*.metadata.name]}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=rank<2", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=rank=", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=rank!=", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=rank in ()", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=rank in (1,)", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=rank notin (,,10)", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector= rank == 1 , ! other ", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=in in (x,in,notin)", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=example.com/k", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=rank=1,rank=10", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=rank=1&labelSelector=rank=10", pick: *names}

- name: label-selector-faults
  why: Each way to break a selector is a 400 that says where.
  steps:
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=,"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a,"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a=b,,c"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector==b"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=!a=b"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=!"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a===b"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a=b c"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a b"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a in b"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a in (b"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a in (b c)"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a in (b,,)"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a in (=)"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a IN (b)"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a>b"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a>"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a>=1"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a>-1"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a=*"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a/b/c"}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=a in (b,-c,$repeat(d,64))"}

- name: field-selector-grammar
  why: Terms are not trimmed, take ==, != and escapes, and have no sets.
  steps:
    - *a
    - *b
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name==a", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name!=a,", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name=a,metadata.name=b", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name=", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name=a\\,b", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name=a/b", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.namespace=default", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.namespace!=", pick: *names}
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name = a"}
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name in (a)"}
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name=a=b"}
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name=a\\b"}
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.uid=a"}
    - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector==a"}

- name: namespace-field-of-cluster-scoped-kinds
  why: Only kinds with no field list of their own accept metadata.namespace.
  steps:
    - {get: "/api/v1/nodes?fieldSelector=metadata.namespace=$ns"}
    - {get: "/api/v1/namespaces?fieldSelector=metadata.namespace=$ns"}
    - {get: "/api/v1/persistentvolumes?fieldSelector=metadata.namespace=$ns"}
    - {get: "/api/v1/namespaces?fieldSelector=metadata.name=$ns,status.phase=Active", pick: *names}
    - crd: {scope: Cluster}
    - {get: "/apis/$group/v1/widgets?fieldSelector=metadata.namespace=$ns"}

- name: unknown-field-of-each-kind
  why: The refusal's text depends on the kind.
  steps:
    - {get: "/api/v1/namespaces/$ns/services?fieldSelector=x=y"}
    - {get: "/api/v1/namespaces/$ns/secrets?fieldSelector=x=y"}
    - {get: "/api/v1/namespaces/$ns/persistentvolumeclaims?fieldSelector=status.phase=Bound"}
    - {get: "/apis/apps/v1/namespaces/$ns/statefulsets?fieldSelector=x=y"}
    - {get: "/apis/apps/v1/namespaces/$ns/replicasets?fieldSelector=status.replicas=1"}
    - {get: "/apis/apps/v1/namespaces/$ns/deployments?fieldSelector=x=y"}
    - {get: "/apis/batch/v1/namespaces/$ns/jobs?fieldSelector=x=y"}
    - {get: "/apis/batch/v1/namespaces/$ns/cronjobs?fieldSelector=x=y"}
    - {get: "/apis/events.k8s.io/v1/namespaces/$ns/events?fieldSelector=involvedObject.name=y"}

- name: odd-limits
  why: A limit of zero or less is none, and one that is no integer is a 400.
  steps:
    - *a
    - *b
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=0", pick: &page [metadata.continue, metadata.remainingItemCount, items.*.metadata.name]}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=-1", pick: [metadata.continue, items.*.metadata.name]}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=many"}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit="}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=99999999999999999999"}
    - {get: "/api/v1/namespaces/$ns/configmaps?timeoutSeconds=x"}
    - {get: "/api/v1/namespaces/$ns/configmaps?continue=&resourceVersion=&allowWatchBookmarks=true&timeoutSeconds=5", pick: *page}

- name: a-token-goes-on-under-other-options
  why: A token can be used twice, and with another limit, no limit or a selector.
  steps:
    - *a
    - *b
    - *c
    - {post: *cms, body: {metadata: {name: d}}, quiet: true}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1", save: p}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=2&continue=${p.metadata.continue}"}
    - {get: "/api/v1/namespaces/$ns/configmaps?continue=${p.metadata.continue}", pick: *page}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1&labelSelector=!rank&continue=${p.metadata.continue}", pick: *page}
    - {get: "/api/v1/namespaces/$ns/secrets?limit=1&continue=${p.metadata.continue}"}

- name: last-page-under-a-selector
  why: A full page has a token whenever objects lie beyond it, even if none of them is selected.
  steps:
    - *a
    - *b
    - *c
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1&labelSelector=rank=1", save: p}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1&labelSelector=rank=1&continue=${p.metadata.continue}"}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1&labelSelector=rank="}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=2&labelSelector=rank=1"}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1&fieldSelector=metadata.name=a"}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1&fieldSelector=metadata.name!=a"}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1&fieldSelector=metadata.namespace=$ns"}
    - {get: "/api/v1/configmaps?limit=2&fieldSelector=metadata.namespace=$ns", save: q}

- name: pages-and-versions
  why: A limit makes a bare version exact, NotOlderThan pages the present, and version 0 is not paged.
  steps:
    - *a
    - *b
    - *c
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1&resourceVersion=${b.metadata.resourceVersion}"}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1&resourceVersion=${b.metadata.resourceVersion}&resourceVersionMatch=Exact"}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1&resourceVersion=${c.metadata.resourceVersion}&resourceVersionMatch=NotOlderThan"}
    - {get: "/api/v1/namespaces/$ns/configmaps?resourceVersion=${c.metadata.resourceVersion}", pick: *page}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1&resourceVersion=0"}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1&resourceVersion=0&resourceVersionMatch=NotOlderThan"}
    - {get: "/api/v1/namespaces/$ns/configmaps?resourceVersion=x"}
    - {get: "/api/v1/namespaces/$ns/configmaps?resourceVersion=x&resourceVersionMatch=Exact"}
    - {get: "/api/v1/namespaces/$ns/configmaps?resourceVersion=x&limit=1"}
    - {get: "/api/v1/namespaces/$ns/configmaps?sendInitialEvents=false"}

- name: selectors-see-the-past-in-an-exact-list
  why: An exact list selects by the labels of that time, and finds an object that is gone by its name.
  steps:
    - *a
    - {patch: /api/v1/namespaces/$ns/configmaps/a, body: {metadata: {labels: {rank: "2"}}}, quiet: true}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, quiet: true}
    - {get: "/api/v1/namespaces/$ns/configmaps?resourceVersionMatch=Exact&resourceVersion=${a.metadata.resourceVersion}&labelSelector=rank=1"}
    - {get: "/api/v1/namespaces/$ns/configmaps?resourceVersionMatch=Exact&resourceVersion=${a.metadata.resourceVersion}&fieldSelector=metadata.name=a"}

- name: forged-tokens
  why: A token is checked for its encoding, version and start.
  steps:
    - {get: "/api/v1/namespaces/$ns/configmaps?continue=e30"}
    - {get: "/api/v1/namespaces/$ns/configmaps?continue=e30="}
    - {get: "/api/v1/namespaces/$ns/configmaps?continue=a"}
    - {get: "/api/v1/namespaces/$ns/configmaps?continue=eyJ2IjoibWV0YS5rOHMuaW8vdjEifQ"}
    - {get: "/api/v1/namespaces/$ns/configmaps?continue=eyJ2IjoibWV0YS5rOHMuaW8vdjEiLCJydiI6LTF9"}
    - {get: "/api/v1/namespaces/$ns/configmaps?continue=eyJ2IjoibWV0YS5rOHMuaW8vdjEiLCJydiI6LTEsInN0YXJ0IjoiLi4veCJ9"}
    - {get: "/api/v1/namespaces/$ns/configmaps?continue=eyJ2IjoibWV0YS5rOHMuaW8vdjEiLCJydiI6LTEsInN0YXJ0IjoieCJ9"}

- name: pages-in-other-forms
  why: Tables, metadata lists and custom lists are paged alike.
  steps:
    - *a
    - *b
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1", headers: &table {Accept: "application/json;as=Table;g=meta.k8s.io;v=v1"}, pick: [metadata.continue, metadata.remainingItemCount, rows.*.cells.0]}
    - {get: "/api/v1/namespaces/$ns/configmaps?limit=1", headers: &partials {Accept: "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}}
    - {get: /api/v1/namespaces/$ns/secrets, headers: *partials}
    - {get: /api/v1/namespaces/$ns/secrets, headers: *table, pick: [kind, rows]}
    - crd: {}
    - {get: &widgets /apis/$group/v1/namespaces/$ns/widgets, headers: *partials}
    - {get: *widgets, headers: *table, pick: [kind, rows]}
    - {post: *widgets, body: &widget {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}, quiet: true}
    - {post: *widgets, body: *widget, set: {metadata.name: b}, quiet: true}
    - {get: "/apis/$group/v1/widgets?limit=1", save: p}
    - {get: "/apis/$group/v1/widgets?limit=1&continue=${p.metadata.continue}"}

- name: writes-answer-in-the-accepted-form
  why: A create, patch or delete can answer with metadata or a Table, and a Status stays a Status.
  steps:
    - {post: *cms, body: {metadata: {name: a}}, headers: &partial {Accept: "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"}}
    - {patch: &one /api/v1/namespaces/$ns/configmaps/a, body: {data: {k: v}}, headers: *partial}
    - {patch: *one, body: {data: {k: w}}, headers: *table, pick: [kind, rows.*.cells.1, rows.*.object]}
    - {get: *one, headers: *partials}
    - {get: /api/v1/namespaces/$ns/configmaps/b, headers: *table}
    - {delete: "/api/v1/namespaces/$ns/configmaps?dryRun=All", headers: *partials}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?dryRun=All", headers: *table}
    - {delete: *one, headers: *partial}

- name: table-rows-carry-what-is-asked
  why: includeObject chooses nothing, the metadata or the whole object.
  steps:
    - *a
    - {get: "/api/v1/namespaces/$ns/configmaps?includeObject=None", headers: *table, pick: [rows.*.object]}
    - {get: "/api/v1/namespaces/$ns/configmaps?includeObject=Object", headers: *table, pick: [rows.*.object]}
    - {get: "/api/v1/namespaces/$ns/configmaps/a?includeObject=Object", headers: *table, pick: [rows.*.object]}
    - {get: "/api/v1/namespaces/$ns/configmaps?includeObject=All", headers: *table}
    - {get: "/api/v1/namespaces/$ns/configmaps?includeObject=All", pick: [kind]}
    - {get: *cms, headers: {Accept: "application/json;as=Table;g=meta.k8s.io;v=v1beta1"}, pick: [apiVersion, rows.*.object.apiVersion]}

- name: accept-header-is-a-ranked-list
  why: The first clause that can be served wins, by quality and then by order.
  steps:
    - *a
    - {get: *one, headers: {Accept: "*/*"}, pick: [kind]}
    - {get: *one, headers: {Accept: ""}, pick: [kind]}
    - {get: *one, headers: {Accept: "text/html, application/*;q=0.1"}, pick: [kind]}
    - {get: *one, headers: {Accept: "application/yaml;q=0.5, application/json;q=0.9"}, pick: [kind]}
    - {get: *one, headers: {Accept: "application/json; charset=utf-8"}, pick: [kind]}
    - {get: *one, headers: {Accept: "application/json;as=Table;g=meta.k8s.io;v=v2, application/json"}, pick: [kind]}
    - {get: *one, headers: {Accept: "application/json;as=Table;g=meta.k8s.io;v=v2"}}
    - {get: *one, headers: {Accept: "application/json;as=Table"}}
    - {get: *one, headers: {Accept: "application/json;as=Other;g=meta.k8s.io;v=v1"}}
    - {get: *one, headers: {Accept: "application/json;stream=other"}}
    - {get: *one, headers: {Accept: "application/json;sv=v1"}}
    - {get: *one, headers: {Accept: application/cbor}}
    - {get: *one, headers: {Accept: "application/cbor, application/json"}, pick: [kind]}
    - {get: /api/v1/namespaces/$ns/configmaps/b, headers: {Accept: text/plain}}
    - {post: *cms, body: {metadata: {name: b}}, headers: {Accept: text/plain}}
    - {get: /apis/apps/v1, headers: {Accept: text/plain}}
    - {get: /apis/apps, headers: *table, pick: [kind]}

- name: yaml-answers
  why: A client that accepts YAML gets it, errors included.
  steps:
    - {get: *one, headers: &yaml {Accept: application/yaml}}
    - {get: /apis/apps, headers: *yaml}

- name: content-types-of-a-body
  why: Parameters and case do not matter, and each verb names the types that it takes.
  steps:
    - {post: *cms, body: {metadata: {name: a}}, headers: {Content-Type: "Application/JSON; charset=utf-8"}, pick: [kind]}
    - {post: *cms, body: {metadata: {name: b}}, headers: {Content-Type: ""}, pick: [kind]}
    - {post: *cms, body: {metadata: {name: c}}, headers: {Content-Type: application/x-www-form-urlencoded}}
    - {post: *cms, body: {metadata: {name: c}}, headers: {Content-Type: application/merge-patch+json}}
    - {post: *cms, body: {metadata: {name: c}}, headers: {Content-Type: application/cbor}}
    - {post: *cms, body: {metadata: {name: c}}, headers: {Content-Type: "*/*"}}
    - {post: *cms, raw: "metadata: {name: c}"}
    - {post: *cms, raw: "null"}
    - {post: *cms, raw: '{"metadata":{"name":"c"}} {}'}
    - {post: *cms}
    - {put: *one, body: {metadata: {name: a}}, headers: {Content-Type: application/apply-patch+yaml}}
    - {patch: *one, body: {}, headers: {Content-Type: "application/merge-patch+json; charset=utf-8"}, pick: [kind]}
    - {patch: *one, body: {}, headers: {Content-Type: application/json}}
    - {patch: *one, body: {}, headers: {Content-Type: application/apply-patch+json}}
    - {patch: *one}
