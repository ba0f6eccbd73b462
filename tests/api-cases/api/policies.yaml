# ValidatingAdmissionPolicies. A new policy takes a moment, hence `until`.

- name: policy-denies-what-it-matches
  why: A bound policy refuses with its message and reason, and only the resources, operations and objects that it selects.
  steps:
    - post: &policies /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
      body:
        metadata: {name: $ns}
        spec:
          matchConstraints:
            resourceRules: [&maps {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE, DELETE]}]
            excludeResourceRules: [{<<: *maps, resourceNames: [exempt]}]
          matchConditions: [{name: others, expression: "request.name != 'skipped'"}]
          variables: [{name: data, expression: "object == null ? {} : object.?data.orValue({})"}]
          validations:
            - {expression: "!('bad' in variables.data)"}
            - {expression: "size(variables.data) < 3", messageExpression: "'too many in ' + namespaceObject.metadata.name", reason: Forbidden}
            - {expression: "object != null || oldObject.metadata.name != 'kept'", message: it is kept}
      quiet: true
    - &bind
      post: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
      body:
        metadata: {name: $ns}
        spec: {policyName: $ns, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $ns}}}}
      quiet: true
    - &try {post: "/api/v1/namespaces/$ns/configmaps?dryRun=All", body: &bad {metadata: {name: a}, data: {bad: x}}, until: {code: 422}}
    - {post: &cms /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}, data: {a: x, b: x, c: x}}}
    - {post: *cms, body: *bad, set: {metadata.name: exempt}, quiet: true}
    - {post: *cms, body: *bad, set: {metadata.name: skipped}, quiet: true}
    - {post: "/api/v1/namespaces/default/configmaps?dryRun=All", body: *bad, quiet: true}
    - {post: *cms, body: {metadata: {name: kept}}, quiet: true}
    - {patch: /api/v1/namespaces/$ns/configmaps/kept, body: {data: {bad: x}}}
    - {delete: /api/v1/namespaces/$ns/configmaps/kept}
    - &unbind {delete: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/$ns, quiet: true}
    - {<<: *try, until: {code: 201}, quiet: true}

- name: policy-takes-parameters-and-may-only-warn
  why: A binding names the policy's parameters, an expression that fails denies, and Warn lets the request through.
  steps:
    - post: *policies
      body:
        metadata: {name: $ns}
        spec:
          paramKind: {apiVersion: v1, kind: Secret}
          matchConstraints: {resourceRules: [*maps]}
          validations: [{expression: "object.data.owner == params.metadata.labels.owner", message: wrong owner}]
      quiet: true
    - {<<: *bind, set: {spec.paramRef: {name: limits, parameterNotFoundAction: Deny}}}
    - *try
    - {post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: limits, labels: {owner: me}}}, quiet: true}
    - {<<: *try, set: {data.owner: me}, until: {code: 201}, quiet: true}
    - {<<: *try, set: {data.owner: you}}
    - *try
    - {patch: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/$ns, body: {spec: {validationActions: [Warn]}}, quiet: true}
    - {<<: *try, set: {data.owner: you}, until: {code: 201}, pick: [data]}
    - *unbind
