description: A Secret that asks for web identity is refused by that name, and S3 is not called.
tags: [deletion, D36]
include: [_base.yaml]
never:
  - {service: s3}
steps:
  - patch: secret/seed-aws
    with:
      data: {accessKeyID: null, secretAccessKey: null}
      stringData: {roleARN: "arn:aws:iam::1:role/backups", workloadIdentityTokenFile: /var/run/token}
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('asks for web identity, which is not supported')
