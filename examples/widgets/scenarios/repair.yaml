description: A widget's config is made again when it is lost, even if the first try fails.
tags: [widgets, repair]
given:
  - fixtures/widget.yaml
  - {apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: abc}}
always:
  - size(objects('configmaps')) <= 1
never:
  - {verb: delete, resource: secrets}
steps:
  - expect: widget/a
    to: {status: {phase: Ready}}
  - remember: configmap/a-config
    as: lost
  - fault: error
    when: {verb: create, resource: configmaps}
  - delete: configmap/a-config
  - expect: configmap/a-config
    cel: self.metadata.uid != lost.metadata.uid
    within: 1m
