# Objects such as operators ship, each with one value at the edge of a rule.

- name: only-a-well-formed-image-is-pulled-always
  why: The default pull policy follows the tag only if the host, the path and the digest can all be parsed.
  steps:
    - post: /api/v1/namespaces/$ns/podtemplates
      body:
        metadata: {name: a}
        template:
          spec:
            containers:
              - {name: a, image: "app:latest@sha256:abc"}
              - {name: b, image: "app:latest@sha256:$repeat(A,64)"}
              - {name: c, image: "app:latest@sha512:$repeat(a,128)"}
              - {name: d, image: "localhost:x/app"}
              - {name: e, image: ../app}
              - {name: f, image: "[::1]:5000/app"}
              - {name: g, image: x_y.z/app}
              - {name: h, image: "$repeat(b,247)"}
              - {name: i, image: "$repeat(b,248)"}
              - {name: j, image: "Registry/$repeat(b,255)"}
              - {name: k, image: "a-.b/app"}
      pick: [template.spec.containers.*.imagePullPolicy]

- name: a-dry-run-counts-node-ports-on-from-the-highest
  why: It allocates nothing, and gives each port the number after the highest that it has so far.
  steps:
    - post: /api/v1/namespaces/$ns/services?dryRun=All
      body: {metadata: {name: a}, spec: {type: NodePort, ports: [{name: a, port: 1, nodePort: 30050}, {name: b, port: 2, nodePort: 30040}, {name: c, port: 3}]}}
      pick: [spec.ports]
    - {post: "/api/v1/namespaces/$ns/services?dryRun=All", body: {metadata: {name: a}, spec: {type: NodePort, ports: [{port: 1}]}}, save: drawn, quiet: true}
    - {post: "/api/v1/namespaces/$ns/configmaps?dryRun=All", body: {metadata: {name: a}, data: {port: "is ${drawn.spec.ports.0.nodePort}"}}, pick: [data]}

- name: a-gated-field-counts-before-it-is-dropped
  why: Its writer owns an autoscaler's tolerance, and a device's taint raises the generation of its slice.
  managedFields: true
  steps:
    - post: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers
      body: {metadata: {name: a}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 2, behavior: {scaleDown: {tolerance: "0.05"}}}}
    - post: /apis/resource.k8s.io/v1/resourceslices
      body: &slice {metadata: {name: $ns}, spec: {driver: d, pool: {name: p, resourceSliceCount: 1}, allNodes: true, devices: [{name: a, bindsToNode: true}]}}
      quiet: true
    - {put: /apis/resource.k8s.io/v1/resourceslices/$ns, body: *slice, pick: [metadata.generation]}

- name: nobody-owns-the-spec-of-a-signing-request
  why: No write can change it. Conditions belong to the approval, and the certificate to the status.
  managedFields: true
  steps:
    - post: /apis/certificates.k8s.io/v1/certificatesigningrequests
      body:
        metadata: {name: $ns, labels: {a: b}}
        spec:
          signerName: example.com/a
          usages: [client auth]
          request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTE1EOENBUUF3RERFS01BZ0dBMVVFQXd3QllUQXFNQVVHQXl0bGNBTWhBRjluMFV6U3cyV0tOYnBPb2ZnbQpKbEpSc2FzL1MwdjRUNjJhSTI5UC84K0FvQUF3QlFZREsyVndBMEVBSXQxMG9xMzAzTHg2enBSNlgzZ1Zyd3lNCkJTci9rUmZMTy84aTY2MTB3WHFGT05XVUNBVTE1aS8xMkMySFp1am5zdXc3bEpnM01Gd3BqTndIdXZXcURBPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
      pick: &owners [metadata.managedFields]
    - {patch: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/approval, body: {status: {conditions: [{type: Approved, status: "True"}]}}, pick: *owners}
    - {patch: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/status, body: {status: {conditions: [{type: Approved, status: "True"}, {type: Failed, status: "True"}]}}, pick: *owners}

- name: a-count-in-quotes-is-refused-but-read
  why: It is no percentage, yet the checks between maxSurge and maxUnavailable take it for its number.
  steps:
    - post: /apis/apps/v1/namespaces/$ns/daemonsets
      body:
        metadata: {name: a}
        spec: {updateStrategy: {rollingUpdate: {maxUnavailable: "1"}}, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: app}]}}}

- name: a-limit-range-needs-no-name
  why: It is given a UUID as one.
  steps:
    - {post: /api/v1/namespaces/$ns/limitranges, body: {spec: {limits: []}}, pick: [metadata.name]}

