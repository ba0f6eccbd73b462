# What a CustomResourceDefinition may say. Most are sent as dry runs.

- name: names-group-and-scope-are-checked
  why: Each name has a syntax, the group needs a dot, and Kubernetes' own groups need an approval.
  steps:
    - post: &try /apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All
      body: &crd
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: widgets.$group}
        spec:
          group: $group
          scope: Namespaced
          names: {kind: Widget, plural: widgets}
          versions:
            - &v1 {name: v1, served: true, storage: true, schema: &open {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
      pick: [status, metadata.generation]
    - {post: *try, body: *crd, set: {metadata.name: widgets.nodot, spec.group: nodot}}
    - {post: *try, body: *crd, set: {spec.scope: Global}}
    - {post: *try, body: *crd, set: {spec.scope: null}}
    - {post: *try, body: *crd, set: {spec.names: {plural: widgets}}}
    - {post: *try, body: *crd, set: {spec.names: {plural: widgets, kind: A_b, singular: Widget, shortNames: [W], categories: [a.b]}}}
    - {post: *try, body: *crd, set: {spec.names.listKind: Widget}}
    - {post: *try, body: *crd, set: {metadata.name: widgets.$ns.k8s.io, spec.group: $ns.k8s.io}}
    - {post: *try, body: *crd, set: {metadata: {name: widgets.$ns.k8s.io, annotations: {api-approved.kubernetes.io: maybe}}, spec.group: $ns.k8s.io}}
    - {post: *try, body: *crd, set: {spec.preserveUnknownFields: true}}
    - {post: *try, body: *crd, set: {spec: {}}}

- name: versions-and-conversion-are-checked
  why: Versions need distinct names and one storage version, and a webhook belongs to the Webhook strategy alone.
  steps:
    - {post: *try, body: *crd, set: {spec.versions: [*v1, {<<: *v1, storage: false}]}}
    - {post: *try, body: *crd, set: {spec.versions: [*v1, {<<: *v1, name: v2}]}}
    - {post: *try, body: *crd, set: {spec.versions.0.name: V1}}
    - {post: *try, body: *crd, set: {spec.versions.0.deprecationWarning: old}}
    - {post: *try, body: *crd, set: {spec.versions: [*v1, {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: string}}}]}}
    - {post: *try, body: *crd, set: {spec.conversion: {strategy: Other}}}
    - {post: *try, body: *crd, set: {spec.conversion: {strategy: Webhook}}}
    - {post: *try, body: *crd, set: {spec.conversion: {strategy: None, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://a.test"}}}}}
    - {post: *try, body: *crd, set: {spec.conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v9], clientConfig: {url: "http://a.test"}}}}}
    - {post: *try, body: *crd, set: {spec.conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: s, namespace: d}}}}}, pick: [spec.conversion]}

- name: subresources-columns-and-selectable-fields-are-checked
  why: Their paths must be simple, and lie where the server looks for them.
  steps:
    - {post: *try, body: *crd, set: {spec.versions.0.subresources: {scale: {}}}}
    - {post: *try, body: *crd, set: {spec.versions.0.subresources: {scale: {specReplicasPath: spec.a, statusReplicasPath: .spec.a, labelSelectorPath: .a}}}}
    - {post: *try, body: *crd, set: {spec.versions.0.additionalPrinterColumns: [{}, {name: A, type: list, format: big, jsonPath: spec.a}]}}
    - post: *try
      body: *crd
      set:
        spec.versions.0.schema: {openAPIV3Schema: {type: object, properties: {a: {type: string}, b: {type: object}}}}
        spec.versions.0.selectableFields: [{jsonPath: .a}, {jsonPath: .a}, {jsonPath: .b}, {jsonPath: .c}, {jsonPath: a}, {jsonPath: ".a[0]"}, {}]

