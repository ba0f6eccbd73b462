# The scenario gives a bucket that is not ours. An object of its name comes and goes, and nothing is written to S3.
include: [_base.yaml]
never:
  - {service: s3, verb: write}
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 50}}}
    cel: self.status.lastError.description.contains('no owner mark')
  - advance: 20s
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    cel: "'shoot' in self.buckets"
