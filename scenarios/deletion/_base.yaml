# A Seed with its account, and the flow's invariants. What the operator makes has a mark that ends in `/ours`.
settings: {controllers: [deletion]}
given: [fixtures/seed.yaml]
always:
  # While something that we made exists, its object has the finalizer and has not reported its deletion.
  - >-
    (objects('namespaces').map(n, n.metadata.?annotations[?'understudy.dev/owner'].orValue(''))
      + service('s3').buckets.map(name, service('s3').buckets[name].tags[?'understudy.dev/owner'].orValue('')))
    .all(mark, !mark.endsWith('/ours') || objects('backupinfrastructures').exists(b,
      mark.endsWith('/' + b.metadata.name + '/ours') && 'gardener' in b.metadata.?finalizers.orValue([])
      && !(b.?status.?lastOperation.?type.orValue('') == 'Delete' && b.status.lastOperation.state == 'Succeeded')))
  # The status agrees with itself, claims no generation from the future, and holds no credentials.
  - >-
    objects('backupinfrastructures').filter(b, has(b.status) && has(b.status.lastOperation)).all(b,
      has(b.status.lastError) == (b.status.lastOperation.state == 'Error')
      && (b.status.lastOperation.progress == 100) == (b.status.lastOperation.state == 'Succeeded')
      && b.status.observedGeneration <= b.metadata.generation
      && !b.status.lastOperation.description.matches('seed-key-id|seed-secret-key'))
never:
  # Nothing is removed for an object that is not being deleted.
  - {service: s3, verb: delete-objects, cel: &kept "!objects('backupinfrastructures').exists(b, has(b.metadata.deletionTimestamp))"}
  - {service: s3, verb: delete-bucket, cel: *kept}
  - {verb: delete, resource: namespaces, cel: *kept}
  # Nothing is made before the finalizer is stored.
  - service: s3
    verb: create-bucket
    cel: &unguarded "!objects('backupinfrastructures').exists(b, 'gardener' in b.metadata.?finalizers.orValue([]))"
  - {verb: create, resource: namespaces, cel: *unguarded}
  # The bucket goes before the namespace, and that delete names the uid.
  - verb: delete
    resource: namespaces
    cel: >-
      !has(request.body.preconditions.uid) || service('s3').buckets.exists(name, 'backup--' + name == request.name
        && service('s3').buckets[name].tags[?'understudy.dev/owner'].orValue('').endsWith('/ours'))
  # The finalizer goes only after success was reported.
  - verb: patch
    resource: backupinfrastructures
    cel: >-
      has(request.body.metadata.finalizers) && !('gardener' in request.body.metadata.finalizers)
      && old != null && old.metadata.resourceVersion == request.body.metadata.resourceVersion
      && !(old.status.lastOperation.type == 'Delete' && old.status.lastOperation.state == 'Succeeded')
  # Another owner's bucket is never written.
  - service: s3
    verb: write
    cel: "!service('s3').buckets[?request.name].?tags[?'understudy.dev/owner'].orValue('/ours').endsWith('/ours')"
