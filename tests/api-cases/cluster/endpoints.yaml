# Endpoints and EndpointSlices. No kubelet runs, so the cases write pod status themselves.

- name: a-service-without-pods-has-empty-endpoints-and-a-placeholder-slice
  why: Both carry the Service's labels and follow them, come back when deleted, and go with the Service.
  steps:
    - &service
      post: /api/v1/namespaces/$ns/services
      body: {metadata: {name: web, labels: {tier: a}}, spec: {selector: {app: a}, ports: [{name: http, port: 80, targetPort: 8080}]}}
      quiet: true
    - &exists {get: &endpoints /api/v1/namespaces/$ns/endpoints/web, until: {code: 200}, pick: [metadata.uid, metadata.labels, metadata.ownerReferences, subsets]}
    - &sliced
      get: &slices /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices
      until: {items.*.addressType: [IPv4]}
      pick: [items.*.metadata.generateName, items.*.metadata.labels, items.*.metadata.ownerReferences, items.*.endpoints, items.*.ports]
    - {patch: &web /api/v1/namespaces/$ns/services/web, body: {metadata: {labels: {tier: b}}}, quiet: true}
    - {<<: *exists, until: {metadata.labels.tier: b}}
    - {<<: *sliced, until: {items.*.metadata.labels.tier: [b]}}
    - {delete: *endpoints, quiet: true}
    - *exists
    - {delete: *slices, quiet: true}
    - *sliced
    - {delete: *web, quiet: true}
    - &gone {get: *endpoints, until: {code: 404}}
    - &unsliced {get: *slices, until: {items: []}, pick: [items]}

- name: addresses-follow-a-pods-readiness-and-its-end
  why: A pod is listed once it has an address. A terminating one leaves the Endpoints, but stays in the slice.
  steps:
    - &node {post: /api/v1/nodes, body: {metadata: {name: $ns, labels: {topology.kubernetes.io/zone: z1}}}, quiet: true}
    - *service
    - &pod
      post: /api/v1/namespaces/$ns/pods
      body:
        metadata: {name: a, labels: {app: a}}
        spec: {nodeName: $ns, hostname: a, subdomain: web, containers: [{name: c, image: "app:1", ports: [{name: main, containerPort: 8080}]}]}
      quiet: true
    - &start {patch: &a /api/v1/namespaces/$ns/pods/a/status, body: {status: {phase: Running, podIP: 10.1.0.1}}, quiet: true}
    - {get: *endpoints, until: {subsets.0.notReadyAddresses.0.ip: 10.1.0.1}, pick: [subsets]}
    - {get: *slices, until: {items.*.endpoints.0.conditions.ready: [false]}, pick: &content [items.*.endpoints, items.*.ports]}
    - {patch: *a, body: {status: {conditions: &ready [{type: Ready, status: "True"}]}}, quiet: true}
    - &serving {get: *endpoints, until: {subsets.0.addresses.0.ip: 10.1.0.1}, pick: [metadata.labels, subsets]}
    - &listed {get: *slices, until: {items.*.endpoints.0.conditions.ready: [true]}, pick: *content}
    - {delete: /api/v1/namespaces/$ns/pods/a, quiet: true}
    - &empty {get: *endpoints, until: {subsets: null}, pick: [subsets]}
    - {get: *slices, until: {items.*.endpoints.0.conditions.terminating: [true]}, pick: *content}
    - {patch: *a, body: {status: {phase: Failed}}, quiet: true}
    - {get: *slices, until: {items.*.endpoints: [null]}, pick: *content}

- name: a-headless-service-can-publish-unready-pods-without-ports
  why: With publishNotReadyAddresses an unready pod counts as ready, and a headless Service needs no port.
  steps:
    - *node
    - {<<: *service, set: {spec.ports: null, spec.clusterIP: None, spec.publishNotReadyAddresses: true}}
    - *pod
    - *start
    - *serving
    - {<<: *listed, pick: [items.*.metadata.labels, items.*.endpoints, items.*.ports]}

- name: a-named-port-is-looked-up-in-each-pod
  why: A pod that lacks the port is not in the Endpoints, and one that loses its label leaves them.
  steps:
    - *node
    - {<<: *service, set: {spec.ports: [{port: 80, targetPort: main, appProtocol: http}]}}
    - {<<: *pod, set: {metadata.name: b, spec.containers.0.ports: null}}
    - {patch: /api/v1/namespaces/$ns/pods/b/status, body: {status: {phase: Running, podIP: 10.1.0.0, conditions: *ready}}, quiet: true}
    - *listed
    - {<<: *pod, set: {spec.subdomain: other}}
    - {<<: *start, set: {status.conditions: *ready}}
    - *serving
    - {patch: /api/v1/namespaces/$ns/pods/b, body: {metadata: {labels: null}}, quiet: true}
    - {get: *slices, until: {items.*.endpoints.*.addresses: [[[10.1.0.1]]]}, pick: *content}
    - {patch: /api/v1/namespaces/$ns/pods/a, body: {metadata: {labels: null}}, quiet: true}
    - *empty

- name: a-pod-on-an-unknown-node-is-in-no-slice
  why: The slice controller warns of a pod whose Node does not exist, and lists it once the Node does.
  steps:
    - *pod
    - {<<: *start, set: {status.conditions: *ready}}
    - *service
    - *serving
    - {get: "/api/v1/namespaces/$ns/events?fieldSelector=type=Warning", until: {items.0.type: Warning}, pick: [items.0.reason, items.0.message, items.0.source]}
    - *node
    - *listed

