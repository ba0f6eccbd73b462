description: Each kind of refusal from S3 has its code, and any other error has none.
tags: [deletion, D10]
include: [_base.yaml]
services:
  s3: {refuse: {create-bucket: InvalidAccessKeyId}}
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastError: {codes: [ERR_INFRA_UNAUTHORIZED]}}}
  - set: s3
    with: {refuse: {create-bucket: TooManyBuckets}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastError: {codes: [ERR_INFRA_QUOTA_EXCEEDED]}}}
    cel: self.status.lastError.description.contains('TooManyBuckets')
    within: 16s
  - set: s3
    with: {refuse: {create-bucket: AccessDenied}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastError: {codes: [ERR_INFRA_INSUFFICIENT_PRIVILEGES]}}}
    cel: self.status.lastError.description.contains('AccessDenied')
    within: 16s
  - set: s3
    with: {refuse: {create-bucket: OptInRequired}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastError: {codes: [ERR_INFRA_DEPENDENCIES]}}}
    cel: self.status.lastError.description.contains('OptInRequired')
    within: 16s
  - set: s3
    with: {refuse: {create-bucket: InternalError}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastError: {codes: null}}}
    cel: self.status.lastError.description.contains('InternalError')
    within: 16s
