# The kinds of resource.k8s.io.

- name: claim-is-defaulted-and-validated
  why: Requests and their alternatives get a count, and constraints and configuration must name them.
  steps:
    - post: &claims /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims
      body: {metadata: {name: a}, spec: {devices: {requests: [{name: r, firstAvailable: [{name: s, deviceClassName: c, tolerations: [{key: k}]}]}]}}}
      pick: [spec]
    - post: *claims
      body:
        metadata: {name: b}
        spec:
          devices:
            requests:
              - {name: r, exactly: {deviceClassName: c, adminAccess: true, allocationMode: All, count: 2}}
              - {name: r}
              - {name: s, exactly: {count: -1}, firstAvailable: [{name: t, deviceClassName: c, allocationMode: Some}]}
            constraints: [{requests: [s/t, s/u, s/t], matchAttribute: 1a}, {}]
            config: [{opaque: {driver: d, parameters: [1]}}, {requests: [a/b/c]}]
    - {patch: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/a, body: {spec: {devices: {constraints: [{}]}}}}
    - post: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaimtemplates
      body: {metadata: {name: a}, spec: {metadata: {name: a, uid: u}, spec: {devices: {requests: [{name: r, exactly: {deviceClassName: c, adminAccess: true}}]}}}}

- name: claim-status-follows-its-allocation
  why: Consumers and reports need an allocation, which cannot change, and a device's report goes when it is given back.
  steps:
    - {post: *claims, body: {metadata: {name: a}, spec: {devices: {requests: [{name: r, exactly: {deviceClassName: c}}]}}}, quiet: true}
    - patch: &status /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/a/status
      body: {status: {reservedFor: [{name: p, uid: u}, {resource: pods, name: q, uid: u}], devices: [{driver: d, pool: p, device: x, networkData: {ips: [192.0.2.1]}}]}}
    - {patch: *status, body: {status: {allocation: {devices: {results: [{request: other, driver: d, device: x}], config: [{source: Nowhere}]}}}}}
    - patch: *status
      body: {status: {allocation: {devices: {results: [{request: r, driver: d, pool: p, device: x}]}}, devices: [{driver: d, pool: p, device: x}]}}
      pick: [status]
    - {patch: *status, body: {status: {allocation: {devices: {results: [{request: r, driver: d, pool: p, device: z}]}}}}}
    - {patch: *status, body: {status: {allocation: null}}, pick: [status]}

- name: slice-names-its-nodes-and-devices
  why: A slice says in one way where its devices are, each attribute has one value, and the gated fields are dropped.
  steps:
    - post: &slices /apis/resource.k8s.io/v1/resourceslices
      body:
        metadata: {name: $ns}
        spec:
          driver: d
          pool: {name: p, generation: -1}
          nodeName: a
          allNodes: true
          devices: [{name: a, attributes: {/b: {int: 1, bool: true}}}, {name: a, attributes: {v: {version: "1.0"}}}]
    - post: *slices
      body: {metadata: {name: $ns}, spec: {driver: d, pool: {name: p/q, resourceSliceCount: 1}, allNodes: true, devices: [{name: a, taints: [{key: k}], bindsToNode: true}]}}
      pick: [spec]
    - {patch: /apis/resource.k8s.io/v1/resourceslices/$ns, body: {spec: {driver: e, pool: {name: q}}}}
