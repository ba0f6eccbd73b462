description: A seed pod that cannot pull the image that fetches the backup is replaced as soon as the setting is corrected.
tags: [restore, R33]
include: [_seeding.yaml]
settings: {curlImage: mistyped}
steps:
  - restart: operator
    with: {controllers: [restore], curlImage: right}
  - expect: pods
    count: 1
    to: {spec: {initContainers: [{name: fetch-backup, image: right}]}}
  - expect: etcdrestore/example
    to: {status: {phase: Seeding, seedAttempt: 1}}