- name: schemas-must-be-structural
  why: Types are declared once, outside of alternatives, and the root's metadata is not the schema's to describe.
  steps:
    - {post: *try, body: *crd, set: {&root spec.versions.0.schema.openAPIV3Schema: {}}}
    - {post: *try, body: *crd, set: {*root : {type: object, additionalProperties: {type: string}}}}
    - {post: *try, body: *crd, set: {*root : {type: object, nullable: true}}}
    - {post: *try, body: *crd, set: {*root : {type: object, oneOf: [{properties: {a: {minLength: 1}}}]}}}
    - {post: *try, body: *crd, set: {&fields spec.versions.0.schema.openAPIV3Schema.properties: {a: {type: array}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: array, items: {}}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: text}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: string, anyOf: [{type: string, description: d, default: a, nullable: true}]}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}}}, quiet: true}
    - {post: *try, body: *crd, set: {*fields : {a: {type: object, properties: {b: {type: string}}, additionalProperties: false}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: object, x-kubernetes-embedded-resource: true}}}}
    - {post: *try, body: *crd, set: {*fields : {metadata: {type: object, properties: {labels: {type: object}}}}}}
    - {post: *try, body: *crd, set: {*fields : {metadata: {type: object, description: d}}}}
    - {post: *try, body: *crd, set: {*fields : {metadata: {type: object, properties: {name: {type: string, default: a}}}}}}
    - {post: *try, body: *crd, set: {*fields : {kind: {type: integer}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: string, pattern: "(a"}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: string, pattern: "(?=a)"}}}}

- name: some-keywords-are-not-supported
  why: References, tuples and uniqueItems are refused, and an unknown string format is warned of.
  steps:
    - {post: *try, body: *crd, set: {*fields : {a: {$ref: "#/b"}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: object, patternProperties: {b: {type: string}}}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: array, items: [{type: string}]}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: array, uniqueItems: true, items: {type: string}}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: object, x-kubernetes-preserve-unknown-fields: false}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: string, format: color}, b: {type: integer, format: uint8}, c: {type: string, format: k8s-short-name}}}, pick: [kind]}
    - {post: *try, body: *crd, set: {*fields : {a: {type: string, typo: 1}}}, pick: [spec.versions]}

- name: list-and-map-types-must-fit
  why: A keyed list needs scalar keys that every item has, and a set needs atomic items.
  steps:
    - {post: *try, body: *crd, set: {*fields : {a: {type: string, x-kubernetes-list-type: bag, x-kubernetes-map-type: loose}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: array, x-kubernetes-list-type: map, items: {type: string}}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: array, x-kubernetes-list-map-keys: [k], items: {type: string}}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: array, x-kubernetes-list-type: set, items: {type: object, nullable: true}}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: {type: object, properties: {k: {type: string}}}}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k, z], items: {type: object, required: [k], properties: {k: {type: object}}}}}}}

- name: defaults-must-be-valid
  why: A default must have its field's type and no unknown fields, and pass the field's rules.
  steps:
    - {post: *try, body: *crd, set: {*fields : {a: {type: integer, default: one}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: string, enum: [a], default: b}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: object, default: {b: 1}}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: object, default: {}, required: [b], properties: {b: {type: string, default: b}}}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: integer, default: 1, x-kubernetes-validations: [{rule: self > 1}]}}}}

