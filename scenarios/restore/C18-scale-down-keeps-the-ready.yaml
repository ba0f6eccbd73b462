description: A cluster shrinks by its unready member, so that the one disk that stays is that of a ready one.
tags: [restore, C18, C11]
include: [_running.yaml]
steps:
  - pod: example-00original
    becomes: unready
  - patch: etcdcluster/example
    with: {spec: {size: 1}}
  - expect: etcdcluster/example
    to: {status: {size: 1, members: {ready: [example-01original], unready: null}}}
