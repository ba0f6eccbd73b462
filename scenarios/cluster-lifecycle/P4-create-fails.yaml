description: A child that cannot be created stops the reconcile with CreateFailed, and a later success clears the message.
tags: [cluster-lifecycle, P4]
include: [_base.yaml]
steps:
  - {fault: error, when: {verb: create, resource: pdb}}
  - {hold: retry, when: {verb: create, resource: pdb, skip: 1}}
  - apply: fixtures/new.yaml
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: CreateFailed}}, cel: self.status.Message.contains('postgres-acid-new-pdb')}
  - {expect: events, to: {type: Warning, reason: Create}, count: 1}
  - absent: sts/acid-new
  - release: retry
  - expect: pod/acid-new-0
  - {patch: pod/acid-new-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: Running, Message: null}}}
