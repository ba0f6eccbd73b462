# The ConfigMap with the root CA.

- name: the-root-ca-is-published-and-restored
  why: Every namespace has `kube-root-ca.crt`. An edit of its data is undone, and its labels stay.
  steps:
    - {get: &ca /api/v1/namespaces/$ns/configmaps/kube-root-ca.crt, until: {code: 200}, pick: [metadata]}
    - {patch: *ca, body: {metadata: {labels: {a: b}}, data: {extra: x}}, quiet: true}
    - {get: *ca, until: {data.extra: null}, pick: [metadata.labels, metadata.uid]}
    - {delete: *ca, quiet: true}
    - {get: *ca, until: {code: 200}, pick: [metadata.labels, metadata.uid]}
