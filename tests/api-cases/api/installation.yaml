# What an operator installs beside itself, and what the cluster guards.

- name: policies-and-bindings-need-their-parts
  why: A policy needs constraints and validations, and a binding a policy and an action.
  steps:
    - {post: "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies?dryRun=All", body: {metadata: {name: $ns}, spec: {}}}
    - {post: "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings?dryRun=All", body: {metadata: {name: $ns}, spec: {}}}

- name: policy-and-binding-fields-are-checked
  why: Enumerations, rules, parameters and actions are validated.
  steps:
    - {post: "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies?dryRun=All", body: {metadata: {name: $ns}, spec: {failurePolicy: Maybe, paramKind: {}, matchConstraints: {}, validations: [{expression: " ", reason: Odd}], variables: [{name: "", expression: ""}]}}}
    - {post: "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies?dryRun=All", body: {metadata: {name: $ns}, spec: {matchConstraints: {matchPolicy: Odd, resourceRules: [{}]}, validations: [{expression: "true"}]}}}
    - {post: "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings?dryRun=All", body: {metadata: {name: $ns}, spec: {policyName: A, paramRef: {}, validationActions: [Deny, Warn, Deny, Odd]}}}
    - {post: "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings?dryRun=All", body: {metadata: {name: $ns}, spec: {policyName: a, paramRef: {name: a, selector: {}, parameterNotFoundAction: Odd}, validationActions: [Deny]}}}

- name: api-service-needs-its-name-and-priorities
  why: An APIService is named for its version and group.
  steps:
    - {post: "/apis/apiregistration.k8s.io/v1/apiservices?dryRun=All", body: {metadata: {name: $ns}, spec: {group: $group, version: v1, service: {}}}}

- name: api-service-is-local-or-remote
  why: A local APIService takes no TLS settings, and is available at once.
  steps:
    - {post: "/apis/apiregistration.k8s.io/v1/apiservices?dryRun=All", body: {metadata: {name: v1.$group}, spec: {group: $group, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, caBundle: YQ==}}}
    - {post: "/apis/apiregistration.k8s.io/v1/apiservices?dryRun=All", body: {metadata: {name: v1.$group}, spec: {group: $group, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, caBundle: YQ==, service: {name: a, namespace: a, port: 0}}}}
    - {post: "/apis/apiregistration.k8s.io/v1/apiservices?dryRun=All", body: {metadata: {name: v1.$group}, spec: {group: $group, version: v1, groupPriorityMinimum: 1, versionPriority: 1}}}

- name: conversion-url-is-checked
  why: A conversion webhook's URL has no user, query or fragment.
  steps:
    - {post: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All", body: {metadata: {name: widgets.$group}, spec: {group: $group, scope: Namespaced, names: {kind: Widget, plural: widgets}, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: s, namespace: s, path: /convert}}}}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}, pick: [spec.conversion]}
    - {post: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All", body: {metadata: {name: widgets.$group}, spec: {group: $group, scope: Namespaced, names: {kind: Widget, plural: widgets}, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://u@127.0.0.1/a?b=c#d"}}}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}}

- name: conversion-service-is-checked
  why: A conversion webhook's Service needs a namespace, a port and an absolute path.
  steps:
    - {post: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All", body: {metadata: {name: widgets.$group}, spec: {group: $group, scope: Namespaced, names: {kind: Widget, plural: widgets}, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: s, path: convert, port: 0}}}}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}}

- name: signing-request-is-checked
  why: The request, usages, signer and duration are validated.
  steps:
    - {post: "/apis/certificates.k8s.io/v1/certificatesigningrequests", body: {metadata: {name: $ns}, spec: {request: YQ==, signerName: a, usages: [x], expirationSeconds: 5}}, pick: [kind]}

- name: device-claim-is-immutable
  why: A ResourceClaim keeps its spec.
  steps:
    - {post: "/apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims", body: {metadata: {name: a}, spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a}}]}}}, quiet: true}
    - {patch: "/apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/a", body: {spec: {devices: {requests: [{name: b, exactly: {deviceClassName: a}}]}}}}

- name: device-claim-template-is-immutable
  why: A ResourceClaimTemplate keeps its spec.
  steps:
    - {post: "/apis/resource.k8s.io/v1/namespaces/$ns/resourceclaimtemplates", body: {metadata: {name: a}, spec: {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a}}]}}}}, quiet: true}
    - {patch: "/apis/resource.k8s.io/v1/namespaces/$ns/resourceclaimtemplates/a", body: {spec: {metadata: {labels: {a: b}}}}}

- name: system-objects-cannot-be-deleted
  why: A new server has its Service, namespaces and priority classes, and guards some.
  steps:
    - {get: "/api/v1/namespaces/default/services/kubernetes", pick: [metadata.labels, spec.type, spec.ports.0.port]}
    - {get: "/api/v1/namespaces/kube-node-lease", pick: [status]}
    - {get: "/apis/scheduling.k8s.io/v1/priorityclasses/system-node-critical", pick: [value]}
    - {delete: "/apis/scheduling.k8s.io/v1/priorityclasses/system-node-critical?dryRun=All"}
    - {delete: "/api/v1/namespaces/kube-system?dryRun=All"}

- name: quota-counts-custom-resources
  why: An object count limits a custom kind too.
  steps:
    - {crd: {}}
    - {post: "/api/v1/namespaces/$ns/resourcequotas", body: {metadata: {name: a}, spec: {hard: {count/widgets.$group: 1}}}}
    - {patch: "/api/v1/namespaces/$ns/resourcequotas/a/status", body: {status: {hard: {count/widgets.$group: 1}, used: {count/widgets.$group: 1}}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets?dryRun=All", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}, until: {code: 403}}

- name: pod-security-names-existing-pods
  why: A stricter label warns of the pods that break it, and a looser one does not.
  steps:
    - {post: "/api/v1/namespaces/$ns/pods", body: {metadata: {name: a}, spec: {containers: [{name: c, image: "app:1"}], hostNetwork: true}}, quiet: true}
    - {post: "/api/v1/namespaces/$ns/pods", body: {metadata: {name: b}, spec: {containers: [{name: c, image: "app:1"}]}}, quiet: true}
    - {post: "/api/v1/namespaces/$ns/pods", body: {metadata: {name: c}, spec: {containers: [{name: c, image: "app:1"}]}}, quiet: true}
    - {patch: "/api/v1/namespaces/$ns", body: {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}, quiet: true, pick: [kind]}
    - {patch: "/api/v1/namespaces/$ns", body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}, pick: [kind]}
    - {post: "/api/v1/namespaces/$ns/configmaps", body: {metadata: {name: a}}, quiet: true}
    - {patch: "/api/v1/namespaces/$ns", body: {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}, pick: [kind]}
    - {patch: "/api/v1/namespaces/$ns", body: {metadata: {labels: {a: b}}}, pick: [kind]}

- name: padded-source-range-is-not-warned-of
  why: A source range may have spaces around it, which hide it from the warnings.
  steps:
    - {post: "/api/v1/namespaces/$ns/services", body: {metadata: {name: a}, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}], loadBalancerSourceRanges: [" 10.0.0.1/8"]}}}
