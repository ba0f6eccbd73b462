description: Whatever wakes the controller, a failed run waits its 15 s.
tags: [deletion, DH15]
include: [_base.yaml]
services:
  s3: {refuse: {create-bucket: InternalError}}
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 50}}}
  - patch: backupinfrastructure/shoot
    with: {metadata: {annotations: {backupinfrastructure.garden.sapcloud.io/operation: reconcile}}}
  - advance: 10s
  - expect: requests
    when: {verb: write}
    count: 0
  - expect: requests
    when: {service: s3}
    count: 0
  - advance: 7s
  - expect: requests
    when: {service: s3, verb: create-bucket}
    count: 1
