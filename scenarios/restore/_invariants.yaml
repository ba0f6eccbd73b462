# What must hold in every scenario of the restore and the cluster controller.
always:
  # A restore that is under way has the user's spec, and the finalizer that keeps it.
  - >-
    objects('etcdrestores').filter(r, r.?status.?phase.orValue('') in ['Replacing', 'Seeding', 'Seeded'])
    .all(r, has(r.status.savedCluster.spec) && 'understudy.dev/restore' in r.metadata.finalizers)
  # Success comes with no reason, and failure with one.
  - >-
    objects('etcdrestores').filter(r, has(r.status) && has(r.status.phase)).all(r,
      (r.status.phase == 'Completed') == r.status.?succeeded.orValue(false)
      && (r.status.phase == 'Failed') == has(r.status.reason))
  # No member of an old cluster is left beside a seed pod.
  - >-
    objects('etcdrestores').filter(r, has(r.status) && has(r.status.restoredUID)).all(r,
      !objects('pods').exists(p, p.metadata.?ownerReferences.orValue([]).exists(o, o.uid == r.status.savedCluster.uid)))
  # At most one member is added but not started.
  - service('etcd').clusters.all(name, size(service('etcd').clusters[name].unstarted) <= 1)
  # The store's credentials stay in their secret.
  - objects('etcdrestores').all(r, !r.?status.?reason.orValue('').contains('classified'))
never:
  - {verb: create, resource: events, cel: "request.body.message.contains('classified')"}
  - verb: create
    resource: pods
    cel: request.body.spec.initContainers.exists(c, c.command.exists(word, word.contains('classified')))
  # Every delete names a uid.
  - {verb: delete, cel: "!request.body.?preconditions.?uid.hasValue()"}
  # Only the saved cluster is deleted, and only as it was saved.
  - verb: delete
    resource: etcdclusters
    cel: >-
      !has(request.body.preconditions.resourceVersion) || !objects('etcdrestores').exists(r,
        r.?status.?phase.orValue('') == 'Replacing' && r.status.savedCluster.uid == request.body.preconditions.uid
        && (old == null || old.metadata.resourceVersion != request.body.preconditions.resourceVersion
          || old.spec == r.status.savedCluster.spec))
  # No cluster is deleted, and no seed pod made, before the backup is proven.
  - {verb: delete, resource: etcdclusters, cel: "!objects('etcdrestores').exists(r, r.?status.?backup.hasValue())"}
  - verb: create
    resource: pods
    cel: >-
      request.body.spec.initContainers.exists(c, c.name == 'fetch-backup')
      && !objects('etcdrestores').exists(r, r.?status.?backup.hasValue())
  # A kept claim is deleted only after its restore has succeeded.
  - verb: delete
    resource: persistentvolumeclaims
    cel: >-
      old != null && 'understudy.dev/kept-by' in old.metadata.?labels.orValue({})
      && !objects('etcdrestores').exists(r, r.?status.?succeeded.orValue(false))
  # A cluster is made only in place of the saved one, paused and marked.
  - verb: create
    resource: etcdclusters
    cel: >-
      !request.body.spec.paused || !objects('etcdrestores').exists(r, r.?status.?phase.orValue('') == 'Replacing'
        && r.metadata.uid == request.body.metadata.annotations['understudy.dev/restored-by'])
  # A restored cluster never gets an empty first member.
  - verb: create
    resource: pods
    cel: >-
      '--initial-cluster-state=new' in request.body.spec.containers[0].command
      && !request.body.spec.initContainers.exists(c, c.name == 'restore-datadir')
      && objects('etcdclusters').exists(c, c.metadata.uid == request.body.metadata.ownerReferences[0].uid
        && 'understudy.dev/restored-by' in c.metadata.?annotations.orValue({}))
  # A finished status never changes, Seeded needs a ready pod, and success needs an unpaused cluster.
  - verb: write
    resource: etcdrestores/status
    cel: >-
      old != null && old.metadata.resourceVersion == request.body.metadata.resourceVersion && (
        old.?status.?succeeded.orValue(false) || old.?status.?reason.orValue('') != ''
        || request.body.status.?phase.orValue('') == 'Seeded' && !objects('pods').exists(p,
          p.metadata.?ownerReferences.orValue([]).exists(o, o.uid == old.status.restoredUID)
          && p.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True'))
        || request.body.status.?succeeded.orValue(false) && (old.status.phase != 'Seeded'
          || objects('etcdclusters').exists(c, c.metadata.uid == old.status.restoredUID && c.spec.paused)))
  # No removal leaves the running members short of a majority.
  - service: etcd
    verb: remove-member
    cel: >-
      service('etcd').clusters.map(name, service('etcd').clusters[name].members).exists(members,
        request.body.member in members && 2 * size(objects('pods').filter(p, p.status.phase == 'Running'
          && p.metadata.name in members && p.metadata.name != request.body.member)) < size(members))
