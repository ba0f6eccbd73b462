# One story: what exists, what happens, and what must come of it.
# This one needs no operator. Put your own objects and expectations in its place.
description: A Deployment replaces a pod that is deleted.
tags: [example]

# Objects, or paths of manifest files, that exist before the operator starts.
given:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 1
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: web, image: nginx}]

# CEL that must hold after every write.
always:
  - size(objects('pods')) <= 2

steps:
  # `to` is a partial object.
  - expect: deployment/web
    to: {status: {readyReplicas: 1}}

  - remember: pods
    selector: {app: web}
    as: before

  - delete: pods
    selector: {app: web}

  # Time is virtual on the fake, so a long wait costs nothing.
  - expect: pods
    selector: {app: web}
    cel: self.metadata.uid != before[0].metadata.uid
    to: {status: {phase: Running}}
    within: 1m