- name: endpoints-of-a-service-without-a-selector-are-mirrored
  why: Such Endpoints stay as they are written, are copied into a slice, and are deleted with their Service.
  steps:
    - {<<: *service, set: {spec.selector: null}}
    - post: /api/v1/namespaces/$ns/endpoints
      body:
        metadata: {name: web, labels: {own: a}, annotations: {leader: a}}
        subsets: [{addresses: [{ip: 10.1.0.1, hostname: a}], ports: [{name: http, port: 8080}]}]
      quiet: true
    - *sliced
    - {get: *slices, pick: [items.*.metadata.annotations]}
    - {patch: *endpoints, body: {subsets: null}, quiet: true}
    - *unsliced
    - {delete: *web, quiet: true}
    - *gone

- name: endpoints-that-exist-are-taken-over
  why: A Service with a selector replaces the addresses and labels of Endpoints that have its name.
  steps:
    - {post: /api/v1/namespaces/$ns/endpoints, body: {metadata: {name: web, labels: {own: a}}, subsets: [{addresses: [{ip: 10.1.0.9}]}]}, quiet: true}
    - *service
    - {<<: *exists, until: {subsets: null}}

- name: the-trigger-time-is-that-of-a-pods-readiness
  why: A write that a change of readiness causes carries its time, and a write with another cause carries none.
  steps:
    - *node
    - *service
    - {get: *endpoints, until: {code: 200}, pick: [metadata.annotations]}
    - {<<: *sliced, pick: &noted [items.*.metadata.annotations]}
    - *pod
    - {<<: *start, set: {status.conditions: [{type: Ready, status: "True", lastTransitionTime: "2001-01-01T00:00:00Z"}]}}
    - {<<: *serving, pick: [metadata.annotations]}
    - {<<: *listed, pick: *noted}
    - {patch: *web, body: {metadata: {labels: {tier: b}}}, quiet: true}
    - {get: *endpoints, until: {metadata.labels.tier: b}, pick: [metadata.annotations]}
    - {get: *slices, until: {items.*.metadata.labels.tier: [b]}, pick: *noted}

- name: ports-and-subsets-are-in-the-order-of-their-hashes
  why: Endpoints and slices do not list ports as the Service does, and subsets have no order of addresses.
  steps:
    - *node
    - <<: *service
      set:
        spec.ports:
          - {name: http, port: 80, targetPort: 8080}
          - {name: https, port: 443, appProtocol: https}
          - {name: dns, port: 53, protocol: UDP}
          - {name: metrics, port: 9090}
          - {name: grpc, port: 50051}
          - {name: admin, port: 81}
    - *pod
    - {<<: *start, set: {status.conditions: *ready}}
    - *serving
    - *listed

- name: an-endpoint-keeps-its-place-in-a-slice
  why: A new endpoint goes after those that are there, whatever its address. Endpoints sort theirs.
  steps:
    - *node
    - *service
    - *pod
    - {<<: *start, set: {status.conditions: *ready, status.podIP: 10.1.0.9}}
    - *listed
    - &second {<<: *pod, set: {metadata.name: b}}
    - &started {patch: &b /api/v1/namespaces/$ns/pods/b/status, body: {status: {phase: Running, podIP: 10.1.0.2, conditions: *ready}}, quiet: true}
    - {get: *slices, until: {items.0.endpoints.*.conditions.ready: [true, true]}, pick: [items.*.endpoints.*.addresses]}
    - {get: *endpoints, until: {subsets.0.addresses.1.ip: 10.1.0.9}, pick: [subsets.*.addresses.*.ip]}

- name: hints-follow-the-traffic-distribution
  why: A ready endpoint is hinted for its own zone, or its Node too, and loses the hints with the setting.
  steps:
    - *node
    - {<<: *service, set: {spec.trafficDistribution: PreferClose}}
    - *pod
    - *start
    - {get: *slices, until: {items.*.endpoints.0.conditions.ready: [false]}, pick: &hints [items.*.endpoints.*.hints]}
    - {patch: *a, body: {status: {conditions: *ready}}, quiet: true}
    - {<<: *listed, pick: *hints}
    - {patch: *web, body: {spec: {trafficDistribution: PreferSameNode}}, quiet: true}
    - {get: *slices, until: {items.0.endpoints.0.hints.forNodes.0.name: $ns}, pick: *hints}
    - {patch: *web, body: {spec: {trafficDistribution: null}}, quiet: true}
    - {get: *slices, until: {items.0.endpoints.0.hints: null}, pick: *hints}

# No other case has a ready Node, which would count here.
- name: automatic-hints-share-endpoints-among-the-zones
  why: With too few endpoints there is a warning. With enough, one serves the zone that has none.
  steps:
    - &worker
      post: /api/v1/nodes
      body: {metadata: {name: $ns, labels: {topology.kubernetes.io/zone: z1}}, status: {allocatable: {cpu: "2"}, conditions: *ready}}
      quiet: true
    - {<<: *worker, set: {metadata: {name: $ns-2, labels: {topology.kubernetes.io/zone: z2}}}}
    - *pod
    - {<<: *start, set: {status.conditions: *ready}}
    - {<<: *service, set: {metadata.annotations: {service.kubernetes.io/topology-mode: Auto}}}
    - {<<: *listed, pick: *hints}
    - {get: "/api/v1/namespaces/$ns/events?fieldSelector=type=Warning", until: {items.0.type: Warning}, pick: [items.0.reason, items.0.message, items.0.source]}
    - *second
    - *started
    - {get: *slices, until: {items.0.endpoints.*.conditions.ready: [true, true]}, pick: *hints}
    - {delete: /api/v1/nodes/$ns, quiet: true}
    - {delete: /api/v1/nodes/$ns-2, quiet: true}
