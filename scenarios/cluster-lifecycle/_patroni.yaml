# The pair with what a real Patroni publishes besides labels: its configuration, and each member's record.
include: [_pair.yaml]
never:
  # The master hands over before it goes.
  - verb: delete
    resource: pods
    cel: >-
      old != null && old.metadata.resourceVersion == request.body.preconditions.resourceVersion
      && old.metadata.labels[?'spilo-role'].orValue('') == 'master'
  - {verb: delete, resource: pods, cel: request.body.gracePeriodSeconds != 300}
given:
  - apiVersion: v1
    kind: Endpoints
    metadata:
      name: acid-db-config
      labels: {application: spilo, cluster-name: acid-db}
      annotations: {config: '{"postgresql":{"parameters":{"max_connections":100},"use_slots":true},"ttl":30}'}
steps:
  - patch: pod/acid-db-0
    with: {metadata: {annotations: {status: '{"state":"running","timeline":1,"xlog_location":900000000}'}}}
  - patch: pod/acid-db-1
    with: {metadata: {annotations: {status: '{"state":"running","replication_state":"streaming","timeline":1,"xlog_location":900000000}'}}}