- name: rules-must-compile
  why: A rule is parsed and type-checked against its schema, and must give a boolean.
  steps:
    - post: *try
      body: &ruled
        <<: *crd
        spec:
          group: $group
          scope: Namespaced
          names: {kind: Widget, plural: widgets}
          versions:
            - <<: *v1
              schema:
                openAPIV3Schema:
                  type: object
                  x-kubernetes-validations: [{rule: "true"}]
                  properties:
                    i: {type: integer}
                    d: {type: number}
                    s: {type: string}
                    short: {type: string, maxLength: 100}
                    namespace: {type: string, maxLength: 10}
                    a-b: {x-kubernetes-int-or-string: true}
                    t: {type: string, format: date-time}
                    free: {x-kubernetes-preserve-unknown-fields: true}
                    l: {type: array, items: {type: string}}
                    few: {type: array, maxItems: 1000, items: {type: string, maxLength: 100}}
                    m: {type: object, additionalProperties: {type: string}}
                    o: {type: object, properties: {s: {type: string}}}
      set: {&rule spec.versions.0.schema.openAPIV3Schema.x-kubernetes-validations.0.rule: self.i}
    - {post: *try, body: *ruled, set: {*rule : "self.missing == 1"}}
    - {post: *try, body: *ruled, set: {*rule : "has(self.free)"}}
    - {post: *try, body: *ruled, set: {*rule : "self.metadata.namespace == 'a'"}}
    - {post: *try, body: *ruled, set: {*rule : "self.i == 'a'"}}
    - {post: *try, body: *ruled, set: {*rule : "self.i == self.d"}}
    - {post: *try, body: *ruled, set: {*rule : "self.s != null"}}
    - {post: *try, body: *ruled, set: {*rule : "self.i.startsWith('a')"}}
    - {post: *try, body: *ruled, set: {*rule : "other > 1 && nothing(1)"}}
    - {post: *try, body: *ruled, set: {*rule : "self.i in [1, 'a']"}}
    - {post: *try, body: *ruled, set: {*rule : "self.i.all(x, true)"}}
    - {post: *try, body: *ruled, set: {*rule : "self.i && true"}}
    - {post: *try, body: *ruled, set: {*rule : "self.s.matches('(')"}}
    - {post: *try, body: *ruled, set: {*rule : "duration('long') > duration('1s')"}}
    - {post: *try, body: *ruled, set: {*rule : "self.i >"}}
    - {post: *try, body: *ruled, set: {*rule : "(self.i > 1"}}
    - {post: *try, body: *ruled, set: {*rule : " "}}
    - {post: *try, body: *ruled, set: {*rule : "self.i < self.d && self.o != null && self.namespace == self.kind"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "type(self.a__dash__b) == int ? self.a__dash__b > 1 : self.a__dash__b == 'a'"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.?o.s.orValue('') == '' && self.t < timestamp('2001-01-01T00:00:00Z') && self.l != []"}, quiet: true}

- name: rule-options-are-checked
  why: A rule's message, reason, field path and use of oldSelf are checked with it.
  steps:
    - {post: *try, body: *ruled, set: {&rules spec.versions.0.schema.openAPIV3Schema.x-kubernetes-validations: [{rule: "true", reason: Other, fieldPath: .missing, message: "a\nb"}]}}
    - {post: *try, body: *ruled, set: {*rules : [{rule: "true", messageExpression: self.i}]}}
    - {post: *try, body: *ruled, set: {*rules : [{rule: "true", messageExpression: self.missing}]}}
    - {post: *try, body: *ruled, set: {*rules : [{rule: "true", optionalOldSelf: true}]}}
    - {post: *try, body: *ruled, set: {*rules : [{rule: "self.i == oldSelf.i", optionalOldSelf: true}]}}
    - {post: *try, body: *crd, set: {*fields : {a: {type: array, maxItems: 1, items: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}}}}}
    - {post: *try, body: *crd, set: {*fields : {a: {x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [{rule: "true"}]}}}}

- name: rule-costs-are-estimated
  why: A rule is refused if the largest object that its schema allows would make it too costly.
  steps:
    - {post: *try, body: *ruled, set: {*rule : "self.l.all(x, x.contains('a'))"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.l.all(x, x == 'a')"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.l.all(x, x != 'a' && x != 'b' && size(x) > self.i)"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.l.filter(x, x == 'a').size() == 1"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.l.map(x, size(x)).exists(y, y > 1)"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.few.all(x, self.few.exists_one(y, x == y))"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.few.all(x, self.few.all(y, x.startsWith(y)))"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.m.all(k, k.matches('^[a-z]+$'))"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.m.all(k, self.m[k].matches('^[a-z]+$'))"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.m.a.contains('a') && self.m['b'].contains('b')"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.m.a == self.m.b"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.s.matches('$repeat(a,200)')"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.?s == oldSelf.?s"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.?short.orValue('') == oldSelf.?short.orValue('')"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.?few.orValue([]).all(x, x == 'a')"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rules : [{rule: "!oldSelf.hasValue() || oldSelf.value().short == self.short", optionalOldSelf: true}]}, quiet: true}
    - {post: *try, body: *ruled, set: {*rules : [{rule: "!oldSelf.hasValue() || oldSelf.value().few.all(x, x in self.few)", optionalOldSelf: true}]}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.short.split('.').all(x, size(x) < 5)"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.short.split('.').all(x, x.matches('a'))"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.short.split('.')[0] == oldSelf.short.split('.')[0]"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.few.join(',').contains(self.s)"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.few.all(x, self.s.replace('a', 'bb') != x)"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.few.all(x, isQuantity(self.s) && isURL(self.s))"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.few.map(x, x.lowerAscii()).all(y, y.matches('a'))"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "sets.contains(self.l, self.few)"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.few.all(x, x in self.l)"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "string(self.a__dash__b).matches('^a$')"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "self.a__dash__b.matches('^a$')"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rule : "url(self.s).getHost() == url(oldSelf.s).getHost()"}, quiet: true}
    - {post: *try, body: *ruled, set: {*rules : [{rule: "true", messageExpression: "'i is ' + string(self.i)"}]}, quiet: true}
    - {post: *try, body: *ruled, set: {*rules : [{rule: "true", messageExpression: "'s is ' + self.s + '%d'.format([self.i])"}]}, quiet: true}
    - {post: *try, body: *ruled, set: {*rules : [{rule: "true", messageExpression: "'s is ' + string(self.short)"}]}, quiet: true}
    - {post: *try, body: *crd, set: {*fields : {a: {type: array, items: {type: string, maxLength: 100, x-kubernetes-validations: [{rule: "self.contains('a')"}]}}}}, quiet: true}

