# Secrets, namespaces, nodes, accounts, leases, events and roles in depth.

- name: typed-secrets-hold-their-keys
  why: Each well-known type names the keys or annotations that it needs, and a registry secret holds JSON.
  steps:
    - {post: &secrets /api/v1/namespaces/$ns/secrets, body: {metadata: {name: a}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{oops"}}}
    - {post: *secrets, body: {metadata: {name: a}, type: kubernetes.io/dockercfg}}
    - {post: *secrets, body: {metadata: {name: a}, type: kubernetes.io/ssh-auth, stringData: {..: x}}}
    - {post: *secrets, body: {metadata: {name: a}, type: kubernetes.io/service-account-token}}
    - {post: *secrets, body: {metadata: {name: a}, stringData: {k: "$repeat(x,1048577)"}}}
    - {post: *secrets, body: {metadata: {name: a}, type: kubernetes.io/tls, stringData: {tls.crt: x, tls.key: ""}}, pick: [data]}
    - {patch: /api/v1/namespaces/$ns/secrets/a, body: {type: kubernetes.io/basic-auth}}
    - {get: "/api/v1/namespaces/$ns/secrets?fieldSelector=type!=Opaque", pick: &names [items.*.metadata.name]}

- name: namespace-fields-are-checked
  why: Its name is a DNS label, its phase follows its deletion, and its finalizers change only through finalize.
  steps:
    - {post: /api/v1/namespaces, body: {metadata: {name: $ns.a}, spec: {finalizers: [plain]}}}
    - {post: /api/v1/namespaces, body: {metadata: {name: $ns-a, labels: {kubernetes.io/metadata.name: other}}, spec: {finalizers: [example.com/a]}, status: {phase: Terminating}}}
    - {patch: /api/v1/namespaces/$ns-a/status, body: {status: {phase: Terminating}}}
    - {put: /api/v1/namespaces/$ns-a/finalize, body: {metadata: {name: $ns-a}, spec: {finalizers: [plain]}}}
    - {put: /api/v1/namespaces/$ns-a/finalize, body: {metadata: {name: $ns-a}, spec: {finalizers: [example.com/b]}}}
    - {get: "/api/v1/namespaces?fieldSelector=status.phase=Active,metadata.name=$ns-a", pick: *names}

- name: node-identity-is-set-once
  why: The pod range and provider may be set but not changed, and taints are validated.
  steps:
    - {post: /api/v1/nodes, body: {metadata: {name: $ns}, spec: {taints: [{key: a, effect: NoExecute}]}}}
    - {patch: &node /api/v1/nodes/$ns, body: {spec: {podCIDR: 10.1.0.0/24, providerID: cloud://a, unschedulable: true}}, pick: [spec]}
    - {patch: *node, body: {spec: {podCIDR: 10.2.0.0/24, providerID: cloud://b}}}
    - {patch: *node, body: {spec: {taints: [{key: a}, {key: b, effect: NoSchedule}, {key: b, effect: NoSchedule}]}}}
    - {patch: /api/v1/nodes/$ns/status, body: {spec: {unschedulable: false}, status: {capacity: {memory: 1024Mi}}}, pick: [spec.unschedulable, status.allocatable]}
    - {get: "/api/v1/nodes?fieldSelector=spec.unschedulable=true,metadata.name=$ns", pick: *names}

- name: service-account-keeps-only-secret-names
  why: References to secrets lose all but their name, and a deletion returns the account.
  steps:
    - {post: /api/v1/namespaces/$ns/serviceaccounts, body: {metadata: {name: a}, secrets: [{name: a, namespace: b}], automountServiceAccountToken: false}, quiet: true}
    - {post: /api/v1/namespaces/$ns/serviceaccounts/a/token, body: {spec: {expirationSeconds: 60}}}
    - {post: /api/v1/namespaces/$ns/serviceaccounts/b/token, body: {spec: {}}}
    - {delete: /api/v1/namespaces/$ns/serviceaccounts/a}

- name: lease-is-created-by-put
  why: An update may create a lease, whose duration is positive.
  steps:
    - {put: &lease /apis/coordination.k8s.io/v1/namespaces/$ns/leases/a, body: {metadata: {name: a}, spec: {leaseTransitions: 0, holderIdentity: ""}}}
    - {patch: *lease, body: {spec: {leaseDurationSeconds: 0, leaseTransitions: -1}}}

- name: core-event-is-lenient
  why: It must lie in its object's namespace, and may otherwise be anything and change freely.
  steps:
    - {post: &events /api/v1/namespaces/$ns/events, body: &old {metadata: {name: a.17b}, involvedObject: &about {kind: Pod, namespace: $ns, name: p}}, set: {involvedObject.namespace: other}}
    - {post: *events, body: *old, set: {involvedObject.namespace: null}}
    - {post: *events, body: *old, set: {eventTime: &time "2019-01-01T00:00:00.000000Z"}}
    - {post: *events, body: *old, set: {type: Odd, source: {component: kubelet}}}
    - {patch: /api/v1/namespaces/$ns/events/a.17b, type: strategic, body: {count: 2, message: Again., reason: Other}, pick: [count, message]}
    - {get: "/api/v1/namespaces/$ns/events?fieldSelector=source=kubelet,type=Odd,involvedObject.kind=Pod", pick: *names}

- name: grouped-event-only-counts-up
  why: In events.k8s.io the old fields stay unset and only the series may change.
  steps:
    - post: &grouped /apis/events.k8s.io/v1/namespaces/$ns/events
      body: &new {metadata: {name: a}, regarding: *about, eventTime: *time, reportingController: example.com/a, reportingInstance: a, action: Do, reason: Done, type: Normal}
      set: {type: Odd, deprecatedCount: 1, series: {count: 1}, note: "$repeat(x,1025)", reportingInstance: "", reportingController: a b}
    - {post: *grouped, body: *new}
    - {patch: &event /apis/events.k8s.io/v1/namespaces/$ns/events/a, body: {series: {count: 2, lastObservedTime: *time}}, pick: [series]}
    - {patch: *event, body: {note: Other., action: Undo}}
    - {get: "/apis/events.k8s.io/v1/namespaces/$ns/events?fieldSelector=regarding.name=p,reportingController=example.com/a", pick: *names}
    - {get: "/apis/events.k8s.io/v1/namespaces/$ns/events?fieldSelector=involvedObject.name=p"}
    - {delete: *event}
    - {get: /api/v1/namespaces/$ns/events/a}

- name: roles-and-bindings-are-checked
  why: Any path segment is a name, rules need verbs and resources, and a cluster binding names cluster roles and whole accounts.
  steps:
    - {post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles, body: {metadata: {name: "System:A"}}}
    - {patch: "/apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/System:A", body: {rules: [{}, {verbs: [get], nonResourceURLs: [/a]}]}}
    - {post: /apis/rbac.authorization.k8s.io/v1/clusterroles, body: {metadata: {name: $ns}, aggregationRule: {}}}
    - post: /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
      body: {metadata: {name: $ns}, roleRef: {kind: Role, name: ""}, subjects: [{kind: ServiceAccount, name: a}, {kind: Robot, name: a}, {kind: User, name: a, apiGroup: v1}]}

- name: webhook-configuration-gets-defaults
  why: Policies, selectors, the timeout and the port are filled in, and names, rules and the address are validated.
  steps:
    - post: &webhooks "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations?dryRun=All"
      body:
        metadata: {name: $ns}
        webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: $ns}}, rules: [{apiGroups: [$group], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]}]
    - {post: *webhooks, body: {metadata: {name: $ns}, webhooks: [{name: a, timeoutSeconds: 31, clientConfig: {url: "http://localhost/a?b"}, rules: [{operations: ["*", GET]}]}]}}

- name: each-kind-repeats-its-own-metadata-checks
  why: A bad label is listed once for each pass over the metadata, and only some kinds want a domain in a finalizer.
  steps:
    - {post: /api/v1/namespaces/$ns/services, body: {metadata: {name: a}, spec: {clusterIP: None}}, quiet: true}
    - {patch: /api/v1/namespaces/$ns/services/a, body: &bad {metadata: {labels: {a: "$repeat(a,64)"}, finalizers: [plain]}}}
    - {post: /api/v1/nodes, body: {metadata: {name: $ns}}, quiet: true}
    - {patch: /api/v1/nodes/$ns, body: *bad}
    - {post: /apis/coordination.k8s.io/v1/namespaces/$ns/leases, body: {metadata: {name: a, finalizers: [plain]}}, quiet: true}
    - {patch: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/a, body: *bad}
    - {post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles, body: {metadata: {name: a}}, quiet: true}
    - {patch: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/a, body: *bad}
