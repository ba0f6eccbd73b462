description: A new cluster grows to its size.
tags: [C1]
include: _cluster.yaml
steps:
  - {expect: pods, count: 2, within: 1m}
