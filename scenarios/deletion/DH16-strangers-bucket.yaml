description: A bucket that was there before the object is somebody else's. The object comes and goes, and nothing is written to S3.
tags: [deletion, DH16]
cases:
  empty: {bucket: {}}
  # It has its name as a tag, and the cluster tag of another cluster.
  half-of-the-tags: {bucket: {tags: {Name: shoot, kubernetes.io/cluster/other: "1"}, objects: {theirs: data}}}
services:
  s3: {buckets: {shoot: "${case.bucket}"}}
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
