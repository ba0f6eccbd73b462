description: A failed run is repeated every 15 s with no back-off, and stays a creation until it succeeds.
tags: [deletion, D11]
include: [_base.yaml]
services:
  s3: {refuse: {create-bucket: InternalError}}
steps:
  - apply: fixtures/shoot.yaml
  - advance: 37s
  - expect: requests
    when: {service: s3, verb: create-bucket}
    count: 3
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 50}}}
  - set: s3
    with: {refuse: null}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}, lastError: null}}
    within: 10s
