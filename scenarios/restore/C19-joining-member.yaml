description: A joining member whose pod stays pending gets a new pod from the mended spec, and the others are left alone.
tags: [restore, C19]
include: [_running.yaml]
kubelet: manual
never:
  - {service: etcd, verb: remove-member}
  - {verb: delete, cel: "request.name.endsWith('original')"}
steps:
  - patch: etcdcluster/example
    with: {spec: {size: 4, pod: {nodeSelector: {disk: sdd}}}}
  - expect: pods
    count: 4
  - patch: etcdcluster/example
    with: {spec: {pod: {nodeSelector: {disk: ssd}}}}
  - expect: pods
    count: 1
    to: {spec: {nodeSelector: {disk: ssd}}}