- name: a-dry-run-names-a-shorter-storage-key
  why: The refusal of another uid quotes the key without the storage's prefix.
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, quiet: true}
    - {put: "/api/v1/namespaces/$ns/configmaps/a?dryRun=All", body: {metadata: {name: a, uid: other}}}

- name: a-pods-huge-pages-default-to-its-containers
  why: A pod that states any resources of its own gets a limit, and then a request, for its containers' huge pages.
  steps:
    - &paged
      post: /api/v1/namespaces/$ns/pods?dryRun=All
      body: {metadata: {name: a}, spec: {containers: [{name: c, image: app, resources: {limits: {cpu: 1, hugepages-2Mi: 4Mi}}}]}}
      set: {spec.resources: {limits: {cpu: 2}}}
      pick: [spec.resources]
    - {<<: *paged, set: {spec.resources: {requests: {cpu: 2}}}}
    - {<<: *paged, set: {spec.resources: {requests: {cpu: 2, hugepages-2Mi: 4Mi}}}}
    - {<<: *paged, set: {spec.resources: {}}}

- name: names-that-are-empty-or-unfit-for-a-path
  why: Such a runtime class is not even looked for, and block devices without names are no duplicates.
  steps:
    - {<<: *paged, set: {spec.runtimeClassName: ""}}
    - {<<: *paged, set: {spec.runtimeClassName: a/b%}}
    - {<<: *paged, set: {spec.containers.0.volumeDevices: [{devicePath: /a}, {devicePath: /b}]}}

- name: duplicates-are-judged-by-meaning
  why: Tolerations that differ only in their seconds are the same, and so are topology terms in another order.
  steps:
    - post: /apis/node.k8s.io/v1/runtimeclasses
      body: {metadata: {name: $ns}, handler: a, scheduling: {tolerations: [{key: a, effect: NoExecute, tolerationSeconds: 1}, {key: a, effect: NoExecute}]}}
    - &topologies
      post: /apis/storage.k8s.io/v1/storageclasses
      body: {metadata: {name: $ns}, provisioner: a, allowedTopologies: [{matchLabelExpressions: [{key: a, values: [b, c]}]}, {matchLabelExpressions: [{key: a, values: [c, b]}]}]}
    - {<<: *topologies, set: {allowedTopologies: [{}, {}]}}

- name: an-unreadable-address-among-two-fails-the-check-of-families
  why: That is an internal error beside the others. A Node's update lists a bad range only once.
  steps:
    - {post: /api/v1/nodes, body: {metadata: {name: $ns}}, quiet: true}
    - {patch: /api/v1/nodes/$ns, body: {spec: {podCIDR: 10.0.0.0/8, podCIDRs: [10.0.0.0/8, "b::"]}}}
    - {<<: *paged, post: /api/v1/namespaces/$ns/pods}
    - {patch: /api/v1/namespaces/$ns/pods/a/status, body: {status: {podIP: 10.0.0.1, podIPs: [{ip: 10.0.0.1}, {ip: x}]}}}

- name: small-rules-of-several-kinds
  why: Each step shows one fault, warning or generation that a neighbouring rule would give otherwise.
  steps:
    - {post: /api/v1/persistentvolumes, body: {metadata: {name: $ns}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], flocker: {datasetUUID: a}}}, pick: [metadata.name]}
    - {post: /api/v1/persistentvolumes, body: {metadata: {name: $ns-2}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], quobyte: {registry: "a:1", volume: a}}}, pick: [metadata.name]}
    - {post: /api/v1/namespaces/$ns/persistentvolumeclaims, body: {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}, quiet: true}
    - {patch: /api/v1/namespaces/$ns/persistentvolumeclaims/a/status, body: {status: {allocatedResources: {cpu: -1}}}}
    - post: /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations
      body: {metadata: {name: $ns}, webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: a%}}]}
    - {post: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings, body: {metadata: {name: $ns}, spec: {policyName: $ns, validationActions: [Audit]}}, quiet: true}
    - {patch: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/$ns, body: {metadata: {labels: {a: "*"}}}}
    - {post: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices, body: {metadata: {name: a}, addressType: IPv4, endpoints: [{addresses: [10.0.0.1]}]}, quiet: true}
    - {patch: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices/a, body: {endpoints: [{addresses: [10.0.0.1], deprecatedTopology: {a: b}}]}, pick: [metadata.generation, endpoints]}
