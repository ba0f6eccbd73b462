description: A restore does not hold up the deletion of its namespace, where no cluster can be made any more.
tags: [restore, R21]
namespace: doomed
include: [_restore.yaml]
given: [fixtures/members.yaml]
steps:
  - patch: service/example
    with: {metadata: {finalizers: [example.com/hold]}}
  - apply: fixtures/restore.yaml
  - absent: etcdcluster/example
  - delete: namespace/doomed
  - absent: etcdrestore/example
    within: 20s
  - patch: service/example
    with: {metadata: {finalizers: null}}
  - absent: namespace/doomed
    within: 30s
