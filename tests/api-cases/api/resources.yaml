# The resources that operators seldom write: each can be stored, and gets its defaults.

- name: ingressclasses-are-stored
  why: One is created with its defaults, and deleted.
  steps:
    - post: /apis/networking.k8s.io/v1/ingressclasses
      body: {metadata: {name: $ns}, spec: {controller: example.com/a, parameters: {apiGroup: example.com, kind: A, name: a}}}
    - {delete: /apis/networking.k8s.io/v1/ingressclasses/$ns, pick: [kind, metadata.finalizers]}

- name: csidrivers-are-stored
  why: One is created with its defaults, and deleted.
  steps:
    - post: /apis/storage.k8s.io/v1/csidrivers
      body: {metadata: {name: $ns}, spec: {}}
    - {delete: /apis/storage.k8s.io/v1/csidrivers/$ns, pick: [kind, metadata.finalizers]}

- name: csinodes-are-stored
  why: One is created with its defaults, and deleted.
  steps:
    - post: /apis/storage.k8s.io/v1/csinodes
      body: {metadata: {name: $ns}, spec: {drivers: [{name: a.example.com, nodeID: a}]}}
    - {delete: /apis/storage.k8s.io/v1/csinodes/$ns, pick: [kind, metadata.finalizers]}

- name: csistoragecapacities-are-stored
  why: One is created with its defaults, and deleted.
  steps:
    - post: /apis/storage.k8s.io/v1/namespaces/$ns/csistoragecapacities
      body: {metadata: {name: $ns}, storageClassName: a, capacity: 1024Mi}
    - {delete: /apis/storage.k8s.io/v1/namespaces/$ns/csistoragecapacities/$ns, pick: [kind, metadata.finalizers]}

- name: volumeattachments-are-stored
  why: One is created with its defaults, and deleted.
  steps:
    - post: /apis/storage.k8s.io/v1/volumeattachments
      body: {metadata: {name: $ns}, spec: {attacher: a.example.com, nodeName: a, source: {persistentVolumeName: a}}}
    - {delete: /apis/storage.k8s.io/v1/volumeattachments/$ns, pick: [kind, metadata.finalizers]}

- name: volumeattributesclasses-are-stored
  why: One is created with its defaults, and deleted.
  steps:
    - post: /apis/storage.k8s.io/v1/volumeattributesclasses
      body: {metadata: {name: $ns}, driverName: a.example.com, parameters: {iops: "5"}}
    - {delete: /apis/storage.k8s.io/v1/volumeattributesclasses/$ns, pick: [kind, metadata.finalizers]}

- name: validatingwebhookconfigurations-are-stored
  why: One is created with its defaults, and deleted.
  steps:
    - post: /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations
      body: {metadata: {name: $ns}}
    - {delete: /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/$ns, pick: [kind, metadata.finalizers]}

- name: validatingadmissionpolicies-are-stored
  why: One is created with its defaults, and deleted.
  steps:
    - post: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
      body: {metadata: {name: $ns}, spec: {matchConstraints: {resourceRules: [{apiGroups: [$group], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]}, validations: [{expression: "true"}]}}
    - {delete: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/$ns, pick: [kind, metadata.finalizers]}

- name: deviceclasses-are-stored
  why: One is created with its defaults, and deleted.
  steps:
    - post: /apis/resource.k8s.io/v1/deviceclasses
      body: {metadata: {name: $ns}, spec: {}}
    - {delete: /apis/resource.k8s.io/v1/deviceclasses/$ns, pick: [kind, metadata.finalizers]}

- name: resourceclaims-are-stored
  why: One is created with its defaults, and deleted.
  steps:
    - post: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims
      body: {metadata: {name: $ns}, spec: &devices {devices: {requests: [{name: a, exactly: {deviceClassName: a}}]}}}
    - {delete: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/$ns, pick: [kind, metadata.finalizers]}

- name: resourceclaimtemplates-are-stored
  why: One is created with its defaults, and deleted.
  steps:
    - post: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaimtemplates
      body: {metadata: {name: $ns}, spec: {spec: *devices}}
    - {delete: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaimtemplates/$ns, pick: [kind, metadata.finalizers]}

- name: resourceslices-are-stored
  why: One is created with its defaults, and deleted.
  steps:
    - post: /apis/resource.k8s.io/v1/resourceslices
      body: {metadata: {name: $ns}, spec: {driver: a.example.com, nodeName: a, pool: {name: a, generation: 1, resourceSliceCount: 1}}}
    - {delete: /apis/resource.k8s.io/v1/resourceslices/$ns, pick: [kind, metadata.finalizers]}

- name: prioritylevelconfigurations-are-stored
  why: One is created with its defaults, and deleted.
  steps:
    - post: /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations
      body: {metadata: {name: $ns}, spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}}
    - {delete: /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/$ns, pick: [kind, metadata.finalizers]}

