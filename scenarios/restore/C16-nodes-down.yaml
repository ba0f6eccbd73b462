description: All members' nodes go down, so the pods stay Running but unready and etcd answers nobody. The cluster must not be called available.
tags: [restore, C16]
settings: {controllers: [etcd-cluster]}
given:
  - {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, metadata: {name: kv}, spec: {size: 3}}
steps:
  - {expect: etcdcluster/kv, to: {status: {size: 3, conditions: [{type: Available, status: "True"}]}}, cel: size(self.status.members.ready) == 3, within: 1m}
  - {set: etcd, with: {outage: silent}}
  - {pod: pods, selector: etcd_cluster=kv, becomes: unready}
  - {expect: etcdcluster/kv, cel: "size(self.status.?members.?ready.orValue([])) == 0", within: 10m}
  - {expect: etcdcluster/kv, cel: "!self.status.conditions.exists(c, c.type == 'Available' && c.status == 'True')", within: 10m}
