description: The backup pod is made on the first healthy node, with the operator's images and a directory of its own.
tags: [upgrade-backup, U8]
include: [_required.yaml, _choice.yaml]
settings: {etcdImage: registry.example.com/etcd, operatorImage: registry.example.com/operator}
steps:
  - expect: pod/cluster-backup
    to:
      metadata: {labels: {app: cluster-backup}, ownerReferences: null}
      spec:
        hostNetwork: true
        initContainers: [{name: verify-storage, image: registry.example.com/operator}]
        containers: [{name: cluster-backup, image: registry.example.com/etcd, env: [{name: CLUSTER_BACKUP_PATH}]}]
    cel:
      - self.metadata.annotations['understudy.dev/upgrade-request'].matches('^[0-9a-f]{12}$')
      - self.spec.containers[0].env[0].value.matches('^/etc/kubernetes/cluster-backup/upgrade-backup-[0-9-]{10}_[0-9]{6}$')
  - expect: requests
    when: {verb: create, resource: pods, cel: request.body.spec.nodeName == 'master-0'}
  - expect: requests
    when:
      resource: clusteroperators/status
      cel: request.body.status.conditions.exists(c, c.?message.orValue('') == 'Upgrade backup pod created on node master-0')
    count: 1
  - expect: events
    namespace: default
    to: {type: Normal, reason: PodCreated}
