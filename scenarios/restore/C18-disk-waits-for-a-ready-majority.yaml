description: A dead member keeps its claim while the others are not ready to refill its successor.
tags: [restore, C18]
include: [_running.yaml]
given: [fixtures/claims.yaml]
never:
  - verb: delete
    cel: size(objects('pods').filter(p, p.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True'))) < 2
steps:
  - pod: example-00original
    becomes: unready
  - pod: example-02original
    becomes: failed
  - expect: persistentvolumeclaim/example-02original
    for: 5s
  - pod: example-00original
    becomes: ready
  - absent: persistentvolumeclaim/example-02original
