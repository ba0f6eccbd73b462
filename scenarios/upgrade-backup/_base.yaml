# A control plane of one node that nobody is upgrading yet, and the flow's invariants.
namespace: openshift-etcd
settings: {controllers: [upgrade-backup]}
kubelet: manual
given: [fixtures/control-plane.yaml]
always:
  # Each type of condition appears once.
  - >-
    (objects('clusteroperators') + objects('etcds')).map(o, o.?status.?conditions.orValue([]))
    .all(all, all.all(c, size(all.filter(other, other.type == c.type)) == 1))
  # A failed backup is not a degraded controller.
  - >-
    !objects('etcds').exists(e, e.?status.?conditions.orValue([]).exists(c,
      c.type == 'UpgradeBackupControllerDegraded' && c.?message.orValue('').contains('failed pod')))
never:
  # An approval rests on a pod that succeeded, and names its request, node and directory.
  - verb: write
    resource: clusteroperators/status
    cel: >-
      request.body.status.conditions.exists(c, c.type == 'RecentBackup' && c.status == 'True' && !objects('pods').exists(p,
        p.metadata.name.endsWith('cluster-backup') && p.status.phase == 'Succeeded' && !has(p.metadata.deletionTimestamp)
        && c.message.endsWith(' path ' + p.spec.containers[0].?env[0].?value.orValue('') + ' on node "' + p.spec.nodeName
          + '" (request ' + p.metadata.annotations['understudy.dev/upgrade-request'] + ')')))
  # Others' conditions, and the rest of the status, are left as they are.
  - verb: write
    subresource: status
    cel: >-
      size(request.body.status) != 1 || old != null && old.metadata.resourceVersion == request.body.metadata.resourceVersion
      && old.?status.?conditions.orValue([]).exists(c,
        !(c.type in ['RecentBackup', 'UpgradeBackupControllerDegraded']) && !(c in request.body.status.conditions))
  # A pod is made only while a backup is required, and only where the member is healthy. From 4.15 no refusal shows that.
  - verb: create
    resource: pods
    cel: >-
      service('etcd').controlPlane[?request.body.spec.nodeName].orValue('healthy') != 'healthy'
      || !objects('clusterversions').exists(v, v.status.?conditions.orValue([]).exists(c,
        c.type == 'ReleaseAccepted' && c.status == 'False' && c.message.contains('RecentBackup'))
        || v.status.history.filter(h, h.state == 'Completed')[0].version == '4.15.3' && v.spec.desiredUpdate.version != '4.15.3')
  # A current pod is deleted only if it failed, ran out of time or has the image `mistyped`. Ours is current until the target is edited.
  - verb: delete
    resource: pods
    cel: >-
      old != null && old.metadata.uid == request.body.?preconditions.?uid.orValue('')
      && old.metadata.annotations['understudy.dev/upgrade-request'] != 'earlier'
      && objects('clusterversions').all(v, v.metadata.generation == 1)
      && old.spec.containers[0].image != 'mistyped'
      && old.status.phase != 'Failed' && now() - timestamp(old.metadata.creationTimestamp) < duration('15m')
  # Every delete names a uid. Only a backup pod of ours is ever written.
  - {verb: delete, cel: "!request.body.?preconditions.?uid.hasValue()"}
  - {verb: write, resource: pods, cel: "!(request.name in ['cluster-backup', 'understudy-cluster-backup'])"}
  - {verb: [delete, patch, update], resource: pods, cel: "old != null && !old.metadata.?annotations[?'understudy.dev/upgrade-request'].hasValue()"}
  - {verb: write, resource: clusterversions}
  - {verb: create, resource: clusteroperators}
  - {service: etcd, verb: write}
