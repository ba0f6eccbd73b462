# CEL in webhooks, policies and device selectors, which is compiled when it is stored.

- name: policy-expressions-are-type-checked
  why: Each expression must parse, name only what its place has, and give the type that its place needs.
  steps:
    - post: &policies /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies?dryRun=All
      body:
        metadata: {name: $ns}
        spec:
          matchConstraints: &match {resourceRules: [{apiGroups: [$group], apiVersions: [v1], resources: [a], operations: [CREATE]}]}
          matchConditions: [{name: a, expression: " params.a == 1 "}, {name: b, expression: variables.n == 1}]
          variables: [{name: "n", expression: "1"}, {name: early, expression: variables.late}, {name: late, expression: "[request.kind]"}, {name: a-b, expression: "1"}]
          validations:
            - {expression: object.spec.enabled}
            - {expression: variables.n == 'a'}
            - {expression: variables.late}
            - {expression: request.uid == ''}
            - {expression: "namespaceObject.metadata.labels"}
            - {expression: "[object.a, 'x'] == []"}
            - {expression: "object.a == 1)"}
            - {expression: "cel.bind(a, 1, a == 1)"}
            - {expression: "authorizer.group('').check('a').allowed()"}
            - {expression: "true", messageExpression: "authorizer.path('/').check('get').reason()"}
            - {expression: "true", messageExpression: "'%s %s'.format([object.a])", message: "a\nb"}
            - {expression: "true", messageExpression: "'%d'.format(['a'])"}
            - {expression: "true", messageExpression: "'%s'.format([1, 2])"}
          auditAnnotations: [{key: a, valueExpression: "1"}, {key: a, valueExpression: "null"}]
    - post: *policies
      pick: [metadata.name]
      body:
        metadata: {name: $ns}
        spec:
          matchConstraints: *match
          paramKind: {apiVersion: v1, kind: ConfigMap}
          variables: [{name: names, expression: "object.spec.items.map(item, item.name)"}]
          validations:
            - {expression: "variables.names.all(name, name in params.data)", messageExpression: "'%s of %d'.format([object.a, 1])"}
            - {expression: "type(.object.a) != google.protobuf.Duration && authorizer != null"}
            - {expression: "authorizer.requestResource.subresource('a').labelSelector('a').check('get').allowed()"}
    - post: *policies
      body: {metadata: {name: $ns}, spec: {matchConstraints: *match, paramKind: {apiVersion: A/B, kind: a_}, validations: [{expression: variables.a == 1}]}}

- name: device-selectors-are-type-checked-and-costed
  why: A selector sees only the device, may bind variables, must give a bool or an attribute, and has a limit on its cost.
  steps:
    - post: &classes /apis/resource.k8s.io/v1/deviceclasses?dryRun=All
      body:
        metadata: {name: $ns}
        spec:
          selectors:
            - {}
            - cel: {expression: ""}
            - cel: {expression: device.driver}
            - cel: {expression: dyn(true)}
            - cel: {expression: device.allowMultipleAllocations}
            - cel: {expression: "device.capacity['a'].b > 1"}
            - cel: {expression: "device.attributes.all(a, device.attributes.all(b, device.attributes.all(c, device.attributes.all(d, true))))"}
    - post: *classes
      pick: [metadata.name]
      body:
        metadata: {name: $ns}
        spec:
          selectors:
            - cel: {expression: "device.attributes['a'].?b.orValue(false)"}
            - cel: {expression: "cel.bind(a, device.attributes['a'], a.b == a.c)"}
            - cel: {expression: "device.capacity['a'].b.compareTo(quantity('1Gi')) >= 0"}

- name: policy-asks-the-authorizer
  why: A policy can ask what the requester or a service account may do, and reads times in named zones.
  steps:
    - post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings
      body: {metadata: {name: a}, roleRef: {kind: Role, name: a}, subjects: [{kind: ServiceAccount, name: robot}]}
      quiet: true
    - post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles
      body: {metadata: {name: a}, rules: [{apiGroups: [""], resources: [pods/log], resourceNames: [p], verbs: [get]}]}
      quiet: true
    - post: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
      quiet: true
      body:
        metadata: {name: $ns}
        spec:
          matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]}
          validations:
            - {expression: "authorizer.requestResource.check('anything').allowed()", message: own}
            - {expression: "timestamp('2001-07-01T00:00:00Z').getHours('Europe/Paris') == 2", message: zone}
            - expression: "!authorizer.serviceAccount(request.namespace, 'robot').path('/metrics').check('get').allowed()"
            - expression: >-
                !authorizer.serviceAccount(request.namespace, object.data.account).group('').resource('pods').subresource('log')
                .namespace(request.namespace).name(object.metadata.name).check('get').allowed()
              message: may read the log
    - post: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
      body:
        metadata: {name: $ns}
        spec: {policyName: $ns, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $ns}}}}
      quiet: true
    - {post: &maps "/api/v1/namespaces/$ns/configmaps?dryRun=All", body: &map {metadata: {name: p}, data: {account: robot}}, until: {code: 422}}
    - {post: *maps, body: *map, set: {metadata.name: q}, quiet: true}
    - {post: *maps, body: *map, set: {data.account: other}, quiet: true}
    - {post: *maps, body: *map, set: {data.account: Not_A_Name}}
    - {delete: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/$ns, quiet: true}

- name: expressions-nest-250-deep
  why: Each rule of the grammar may be 250 deep within itself, and so may a chain of operators and selections.
  steps:
    - &deep
      post: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies?dryRun=All
      body:
        metadata: {name: $ns}
        spec:
          matchConstraints: {resourceRules: [{apiGroups: [$group], apiVersions: [v1], resources: [a], operations: [CREATE]}]}
          validations:
            - {expression: "$repeat((,249)true$repeat(),249)"}
            - {expression: "$repeat(true==(,124)true$repeat(),124)"}
            - {expression: "$repeat(1+2*(,83)1$repeat(),83)>0"}
            - {expression: "$repeat(false?true:,249)true"}
            - {expression: "1$repeat(+1,249)>0"}
            - {expression: "object$repeat(.a,249)==1"}
            - {expression: "$repeat(false||true&&!(,249)true$repeat(),249)"}
      quiet: true
    - <<: *deep
      set:
        spec.validations:
          - {expression: "$repeat((,250)true$repeat(),250)"}
          - {expression: "$repeat(true==(,125)true$repeat(),125)"}
          - {expression: "$repeat(1+2*(,84)1$repeat(),84)>0"}
          - {expression: "$repeat(false?true:,250)true"}
          - {expression: "1$repeat(+1,250)>0"}
          - {expression: "object$repeat(.a,250)==1"}

- name: deep-rules-are-evaluated
  why: A rule at the greatest depth gives its answer.
  steps:
    - crd:
        schema:
          type: object
          properties:
            a:
              type: integer
              x-kubernetes-validations:
                - {rule: "$repeat(false||true&&!(,246)self>0$repeat(),246)", message: logic}
                - {rule: "self$repeat(+1,249)>249", message: sum}
                - {rule: "size($repeat([,240)self$repeat(],240))==self", message: lists}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}, a: 1}, quiet: true}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a", body: {a: 0}}
