# The kinds that a cluster's own components write. The keys in here were made for these cases and guard nothing.

- name: signing-request-is-read-and-verified
  why: A request must be signed by its own key, name a well-formed signer, and not ask for a client of system:masters.
  steps:
    - post: &requests /apis/certificates.k8s.io/v1/certificatesigningrequests
      body: &request
        metadata: {name: $ns}
        spec: {signerName: example.com/a, usages: [any], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIR01HNENBUUF3RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VIQTBJQQpCRTcwaGpDU3hJR1l2aW5qaWdMem9UR21IOG0zR3JJY0d1cmpTV0kwSHJVNVU2NDVGL3U2K3dlNE85Z3FjMTRmCkZiSkRsMi8wQ2NXMHBQZUVVZ1dZOFhxZ0FEQUtCZ2dxaGtqT1BRUURBZ05JQURCRkFpRUE5WnlUL0xKVThnWHEKbjZNcEZmRzNpN2d3alpXWEpZYTdvZFYrMVhlcWFZQUNJQlBPTlY4SjNIZmdIelVqZGpMNXJudksvZXI0SmxUMwpwR3dVcFBoWkxCR0MKLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}
      set: {spec.signerName: Local/a_, spec.usages: [any, any]}
    - post: *requests
      body: *request
      set: {spec.request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIR01HNENBUUF3RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VIQTBJQUJFNzBoakNTeElHWQp2aW5qaWdMem9UR21IOG0zR3JJY0d1cmpTV0kwSHJVNVU2NDVGL3U2K3dlNE85Z3FjMTRmRmJKRGwyLzBDY1cwcFBlRVVnV1k4WHFnCkFEQUtCZ2dxaGtqT1BRUURBZ05JQURCRkFpRUE5WnlUL0xKVThnWHFuNk1wRmZHM2k3Z3dqWldYSllhN29kVisxWGVxYVlBQ0lCUE8KTlY4SjNIZmdIelVqZGpMNXJudksvZXI0SmxUM3BHd1VwUGhaTEJHRAotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K}
    - post: *requests
      body: *request
      set:
        spec.signerName: kubernetes.io/kube-apiserver-client
        spec.request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIVU1Ic0NBUUF3R1RFWE1CVUdBMVVFQ2d3T2MzbHpkR1Z0T20xaGMzUmxjbk13V1RBVEJnY3Foa2pPUFFJQgpCZ2dxaGtqT1BRTUJCd05DQUFSTzlJWXdrc1NCbUw0cDQ0b0M4NkV4cGgvSnR4cXlIQnJxNDBsaU5CNjFPVk91Ck9SZjd1dnNIdUR2WUtuTmVIeFd5UTVkdjlBbkZ0S1QzaEZJRm1QRjZvQUF3Q2dZSUtvWkl6ajBFQXdJRFNRQXcKUmdJaEFKUml6aVpSR25JWDBTOWlCWHk1TG1hWTk1WnZ3RzRDUFBHV2hqbGJsZkQ4QWlFQXZVL28zVnNTMkVlOQpMdkVxaVl1M2FWRlBqdEtUaGJLQ0M4NnN5dkcxeXNNPQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K

- name: signing-request-is-decided-once
  why: Only the approval subresource adds a decision, none is ever removed, and a certificate is set once.
  steps:
    - {post: *requests, body: *request, quiet: true}
    - {patch: &status /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/status, body: &approve {status: {conditions: [{type: Approved, status: "True"}]}}}
    - {patch: &approval /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/approval, body: {status: {conditions: [{type: Approved, status: "False"}, {type: Denied}]}}}
    - {patch: *approval, body: *approve, pick: [status]}
    - {patch: *status, body: {status: {conditions: [{type: Approved, status: "True", reason: Changed}]}}, pick: [status]}
    - {patch: *status, body: {status: {conditions: null, certificate: eA==}}}
    - patch: *status
      body: {status: {certificate: &certificate LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJiekNDQVJXZ0F3SUJBZ0lVVkVHVmxOU1RLaFNycGtxOGV1ZnF3aFNnTy9Bd0NnWUlLb1pJemowRUF3SXcKRERFS01BZ0dBMVVFQXd3QllUQWdGdzB5TmpFeU16RXdPVEEwTVRKYUdBOHlNVEkyTVRJd056QTVNRFF4TWxvdwpEREVLTUFnR0ExVUVBd3dCWVRCWk1CTUdCeXFHU000OUFnRUdDQ3FHU000OUF3RUhBMElBQkU3MGhqQ1N4SUdZCnZpbmppZ0x6b1RHbUg4bTNHckljR3VyalNXSTBIclU1VTY0NUYvdTYrd2U0TzlncWMxNGZGYkpEbDIvMENjVzAKcFBlRVVnV1k4WHFqVXpCUk1CMEdBMVVkRGdRV0JCVEJNRExWV1hOV0NRYmg2WHYrdTBQOFlBR1Z0REFmQmdOVgpIU01FR0RBV2dCVEJNRExWV1hOV0NRYmg2WHYrdTBQOFlBR1Z0REFQQmdOVkhSTUJBZjhFQlRBREFRSC9NQW9HCkNDcUdTTTQ5QkFNQ0EwZ0FNRVVDSVFEQ3dic2NPRTQyZzhXYWZVTDBWRkV4Ykd0S2UzZFNzaEZTZTNTSk55MjkKZ1FJZ1Q1ZlBvQlI0cjVBckpWdGVwdVpWVHN0RmlKZGVWYzFaYXp0d2dZRWtVUlk9Ci0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K}}
      quiet: true
    - {patch: *status, body: {status: {certificate: null}}}

