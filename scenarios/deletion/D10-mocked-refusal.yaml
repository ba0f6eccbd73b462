description: A mock on the bucket's own path overrides the stand-in, and its refusal is classified.
tags: [deletion, D10]
include: [_base.yaml]
mocks:
  s3:
    - when: {method: PUT, path: /shoot}
      reply: {status: 400, body: <Error><Code>TooManyBuckets</Code></Error>}
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastError: {codes: [ERR_INFRA_QUOTA_EXCEEDED]}, lastOperation: {state: Error, progress: 50}}}
  - {set: s3, with: []}
  - expect: backupinfrastructure/shoot
    to: {status: {lastError: null, lastOperation: {type: Create, state: Succeeded}}}
    within: 20s