- name: established-definition-keeps-its-identity
  why: Scope, kind, group and plural are fixed, other names can change, and only the spec moves the generation.
  steps:
    - crd: {}
    - {patch: &stored /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$group, body: {spec: {scope: Cluster, names: {kind: Gadget}}}}
    - {patch: *stored, body: {spec: {group: other.example.com, names: {plural: gadgets}}}}
    - {patch: *stored, body: {metadata: {labels: {k: v}}, status: {storedVersions: [v9]}}, pick: [metadata.generation, status.storedVersions]}
    - {patch: *stored, type: strategic, body: {spec: {names: {shortNames: [w], categories: [all]}}}, pick: [metadata.generation]}
    - {get: *stored, until: {status.acceptedNames.shortNames: [w]}, pick: [status]}
    - {put: *stored, body: *crd}

- name: conflicting-names-wait-for-their-holder
  why: A definition whose kind or short name is taken is not established until the holder goes.
  steps:
    - crd: {}
    - {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: *crd, set: {metadata.name: gadgets.$group, spec.names: {plural: gadgets, singular: gadget, kind: Widget, shortNames: [widget]}}, quiet: true}
    - {get: &second /apis/apiextensions.k8s.io/v1/customresourcedefinitions/gadgets.$group, until: {status.conditions.type=NamesAccepted.status: "False"}, pick: [status]}
    - {get: /apis/$group/v1/gadgets}
    - {delete: *stored, quiet: true}
    - {get: *second, until: {status.conditions.type=Established.status: "True"}, pick: [status]}

- name: definition-is-applied-and-owned
  why: A definition can be applied, and the server's own writes of its status have an owner.
  managedFields: true
  steps:
    - {patch: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$group?fieldManager=one", type: apply, body: *crd, pick: [metadata.managedFields]}
    - {get: *stored, until: {status.conditions.type=Established.status: "True"}, pick: [metadata.managedFields]}
