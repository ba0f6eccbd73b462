description: One seed pod downloads and unpacks the backup, and the restore waits for it, also across a restart.
tags: [restore, R13]
include: [_seeding.yaml]
steps:
  - restart: operator
  - expect: pods
    count: 1
    to: {metadata: {ownerReferences: [{uid: "${restore.status.restoredUID}", controller: true}]}}
    cel:
      - self.metadata.name.matches('^example-[a-z0-9]{10}$')
      - self.spec.initContainers.map(c, c.name) == ['check-dns', 'fetch-backup', 'restore-datadir']
      - >-
        self.spec.initContainers[1].command.exists(word,
          word.endsWith(':19999/v1/backup/example?namespace=default&uid=' + restore.metadata.uid))
      - >-
        [self.spec.initContainers[2], self.spec.containers[0]]
        .all(c, '--initial-cluster-token=' + restore.metadata.uid in c.command)
  - expect: etcdrestore/example
    to: {status: {phase: Seeding}}
    for: 5s
