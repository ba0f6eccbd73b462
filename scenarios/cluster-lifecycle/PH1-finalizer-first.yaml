description: While the finalizer cannot be stored nothing is made, so an early delete has nothing to leak.
tags: [cluster-lifecycle, PH1]
include: [_base.yaml]
steps:
  - {fault: error, when: &finalizer {verb: patch, resource: pg, subresource: ""}}
  - {hold: retry, when: {<<: *finalizer, skip: 1}}
  - apply: fixtures/new.yaml
  - advance: 100ms
  - {expect: pg/acid-new, to: {metadata: {finalizers: null}, status: {PostgresClusterStatus: CreateFailed}}}
  - delete: pg/acid-new
  - release: retry
  - {absent: pg/acid-new, for: 2s}
  - {absent: services, selector: application=spilo}
