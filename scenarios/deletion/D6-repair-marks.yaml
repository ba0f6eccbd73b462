description: A run puts back the label and the tags, and keeps those of others.
tags: [deletion, D6]
include: [_ready.yaml]
steps:
  - patch: namespace/backup--shoot
    with: {metadata: {labels: {garden.sapcloud.io/role: null, team: a}}}
  - set: s3
    with: {buckets: {shoot: {tags: {Name: null, cost-centre: "7"}}}}
  - patch: backupinfrastructure/shoot
    with: {metadata: {annotations: {backupinfrastructure.garden.sapcloud.io/operation: reconcile}}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Reconcile, state: Succeeded, progress: 100}}}
    within: 20s
  - expect: namespace/backup--shoot
    to: {metadata: {labels: {garden.sapcloud.io/role: backup, team: a}}}
  - expect: s3
    to: {buckets: {shoot: {tags: {Name: shoot, cost-centre: "7"}}}}
