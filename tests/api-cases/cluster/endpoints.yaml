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