- name: flowschemas-are-stored
  why: One is created with its defaults, in a dry run.
  steps:
    - post: /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas?dryRun=All
      body: {metadata: {name: $ns}, spec: {priorityLevelConfiguration: {name: catch-all}}}

- name: addresses-and-ranges-are-stored
  why: An IPAddress is named after its address. Both are tried in dry runs, since they belong to the whole cluster.
  steps:
    - {post: "/apis/networking.k8s.io/v1/ipaddresses?dryRun=All", body: {metadata: {name: 192.0.2.1}, spec: {parentRef: {resource: pods, name: a}}}}
    - {post: "/apis/networking.k8s.io/v1/servicecidrs?dryRun=All", body: {metadata: {name: $ns}, spec: {cidrs: [192.0.2.0/24]}}}

- name: signing-request-is-approved-through-its-subresource
  why: The spec is fixed, and a verdict is a condition written to approval.
  steps:
    - post: /apis/certificates.k8s.io/v1/certificatesigningrequests
      pick: [spec.usages, status]
      body:
        metadata: {name: $ns}
        spec:
          signerName: example.com/a
          usages: [client auth]
          request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTE1EOENBUUF3RERFS01BZ0dBMVVFQXd3QllUQXFNQVVHQXl0bGNBTWhBRjluMFV6U3cyV0tOYnBPb2ZnbQpKbEpSc2FzL1MwdjRUNjJhSTI5UC84K0FvQUF3QlFZREsyVndBMEVBSXQxMG9xMzAzTHg2enBSNlgzZ1Zyd3lNCkJTci9rUmZMTy84aTY2MTB3WHFGT05XVUNBVTE1aS8xMkMySFp1am5zdXc3bEpnM01Gd3BqTndIdXZXcURBPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
    - {patch: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/approval, body: {status: {conditions: [{type: Approved, status: "True"}]}}, pick: [status]}
    - {patch: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns, body: {spec: {usages: [server auth]}}, pick: [spec.usages]}

- name: quantities-have-no-upper-bound
  why: Huge amounts are stored, compared and summed exactly, but overflow where Go wants them in 64 bits.
  steps:
    - &huge
      post: /api/v1/namespaces/$ns/pods?dryRun=All
      body: {metadata: {name: a}, spec: {containers: [{name: c, image: app, resources: {}}]}}
      set: {spec.containers.0.resources.limits: {cpu: "1e100", memory: "123456789012345678901234567890123456789012345", example.com/a: "1e40"}}
      pick: [spec.containers.0.resources, status.qosClass]
    - {<<: *huge, set: {spec.containers.0.resources: {requests: {cpu: "2e60"}, limits: {cpu: "1e60"}}}}
    - {<<: *huge, set: {spec.containers.0.resources: {limits: {cpu: "1000000000000000000000000000000000000000.0001", hugepages-2Mi: "1e42"}}}}
    - <<: *huge
      set:
        spec.resources: {requests: {cpu: "1e51"}}
        spec.containers: [{name: a, image: app, resources: {requests: {cpu: "1e51"}}}, {name: b, image: app, resources: {requests: {cpu: 1m}}}]
    - {post: /api/v1/namespaces/$ns/limitranges, body: {metadata: {name: a}, spec: {limits: [{type: Container, max: {cpu: "2"}, min: {memory: 1Mi}}]}}, quiet: true}
    - {<<: *huge, set: {spec.containers.0.resources: {limits: {cpu: "1e42", memory: "1e42"}}}}
    - crd:
        schema:
          type: object
          x-kubernetes-validations:
            - rule: quantity('1e60').add(1).sub(quantity('1e60')) == quantity('1')
            - rule: quantity('2e60').isGreaterThan(quantity('1e60')) && quantity('-1e60').compareTo(quantity('-1e61')) == 1
            - rule: quantity('1e60').asApproximateFloat() > 9e59 && !quantity('1e60').isInteger()
    - {post: /apis/$group/v1/namespaces/$ns/widgets, body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}, quiet: true}
