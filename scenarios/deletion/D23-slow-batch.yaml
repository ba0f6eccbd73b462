description: A store that takes 20 s over a full page of keys is waited for.
tags: [deletion, D23]
include: [_ready.yaml]
mocks:
  s3:
    - when: {method: POST, path: /shoot}
      reply: {status: 200, body: <DeleteResult/>, delay: 20s}
      times: 1
steps:
  - set: s3
    with: {buckets: {shoot: {filler: 999}}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 1m
  - expect: requests
    when: {verb: write, resource: events}
    count: 0
