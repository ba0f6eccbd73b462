description: A pod that version 0.1.0 made, with its default images, is followed to its end.
tags: [upgrade-backup, UH18]
include: [_pending.yaml]
steps:
  - stop: operator
  - {pod: cluster-backup, becomes: failed}
  - delete: pod/cluster-backup
  - absent: pod/cluster-backup
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: cluster-backup
        labels: {app: cluster-backup}
        annotations: {understudy.dev/upgrade-request: "${first.metadata.annotations['understudy.dev/upgrade-request']}"}
      spec:
        nodeName: master-0
        restartPolicy: Never
        initContainers: [{name: verify-storage, image: "quay.io/openshift/origin-cluster-etcd-operator:latest"}]
        containers:
          - name: cluster-backup
            image: quay.io/openshift/origin-etcd:latest
            env: [{name: CLUSTER_BACKUP_PATH, value: /etc/kubernetes/cluster-backup/earlier}]
  - start: operator
  - advance: 2s
  - {pod: cluster-backup, becomes: succeeded}
  - expect: clusteroperator/etcd
    cel: self.status.conditions.exists(c, c.status == 'True' && c.?message.orValue('').contains('cluster-backup/earlier'))
