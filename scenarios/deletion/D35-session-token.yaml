description: A session token is sent with every request, and a stale one is reported without being quoted.
tags: [deletion, D35]
include: [_base.yaml]
services:
  s3: {sessionToken: fresh/token+1}
steps:
  - patch: secret/seed-aws
    with: {stringData: {sessionToken: stale-token}}
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastError: {codes: [ERR_INFRA_UNAUTHORIZED]}}}
    cel: "!self.status.lastError.description.contains('stale-token')"
  - patch: secret/seed-aws
    with: {stringData: {sessionToken: fresh/token+1}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded}}}
    within: 20s
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: null}}
