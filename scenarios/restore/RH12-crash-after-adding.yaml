description: The operator dies between adding the second member and making its pod. The member gets its pod after all.
tags: [restore, RH12]
include: [_cluster.yaml]
never:
  - {service: etcd, verb: remove-member}
steps:
  - fault: crash
    when: {service: etcd, verb: add-member}
  - apply: {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, metadata: {name: example}, spec: {size: 2}}
  - expect: etcdcluster/example
    to: {status: {size: 2, conditions: [{type: Available, status: "True"}]}}
    cel: self.status.members.ready == service('etcd').clusters['default/example'].members
  - expect: requests
    when: {service: etcd, verb: add-member}
    count: 1
