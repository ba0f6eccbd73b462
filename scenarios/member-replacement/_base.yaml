# The flow's invariants. A request whose preconditions no longer hold changes nothing, so some rules let it pass.
settings: {controllers: [member-replacement], sidecarImage: "operator:1"}
always:
  # One member of a cluster leaves at a time.
  - >-
    objects('services').filter(s, s.metadata.?labels[?'scylla/decommissioned'].orValue('') == 'false').size() <= 1
never:
  # Every delete names a uid, and nothing that another owner controls is written.
  - {verb: delete, cel: "!has(request.body.preconditions) || !has(request.body.preconditions.uid)"}
  - verb: [patch, delete]
    cel: old != null && old.metadata.?ownerReferences.orValue([]).exists(o, !(o.kind in ['ScyllaCluster', 'StatefulSet']))
  # A claim goes only if its member has left and no longer runs, or if a replacement noted its uid.
  - verb: delete
    resource: persistentvolumeclaims
    cel: >-
      old != null && old.metadata.uid == request.body.preconditions.uid
      && !objects('services').exists(s, 'data-' + s.metadata.name == request.name && (
        s.metadata.?annotations[?'understudy.dev/old-claim-uid'].orValue('') == old.metadata.uid
        || s.metadata.labels[?'scylla/decommissioned'].orValue('') == 'true'
          && objects('statefulsets').exists(set, s.metadata.name.startsWith(set.metadata.name + '-')
            && int(s.metadata.name.substring(size(set.metadata.name) + 1)) >= set.spec.replicas)))
  # A replacement deletes a claim only while another member is ready, on a claim that is staying.
  - verb: delete
    resource: persistentvolumeclaims
    cel: >-
      objects('services').exists(s, 'data-' + s.metadata.name == request.name && !('scylla/decommissioned' in s.metadata.labels))
      && !objects('pods').exists(p, 'data-' + p.metadata.name != request.name
        && p.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
        && objects('pvc').exists(c, c.metadata.name == 'data-' + p.metadata.name && !has(c.metadata.deletionTimestamp)))
  # The noted uid never changes, so one replacement deletes one claim.
  - verb: patch
    resource: services
    cel: >-
      old != null && old.metadata.resourceVersion == request.body.metadata.resourceVersion
      && 'understudy.dev/old-claim-uid' in old.metadata.?annotations.orValue({})
      && request.body.metadata.?annotations[?'understudy.dev/old-claim-uid'].orValue(null) != null
  # Replicas fall by one, past a member that has left.
  - verb: patch
    resource: statefulsets
    cel: >-
      old != null && request.body.?spec.?replicas.orValue(old.spec.replicas) < old.spec.replicas
      && !(request.body.spec.replicas == old.spec.replicas - 1 && objects('services').exists(s,
        s.metadata.name == request.name + '-' + string(request.body.spec.replicas)
        && s.metadata.labels[?'scylla/decommissioned'].orValue('') == 'true'))
  # Leaving is one-way for all but the last member, and an address is put in the replace label only by a create.
  - verb: patch
    resource: services
    cel: >-
      'scylla/decommissioned' in request.body.metadata.?labels.orValue({})
        && 'scylla/decommissioned' in old.metadata.?labels.orValue({}) && size(objects('pods')) > 1
      || !(request.body.metadata.?labels[?'scylla/replace'].orValue('') in ['', null])
  # A Service goes only when its member has left or is to be replaced, so a successor never does.
  - verb: delete
    resource: services
    cel: >-
      old != null && old.metadata.resourceVersion == request.body.preconditions.resourceVersion
      && old.metadata.labels[?'scylla/decommissioned'].orValue('') != 'true'
      && (old.metadata.labels[?'scylla/replace'].orValue('no') != '' || 'scylla/decommissioned' in old.metadata.labels)
  # A replacement deletes nothing before the old address is in the entry.
  - verb: delete
    cel: >-
      objects('services').exists(s, request.name in [s.metadata.name, 'data-' + s.metadata.name]
        && s.metadata.?labels[?'scylla/replace'].orValue('no') == '' && !('scylla/decommissioned' in s.metadata.labels)
        && !objects('scyllaclusters').exists(c, c.?status.?racks.orValue({}).exists(rack,
          c.status.racks[rack].?replace_address_first_boot[?s.metadata.name].hasValue())))
  # A member's Service is made with the address in its entry, and with none otherwise.
  - verb: create
    resource: services
    cel: >-
      objects('scyllaclusters').exists(c, c.metadata.uid == request.body.metadata.ownerReferences[0].uid
        && request.body.metadata.labels[?'scylla/replace'].orValue('') != c.?status.?racks[?
          request.body.metadata.labels[?'scylla/rack'].orValue('')].?replace_address_first_boot[?request.name].orValue(''))
  # A successor keeps its entry until its pod is ready.
  - verb: patch
    resource: scyllaclusters/status
    cel: >-
      objects('services').exists(s, s.metadata.?labels[?'scylla/replace'].orValue('') != ''
        && [request.body.status.?racks[?s.metadata.labels['scylla/rack']].?replace_address_first_boot.orValue({})]
          .exists(entries, entries == null || entries[?s.metadata.name].orValue('') == null)
        && !objects('pods').exists(p, p.metadata.name == s.metadata.name && !has(p.metadata.deletionTimestamp)
          && p.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')))