- name: tls-secret-is-loaded-as-a-key-pair
  why: A Secret is warned of when its key is not the certificate's, or is no key.
  steps:
    - post: &secrets /api/v1/namespaces/$ns/secrets?dryRun=All
      pick: [type]
      body: &secret
        metadata: {name: a}
        type: kubernetes.io/tls
        data: {tls.crt: *certificate, tls.key: &key LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1JR0hBZ0VBTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSEJHMHdhd0lCQVFRZ0wyczBCM0V0U3hVTXFhQ1kKbE5oaW9RRVZNdEkzSHJ6QzJNZUYzVm5kNm9TaFJBTkNBQVJPOUlZd2tzU0JtTDRwNDRvQzg2RXhwaC9KdHhxeQpIQnJxNDBsaU5CNjFPVk91T1JmN3V2c0h1RHZZS25OZUh4V3lRNWR2OUFuRnRLVDNoRklGbVBGNgotLS0tLUVORCBQUklWQVRFIEtFWS0tLS0tCg==}
    - post: *secrets
      pick: [type]
      body: {<<: *secret, data: {tls.crt: *certificate, tls.key: LS0tLS1CRUdJTiBFQyBQQVJBTUVURVJTLS0tLS0KQmdncWhrak9QUU1CQnc9PQotLS0tLUVORCBFQyBQQVJBTUVURVJTLS0tLS0KLS0tLS1CRUdJTiBFQyBQUklWQVRFIEtFWS0tLS0tCk1IY0NBUUVFSUZiV3VKYmcveG5sYW8xZWpLZmp6YlhQY0E0R25jS3lIMkU1czhsd3pBMnVvQW9HQ0NxR1NNNDkKQXdFSG9VUURRZ0FFcGdscmtXT291VlY3WllBZit3M3lPM1dDWEJyMjZZYk1pN0V3WmUxTjBqTFBhUlRiQ3lQegpURlIxM3QwbGhOR3k1aFllaUZTRHBlQmFzNThvVk5rVWpBPT0KLS0tLS1FTkQgRUMgUFJJVkFURSBLRVktLS0tLQo=}}
    - {post: *secrets, body: {<<: *secret, data: {tls.crt: *certificate, tls.key: *certificate}}, pick: [type]}
    - {post: *secrets, body: {<<: *secret, data: {tls.crt: *key, tls.key: *certificate}}, pick: [type]}

