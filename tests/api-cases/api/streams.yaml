# Watches: their paths, options and forms.

- name: old-watch-paths
  why: A path under /watch/ watches a collection or one object.
  steps:
    - &list {get: &cms /api/v1/namespaces/$ns/configmaps, save: l, quiet: true}
    - {watch: "/api/v1/watch/namespaces/$ns/configmaps?resourceVersion=${l.metadata.resourceVersion}", as: all}
    - {watch: "/api/v1/watch/namespaces/$ns/configmaps/b?resourceVersion=${l.metadata.resourceVersion}", as: one}
    - &a {post: *cms, body: {metadata: {name: a, labels: {k: v}}}, save: a, quiet: true}
    - &b {post: *cms, body: {metadata: {name: b, labels: {k: v}}}, save: b, quiet: true}
    - {read: all, count: 2, pick: &events ["*.type", "*.object.metadata.name"]}
    - {read: one, pick: *events}
    - {watch: "/api/v1/watch/namespaces/$ns/configmaps/b?fieldSelector=metadata.name=a"}
    - {post: /api/v1/watch/namespaces/$ns/configmaps, body: {}}

- name: watch-with-an-unreadable-version
  why: A version that is no number is refused before the stream opens.
  steps:
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&resourceVersion=abc"}
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&resourceVersion=-1"}
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&timeoutSeconds=x"}
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&resourceVersion=0&resourceVersionMatch=Exact&sendInitialEvents=true"}
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&resourceVersion=0&fieldSelector=x=y"}
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&resourceVersion=0", headers: {Accept: text/plain}}
    - {watch: "/api/v1/namespaces/$ns/nothings?watch=true"}

- name: watch-ignores-a-limit
  why: A watch sends every object whatever the limit, and takes stream=watch as its type.
  steps:
    - *a
    - *b
    - {get: "/api/v1/namespaces/$ns/configmaps?resourceVersion=${b.metadata.resourceVersion}", quiet: true}
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch&resourceVersion=0&limit=1", headers: {Accept: "application/json;stream=watch"}}
    - {read: w, count: 2, pick: *events}

- name: versions-out-of-reach
  why: A version from before the server's memory is an ERROR event with code 410, and then the stream ends.
  steps:
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&resourceVersion=1"}
    - {read: w, count: 2, pick: ["*.type", "*.object.code", "*.object.reason"]}

- name: watch-from-the-future-waits
  why: A version that the server has not reached is accepted, and earlier writes are not sent.
  steps:
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&resourceVersion=999999999999&timeoutSeconds=1"}
    - *a
    - {read: w}

- name: watch-ignores-the-request-timeout
  why: Only timeoutSeconds ends a watch.
  steps:
    - *list
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&resourceVersion=${l.metadata.resourceVersion}&timeout=1ms&timeoutSeconds=1"}
    - *a
    - {read: w, count: 2}

- name: watch-as-a-table
  why: Each event is a Table of one row, and only the first has the columns.
  steps:
    - *list
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&resourceVersion=${l.metadata.resourceVersion}", headers: {Accept: "application/json;as=Table;g=meta.k8s.io;v=v1"}}
    - *a
    - {delete: /api/v1/namespaces/$ns/configmaps/a, quiet: true}
    - {read: w, count: 2, pick: ["*.type", "*.object.kind", "*.object.columnDefinitions.*.name", "*.object.rows.*.object"]}

- name: collection-deletion-is-one-event-each
  why: The objects go one at a time, in the order of their names, each under a version of its own.
  steps:
    - *b
    - *a
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&resourceVersion=${a.metadata.resourceVersion}"}
    - {delete: *cms, quiet: true}
    - {read: w, count: 2}

- name: last-write-of-a-finalized-object-is-not-seen
  why: What the write that drops the last finalizer also changed never reaches a watcher, even one that selects by it.
  steps:
    - {post: *cms, body: {metadata: {name: a, labels: {k: v}}}, save: a, quiet: true}
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&labelSelector=k=v&resourceVersion=${a.metadata.resourceVersion}"}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, body: {propagationPolicy: Foreground}, quiet: true}
    - {patch: /api/v1/namespaces/$ns/configmaps/a, body: {metadata: {finalizers: null, labels: null}, data: {k: last}}, quiet: true}
    - {read: w, count: 2}

- name: background-deletion-of-a-marked-object
  why: A deletion that takes away the garbage collector's finalizer removes the object with no event before.
  steps:
    - *a
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&resourceVersion=${a.metadata.resourceVersion}"}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, body: {propagationPolicy: Orphan}, quiet: true}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, body: {propagationPolicy: Background}, quiet: true}
    - *b
    - {read: w, count: 3}

- name: unscheduled-pod-is-marked-before-it-goes
  why: Even a pod that goes at once is first stored with its deletionTimestamp.
  steps:
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {containers: [{name: c, image: "app:1"}]}}, save: p, quiet: true}
    - {watch: "/api/v1/namespaces/$ns/pods?watch=true&resourceVersion=${p.metadata.resourceVersion}"}
    - {delete: /api/v1/namespaces/$ns/pods/a, pick: [metadata]}
    - {read: w, count: 2, pick: ["*.type", "*.object.metadata"]}

- name: watch-of-a-namespace
  why: A cluster-scoped object is watched by name, and goes with a DELETED once it is finalized.
  steps:
    - {get: /api/v1/namespaces/$ns, save: space, quiet: true}
    - {watch: "/api/v1/namespaces?watch=true&fieldSelector=metadata.name=$ns&resourceVersion=${space.metadata.resourceVersion}"}
    - {delete: /api/v1/namespaces/$ns, save: space, quiet: true}
    - {put: /api/v1/namespaces/$ns/finalize, body: "${space}", set: {spec.finalizers: []}, quiet: true}
    - {read: w, count: 2}

- name: events-are-watched-in-both-groups
  why: An Event written to the core group reaches a watch of events.k8s.io, converted.
  steps:
    - {get: /api/v1/namespaces/$ns/events, save: l, quiet: true}
    - {watch: "/apis/events.k8s.io/v1/namespaces/$ns/events?watch=true&resourceVersion=${l.metadata.resourceVersion}"}
    - {post: /api/v1/namespaces/$ns/events, body: {metadata: {name: a}, involvedObject: {namespace: $ns}, message: hello}, quiet: true}
    - {read: w}

- name: watch-ends-with-its-definition
  why: Deleting a definition deletes its objects, which watchers see, and then closes their streams.
  steps:
    - crd: {}
    - {post: /apis/$group/v1/namespaces/$ns/widgets, body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}, save: a, quiet: true}
    - {watch: "/apis/$group/v1/widgets?watch=true&resourceVersion=${a.metadata.resourceVersion}"}
    - {delete: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$group, quiet: true}
    - {read: w, count: 2}

- name: bookmark-comes-before-the-timeout
  why: A watch that allows bookmarks gets one shortly before it times out.
  steps:
    - *a
    - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&allowWatchBookmarks=true&timeoutSeconds=4&resourceVersion=${a.metadata.resourceVersion}"}
    - *b
    - {read: w, count: 2, pick: ["*.type"]}
