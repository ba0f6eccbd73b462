# The flow's invariants that are about Kubernetes. A request whose preconditions no longer hold changes nothing, so
# some rules let it pass.
settings: {controllers: [cluster-lifecycle]}
never:
  # No child is made before the finalizer is stored.
  - verb: create
    cel: >-
      !(request.resource in ['events', 'leases'])
        && !objects('pg').exists(m, m.metadata.uid == request.body.metadata.ownerReferences[0].uid
        && 'postgres-operator.acid.zalan.do' in m.metadata.?finalizers.orValue([]))
  # The finalizer goes only after the last child.
  - verb: patch
    resource: postgresqls
    cel: >-
      !('postgres-operator.acid.zalan.do' in request.body.metadata.?finalizers.orValue(['postgres-operator.acid.zalan.do']))
      && (objects('sts') + objects('pods') + objects('pvc') + objects('secrets') + objects('pdb') + objects('svc') + objects('ep'))
        .exists(child, child.metadata.?labels[?'cluster-name'].orValue('') == request.name
          && child.metadata.?ownerReferences.orValue([]).all(o, o.kind == 'StatefulSet' || o.uid == request.body.metadata.uid))
  # Every delete names a uid. Only pods, the StatefulSet and claims without a volume are deleted while the manifest stays.
  - {verb: delete, cel: "!has(request.body.preconditions) || !has(request.body.preconditions.uid)"}
  - verb: delete
    cel: >-
      !(request.resource in ['pods', 'statefulsets']) && old != null
      && !(request.resource == 'persistentvolumeclaims' && !has(old.spec.volumeName)) && !objects('pg').exists(m,
        m.metadata.name == old.metadata.labels['cluster-name'] && has(m.metadata.deletionTimestamp))
  # A roll takes one serving pod down at a time, and the master after every replica.
  - verb: delete
    resource: pods
    cel: >-
      old != null && !objects('pg').exists(m, has(m.metadata.deletionTimestamp))
      && old.metadata.resourceVersion == request.body.preconditions.resourceVersion
      && 'spilo-role' in old.metadata.labels && old.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
      && !objects('sts').exists(set, set.metadata.name == old.metadata.labels['cluster-name']
        && set.spec.replicas == objects('pods').filter(p, 'spilo-role' in p.metadata.labels && !has(p.metadata.deletionTimestamp)
          && (old.metadata.labels['spilo-role'] != 'master' || p.metadata.name == request.name
            || p.metadata.annotations['understudy.dev/template-hash'] == set.spec.template.metadata.annotations['understudy.dev/template-hash'])).size())
  # Running is claimed only of a ready cluster with every pod up to date.
  - verb: patch
    resource: postgresqls/status
    cel: >-
      request.body.status.?PostgresClusterStatus.orValue('') == 'Running'
      && old != null && old.metadata.resourceVersion == request.body.metadata.resourceVersion
      && !objects('sts').exists(set, set.metadata.name == request.name && set.spec.replicas == old.spec.numberOfInstances
        && [objects('pods').filter(p, p.metadata.labels['cluster-name'] == request.name && 'spilo-role' in p.metadata.labels
            && p.metadata.annotations['understudy.dev/template-hash'] == set.spec.template.metadata.annotations['understudy.dev/template-hash'])]
          .all(up, set.spec.replicas == 0
            || size(up) >= set.spec.replicas && up.exists_one(p, p.metadata.labels['spilo-role'] == 'master')))
  # No child of an invalid manifest is written, except by its deletion.
  - verb: write
    cel: >-
      !(request.resource in ['events', 'postgresqls']) && objects('pg').exists(m, request.name.contains(m.metadata.name)
        && m.?status.?PostgresClusterStatus.orValue('') == 'Invalid' && !has(m.metadata.deletionTimestamp))
  # Nothing that another uid controls is written.
  - verb: [patch, delete]
    cel: >-
      old != null && old.metadata.?ownerReferences.orValue([]).exists(o,
        o.kind != 'StatefulSet' && !objects('pg').exists(m, m.metadata.uid == o.uid))
  # No password is told in a status or an event.
  - verb: write
    cel: >-
      [request.body.?message.orValue(null), request.body.?status.?Message.orValue(null)].exists(text, text != null
        && objects('secrets').exists(s, text.contains(string(base64.decode(s.data.password)))))