- name: flow-control-objects-are-validated
  why: Subjects, rules and queues are checked, and the mandatory objects exist and keep their specs.
  steps:
    - post: /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas?dryRun=All
      body:
        metadata: {name: $ns}
        spec:
          matchingPrecedence: 1
          distinguisherMethod: {type: ByColour}
          rules:
            - {}
            - subjects: [{kind: User, group: {name: a}}, {kind: ServiceAccount, serviceAccount: {name: "*"}}, {kind: Robot}]
              resourceRules: [{verbs: [eat], apiGroups: ["*", a]}]
              nonResourceRules: [{verbs: ["*"], nonResourceURLs: [a, /a//b, /*/a, /a/*]}]
    - post: &levels /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations?dryRun=All
      body: {metadata: {name: $ns}, spec: {type: Limited, exempt: {}, limited: {lendablePercent: 101, limitResponse: {type: Queue, queuing: {queues: 1024}}}}}
    - {post: *levels, body: {metadata: {name: $ns}, spec: {type: Exempt, limited: {}}}}
    - {patch: "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/catch-all?dryRun=All", body: {spec: {matchingPrecedence: 5}}}
    - {patch: "/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/exempt?dryRun=All", body: {spec: {exempt: {lendablePercent: 5}}}, pick: [spec]}

- name: api-services-exist-and-are-validated
  why: Each built-in version has an APIService, and a new one needs a group and a version.
  steps:
    - {get: /apis/apiregistration.k8s.io/v1/apiservices/v1.apps, pick: [spec, status]}
    - {post: "/apis/apiregistration.k8s.io/v1/apiservices?dryRun=All", body: {metadata: {name: V2.}, spec: {version: V2, groupPriorityMinimum: 1, versionPriority: 1}}}
    - {patch: "/apis/apiregistration.k8s.io/v1/apiservices/v1.apps/status?dryRun=All", body: {status: {conditions: [{type: Available, status: Maybe}]}}}

- name: addresses-and-ranges-are-canonical
  why: These newer kinds take an address or a network only in its canonical form, and a range may only gain a second family.
  steps:
    - {post: &addresses "/apis/networking.k8s.io/v1/ipaddresses?dryRun=All", body: {metadata: {name: "2001:DB8::1"}, spec: {parentRef: {name: a/b}}}}
    - {post: *addresses, body: {metadata: {name: 192.0.2.01}}}
    - {post: &ranges "/apis/networking.k8s.io/v1/servicecidrs?dryRun=All", body: {metadata: {name: $ns}, spec: {cidrs: [192.0.2.1/24, 198.51.100.0/024]}}}
    - {post: *ranges, body: {metadata: {name: $ns}, spec: {cidrs: [a, b, c]}}}
    - {patch: &range "/apis/networking.k8s.io/v1/servicecidrs/kubernetes?dryRun=All", body: {spec: {cidrs: [192.0.2.0/24]}}}
    - {patch: *range, body: {spec: {cidrs: [10.96.0.0/16, "2001:db8::/112"]}}, pick: [spec.cidrs.1]}

- name: csi-objects-are-validated
  why: Drivers, their nodes, capacities and attachments each have their own rules, and parts that cannot change.
  steps:
    - post: &drivers /apis/storage.k8s.io/v1/csidrivers?dryRun=All
      body: {metadata: {name: $ns}, spec: {tokenRequests: [{audience: a, expirationSeconds: 5}, {audience: a}]}}
    - {post: *drivers, body: {metadata: {name: $ns}, spec: {nodeAllocatableUpdatePeriodSeconds: 1}}, pick: [spec]}
    - {post: /apis/storage.k8s.io/v1/csinodes, body: {metadata: {name: $ns}, spec: {drivers: [{name: d, nodeID: a}]}}, quiet: true}
    - {patch: /apis/storage.k8s.io/v1/csinodes/$ns, body: {spec: {drivers: [{name: d, topologyKeys: [k, k], allocatable: {count: -1}}]}}}
    - post: /apis/storage.k8s.io/v1/namespaces/$ns/csistoragecapacities
      body: {metadata: {name: a}, storageClassName: c, nodeTopology: {matchLabels: {beta.kubernetes.io/os: linux}}}
      pick: [nodeTopology]
    - {patch: /apis/storage.k8s.io/v1/namespaces/$ns/csistoragecapacities/a, body: {capacity: "-1", nodeTopology: null}}
    - {post: &attachments "/apis/storage.k8s.io/v1/volumeattachments?dryRun=All", body: {metadata: {name: $ns}, spec: {attacher: a_b, nodeName: a}}}
    - post: *attachments
      body: {metadata: {name: $ns}, spec: {attacher: a, nodeName: a, source: {inlineVolumeSpec: {capacity: {storage: 1Gi}, volumeMode: Block, hostPath: {path: /a}}}}}

- name: in-tree-plugins-are-validated
  why: The retired volume plugins still have rules of their own, which differ a little in a PersistentVolume.
  steps:
    - post: /api/v1/namespaces/$ns/pods?dryRun=All
      body:
        metadata: {name: a}
        spec:
          containers: [{name: c, image: x}]
          volumes:
            - {name: a, gcePersistentDisk: {partition: 256}}
            - {name: b, iscsi: {targetPortal: "$repeat(p,64)", iqn: iqn.a, lun: 256, chapAuthSession: true, initiatorName: other}}
            - {name: c, fc: {targetWWNs: [a], wwids: [b]}}
            - {name: d, quobyte: {registry: "a:1,b"}}
            - {name: e, flocker: {datasetName: a/b, datasetUUID: c}}
            - {name: f, flexVolume: {driver: a, options: {a.k8s.io/b: c}}}
            - {name: g, azureDisk: {diskName: a, diskURI: b, kind: Managed, cachingMode: All}}
            - {name: h, cinder: {volumeID: a, secretRef: {}}}
    - post: &volumes /api/v1/persistentvolumes?dryRun=All
      body: {metadata: {name: $ns}, spec: &volume {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce]}}
      set: {spec.iscsi: {targetPortal: a, iqn: other, secretRef: {}}}
    - {post: *volumes, body: {metadata: {name: $ns}, spec: {<<: *volume, storageos: {volumeName: a, secretRef: {name: a}}}}}

- name: signers-are-authorized-by-name
  why: To approve or to sign a request, a user also needs that verb on its signer, or on the signer's whole domain.
  steps:
    - {post: *requests, body: *request, quiet: true}
    - post: /apis/rbac.authorization.k8s.io/v1/clusterroles
      quiet: true
      body:
        metadata: {name: $ns}
        rules:
          - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/approval, certificatesigningrequests/status], verbs: [patch]}
          - {apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: [example.com/*], verbs: [approve]}
          - {apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: [example.com/other], verbs: [sign]}
    - post: /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
      body: {metadata: {name: $ns}, roleRef: {kind: ClusterRole, name: $ns}, subjects: [{kind: User, name: $ns}]}
      quiet: true
    - {patch: *approval, body: *approve, headers: &signer {Impersonate-User: $ns}, until: {code: 200}, quiet: true}
    - {patch: *status, body: {status: {certificate: *certificate}}, headers: *signer}
    - {patch: *status, body: {metadata: {labels: {a: b}}}, headers: *signer, quiet: true}
