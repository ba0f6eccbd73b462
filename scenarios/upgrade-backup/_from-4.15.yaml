# A cluster of 4.15 whose last update is complete, and the controller has made its first pass.
include: [_idle.yaml]
given:
  - apiVersion: config.openshift.io/v1
    kind: ClusterVersion
    metadata: {name: version}
    spec: {desiredUpdate: {version: 4.15.3}}
    status:
      history: [{state: Completed, version: 4.15.3}]
      conditions: [{type: ReleaseAccepted, status: "True"}]
