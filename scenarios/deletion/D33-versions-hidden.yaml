description: When versions that may not be listed keep the bucket, the error names the missing right.
tags: [deletion, D33]
include: [_ready.yaml]
steps:
  - set: s3
    with: {refuse: {list-versions: AccessDenied}, buckets: {shoot: {versioned: true}}}
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastError: {codes: [ERR_INFRA_INSUFFICIENT_PRIVILEGES]}}}
    cel: self.status.lastError.description.contains('list the versions')
  - {set: s3, with: {refuse: null}}
  - absent: backupinfrastructure/shoot
    within: 40s
