# Validation, rules, scale and tables of custom resources.

- name: alternatives-are-validated
  why: oneOf, anyOf, allOf and not each report themselves, beside the faults of the closest alternative.
  steps:
    - crd:
        schema:
          type: object
          properties:
            one: {type: object, properties: &ab {a: {type: string}, b: {type: string}}, oneOf: [{required: [a]}, {required: [b]}]}
            any: {type: object, properties: *ab, anyOf: [{required: [a]}, {required: [b], properties: {b: {minLength: 2}}}]}
            all: {type: integer, allOf: [{minimum: 1}, {multipleOf: 2}]}
            not: {type: string, not: {enum: [a]}}
            either: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: "^[0-9]+m?$"}
    - {post: &try "/apis/$group/v1/namespaces/$ns/widgets?dryRun=All", body: &widget {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}, set: {one: {}}}
    - {post: *try, body: *widget, set: {one: {a: a, b: b}}}
    - {post: *try, body: *widget, set: {any: {}}}
    - {post: *try, body: *widget, set: {any: {b: b}}}
    - {post: *try, body: *widget, set: {all: 3}}
    - {post: *try, body: *widget, set: {all: -1}}
    - {post: *try, body: *widget, set: {not: a}}
    - {post: *try, body: *widget, set: {either: 0.5}}
    - {post: *try, body: *widget, set: {either: lots}}
    - {post: *try, body: *widget, set: {one: {a: a}, any: {a: a}, all: 2, not: b, either: 5m}, quiet: true}

- name: numbers-maps-and-wrong-types-are-validated
  why: Exclusive bounds, multiples and property counts are enforced, and an integer's format is not.
  steps:
    - crd:
        schema:
          type: object
          properties:
            ratio: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1.5, exclusiveMaximum: true, multipleOf: 0.1}
            small: {type: integer, format: int32}
            large: {type: integer, maximum: 10000000}
            level: {type: integer, enum: [1, 2]}
            map: {type: object, minProperties: 1, maxProperties: 2, additionalProperties: {type: string}}
            closed: {type: object, additionalProperties: false}
            text: {type: string, minLength: 2, maxLength: 3, pattern: ^é}
            at: {type: string, format: date-time}
            list: {type: array, maxItems: 1, items: {type: integer}}
            maybe: {type: string, nullable: true, enum: [a]}
    - {post: *try, body: *widget, set: {ratio: 0}}
    - {post: *try, body: *widget, set: {ratio: 1.5}}
    - {post: *try, body: *widget, set: {ratio: 0.25}}
    - {post: *try, body: *widget, set: {ratio: 1}, quiet: true}
    - {post: *try, body: *widget, set: {ratio: 0.3, small: 3000000000, text: ééé}, quiet: true}
    - {post: *try, body: *widget, set: {large: 10000001}}
    - {post: *try, body: *widget, set: {level: 3}}
    - {post: *try, body: *widget, set: {level: "1"}}
    - {post: *try, body: *widget, set: {map: {}}}
    - {post: *try, body: *widget, set: {map: {a: a, b: b, c: 1}}}
    - {post: *try, body: *widget, set: {map: {a: a, b: null}}, pick: [map]}
    - {post: *try, body: *widget, set: {map: [a]}}
    - {post: *try, body: *widget, set: {closed: {a: 1}}}
    - {post: *try, body: *widget, set: {text: a}}
    - {post: *try, body: *widget, set: {text: {a: 1}}}
    - {post: *try, body: *widget, set: {at: 1}}
    - {post: *try, body: *widget, set: {list: [a, 1]}}
    - {post: *try, body: *widget, set: {maybe: null}, pick: [maybe]}

- name: string-formats-are-validated
  why: Each known format accepts and refuses what Kubernetes' checkers do.
  steps:
    - crd:
        schema:
          type: object
          properties:
            byte: {type: array, items: {type: string, format: byte}}
            cidr: {type: array, items: {type: string, format: cidr}}
            date: {type: array, items: {type: string, format: date}}
            time: {type: array, items: {type: string, format: date-time}}
            duration: {type: array, items: {type: string, format: duration}}
            email: {type: array, items: {type: string, format: email}}
            host: {type: array, items: {type: string, format: hostname}}
            ipv4: {type: array, items: {type: string, format: ipv4}}
            ipv6: {type: array, items: {type: string, format: ipv6}}
            mac: {type: array, items: {type: string, format: mac}}
            uri: {type: array, items: {type: string, format: uri}}
            uuid: {type: array, items: {type: string, format: uuid4}}
            isbn: {type: array, items: {type: string, format: isbn}}
            card: {type: array, items: {type: string, format: creditcard}}
            color: {type: array, items: {type: string, format: rgbcolor}}
            name: {type: array, items: {type: string, format: k8s-short-name}}
    - {post: *try, body: *widget, set: {byte: [YQ==, YQ, "", "!"]}}
    - {post: *try, body: *widget, set: {cidr: [10.0.0.1/8, 10.0.0.0/33, "::/0", 10.0.0.0]}}
    - {post: *try, body: *widget, set: {date: ["2001-02-03", "2001-02-30", "2001-2-3"]}}
    - {post: *try, body: *widget, set: {time: ["2001-02-03t04:05:06z", "2001-02-03T04:05:06", "2001-02-03T24:05:06Z", "2001-02-03", ""]}}
    - {post: *try, body: *widget, set: {duration: [1h30m, 3 days, 1d, "5", soon, "0"]}}
    - {post: *try, body: *widget, set: {email: [a@b.c, a@b, A <a@b.c>, a, a@, a b@c]}}
    - {post: *try, body: *widget, set: {host: [a, my-host, a.example.com, a.b, -a.com, a_b, 10.0.0.1, ""]}}
    - {post: *try, body: *widget, set: {ipv4: [10.0.0.1, 010.0.0.1, 10.0.0.256, "::1", 10.0.0]}}
    - {post: *try, body: *widget, set: {ipv6: ["::1", 10.0.0.1, "::g"]}}
    - {post: *try, body: *widget, set: {mac: ["0a:1b:2c:3d:4e:5f", 0a1b.2c3d.4e5f, "0a:1b"]}}
    - {post: *try, body: *widget, set: {uri: ["https://a.test/b?c", /a, a/b, "mailto:a", "http://a b", "", "s3://b"]}}
    - {post: *try, body: *widget, set: {uuid: [0123456789ab4def8123456789abcdef, 0123456789ab1def8123456789abcdef, a]}}
    - {post: *try, body: *widget, set: {isbn: ["0321751043", 978-0321751041, "0321751044"]}}
    - {post: *try, body: *widget, set: {card: [4111-1111-1111-1111, "4111111111111112"]}}
    - {post: *try, body: *widget, set: {color: ["rgb(0, 128,255)", "rgb(0,0,256)"]}}
    - {post: *try, body: *widget, set: {name: [a, A_b]}, quiet: true}

- name: type-and-metadata-are-validated
  why: An object needs its own kind and a subdomain for a name, which the schema may restrict further.
  steps:
    - crd:
        schema:
          type: object
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 8}}}
            inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
    - {post: *try, body: *widget, set: {kind: Gadget}}
    - {post: *try, body: *widget, set: {metadata.name: A}}
    - {post: *try, body: *widget, set: {metadata.name: much-too-long}}
    - {post: *try, body: *widget, set: {metadata: {}}}
    - {post: *try, body: *widget, set: {metadata.labels: {k: 1}}}
    - {post: *try, body: *widget, set: {metadata.finalizers: [plain, example.com]}, pick: [metadata.finalizers]}
    - {post: *try, body: *widget, set: {inner: {apiVersion: a/b/c, kind: Thing}}}
    - {post: *try, body: *widget, set: {inner: {apiVersion: v1, kind: Thing, metadata: {name: a/b}}}}
    - {post: *try, body: *widget, set: {inner: {apiVersion: v1, kind: 1}}}
    - {post: *try, body: *widget, set: {inner: {apiVersion: v1, kind: Thing, metadata: {typo: 1, creationTimestamp: null}}}, pick: [inner]}
    - {post: &widgets /apis/$group/v1/namespaces/$ns/widgets, body: *widget, quiet: true}
    - {patch: &a /apis/$group/v1/namespaces/$ns/widgets/a, body: {kind: Gadget}}
    - {patch: *a, body: {apiVersion: $group/v2}}
    - {patch: *a, body: {metadata: {labels: {k: "a b"}}}}
    - {patch: *a, body: {metadata: {uid: other}}}

- name: ratcheting-follows-keys-but-not-indexes
  why: An old fault is excused in an unchanged item of a keyed list, and in any other list only if the whole list is unchanged.
  steps:
    - crd:
        schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                note: {type: string}
                size: {type: integer}
                plain: {type: array, items: {type: string}}
                keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: {type: object, required: [k], properties: {k: {type: string}}}}
    - {post: *widgets, body: *widget, set: {spec: {size: 9, plain: [long], keyed: [{k: long}]}}, quiet: true}
    - patch: &crd /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$group
      type: json
      quiet: true
      body:
        - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/plain/items/maxLength, value: 1}
        - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/keyed/items/properties/k/maxLength, value: 1}
        - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/size/x-kubernetes-validations, value: [{rule: self < 5}]}
        - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/required, value: [note]}
    - {post: *try, body: *widget, set: {metadata.name: b, spec: {}}, until: {code: 422}}
    - {patch: *a, body: {metadata: {labels: {k: v}}}, pick: &spec [spec]}
    - {patch: *a, body: {spec: {size: 1}}}
    - {patch: *a, body: {spec: {note: a, keyed: [{k: a}, {k: long}]}}, pick: *spec}
    - {patch: *a, body: {spec: {plain: [long, a]}}}
    - {patch: *a, body: {spec: {size: 8}}}

- name: rules-see-typed-values
  why: Rules see times, durations, doubles and escaped names, and compare sets without regard to order.
  steps:
    - crd:
        schema:
          type: object
          properties:
            at: {type: string, format: date-time, x-kubernetes-validations: [{rule: "self.getFullYear() == 2001"}]}
            wait: {type: string, format: duration, x-kubernetes-validations: [{rule: "self <= duration('1h')"}]}
            ratio: {type: number, x-kubernetes-validations: [{rule: "self / 2.0 == 0.5"}]}
            size: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: "quantity(self).isLessThan(quantity('1Gi'))"}]}
            url: {type: string, maxLength: 99, x-kubernetes-validations: [{rule: "isURL(self) && url(self).getScheme() == 'https'"}]}
            net: {type: string, maxLength: 99, x-kubernetes-validations: [{rule: "cidr('10.0.0.0/8').containsIP(self)"}]}
            label: {type: string, maxLength: 99, x-kubernetes-validations: [{rule: "!format.dns1123Label().validate(self).hasValue()"}]}
            port: {x-kubernetes-int-or-string: true, x-kubernetes-validations: [{rule: "self > 0"}]}
            count: {type: integer, x-kubernetes-validations: [{rule: "10 / self > 0", message: named}]}
            set: {type: array, maxItems: 9, x-kubernetes-list-type: set, items: {type: integer}, x-kubernetes-validations: [{rule: "self == [1, 2]"}]}
            list: {type: array, maxItems: 9, items: {type: integer}, x-kubernetes-validations: [{rule: "self[1] > 0 && self.isSorted()"}]}
            names:
              type: object
              properties: {my_field: {type: integer}, a-b: {type: integer}, namespace: {type: integer}, none: {type: integer, nullable: true}}
              x-kubernetes-validations: [{rule: "self.my_field + self.a__dash__b == self.namespace && !has(self.none)"}]
    - post: *try
      body: *widget
      quiet: true
      set: {at: "2001-01-01T00:00:00Z", wait: 5m, ratio: 1, size: 1Mi, url: "https://a.test", net: 10.1.1.1, label: a, port: 1, set: [2, 1], list: [1, 2], names: {my_field: 1, a-b: 2, namespace: 3, none: null}}
    - {post: *try, body: *widget, set: {wait: 2h}}
    - {post: *try, body: *widget, set: {size: lots}}
    - {post: *try, body: *widget, set: {url: "http://a.test"}}
    - {post: *try, body: *widget, set: {net: 11.1.1.1}}
    - {post: *try, body: *widget, set: {label: A}}
    - {post: *try, body: *widget, set: {port: http}}
    - {post: *try, body: *widget, set: {port: 0}}
    - {post: *try, body: *widget, set: {count: 0}}
    - {post: *try, body: *widget, set: {count: one}}
    - {post: *try, body: *widget, set: {list: [1]}}
    - {post: *try, body: *widget, set: {set: [1, 1]}}

- name: transition-rules-and-error-shapes
  why: Old values are matched by key, optionalOldSelf runs on create, and a failed message expression gives way to the message.
  steps:
    - crd:
        subresources: {status: {}}
        schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                map: {type: object, maxProperties: 9, additionalProperties: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}}
                keyed:
                  type: array
                  maxItems: 9
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [k]
                  items: {type: object, required: [k], properties: {k: {type: integer}, v: {type: integer}}, x-kubernetes-validations: [{rule: self.v == oldSelf.v, fieldPath: .v}]}
                first: {type: integer, x-kubernetes-validations: [{rule: "oldSelf.hasValue() || self == 0", optionalOldSelf: true}]}
                twice: {type: integer, x-kubernetes-validations: [{rule: "false", reason: FieldValueDuplicate}, {rule: "false", reason: FieldValueRequired, message: needed}]}
                said: {type: integer, x-kubernetes-validations: [{rule: "false", message: fixed, messageExpression: "1 / self == 1 ? 'is %d'.format([self]) : ''"}]}
                env: {type: object, additionalProperties: {type: string}, x-kubernetes-validations: [{rule: "false", fieldPath: "['a.b']"}]}
            status:
              type: object
              properties: {count: {type: integer, minimum: 1, x-kubernetes-validations: [{rule: self >= oldSelf}]}}
              required: [count]
    - {post: *try, body: *widget, set: {spec.first: 1}}
    - {post: *try, body: *widget, set: {spec.twice: 1}}
    - {post: *try, body: *widget, set: {spec.said: 0}}
    - {post: *try, body: *widget, set: {spec.said: 1}}
    - {post: *try, body: *widget, set: {spec.said: 2}}
    - {post: *try, body: *widget, set: {spec.env: {}}}
    - {post: *widgets, body: *widget, set: {spec: {first: 0, map: {a: 2}, keyed: [{k: 1, v: 1}, {k: 2, v: 2}]}}, quiet: true}
    - {patch: *a, body: {spec: {map: {a: 1, b: 0}}}}
    - {patch: *a, body: {spec: {first: 1, keyed: [{k: 2, v: 2}, {k: 3, v: 3}]}}, pick: *spec}
    - {patch: *a, body: {spec: {keyed: [{k: 3, v: 2}]}}}
    - {patch: &status /apis/$group/v1/namespaces/$ns/widgets/a/status, body: {status: {}}}
    - {patch: *status, body: {status: {count: 0}}}
    - {patch: *status, body: {status: {count: 2}, spec: {first: text}}, pick: [spec, status]}
    - {patch: *status, body: {status: {count: 1}}}
    - {patch: *status, body: {status: null}, pick: [status]}

- name: scale-needs-its-fields
  why: Without a replica count the scale cannot be read but can be set, and the mapped fields must have their types.
  steps:
    - crd: {subresources: {status: {}, scale: {specReplicasPath: .spec.pool.size, statusReplicasPath: .status.size, labelSelectorPath: .status.selector}}}
    - {post: *widgets, body: *widget, quiet: true}
    - {get: &scale /apis/$group/v1/namespaces/$ns/widgets/a/scale}
    - {patch: *scale, body: {metadata: {labels: {k: v}}}}
    - {patch: *scale, type: json, body: [{op: replace, path: /spec/replicas, value: 2}]}
    - {patch: *scale, type: strategic, body: {spec: {replicas: 3}}}
    - {put: *scale, body: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: a}, spec: {replicas: 4}}}
    - {patch: *a, body: {spec: {pool: {size: many}}}}
    - {patch: *a, body: {spec: {pool: 1}}}
    - {patch: *status, body: {status: {size: -1, selector: {app: a}}}}
    - {delete: *scale}
    - {get: /apis/$group/v1, pick: [resources.*.name, resources.*.kind, resources.*.verbs]}

- name: printer-columns-fill-the-table
  why: Each cell is the first value that its path finds, if that has the column's type.
  steps:
    - crd:
        additionalPrinterColumns:
          - {name: Size, type: integer, jsonPath: .spec.ratio, description: d, priority: 1}
          - {name: Ratio, type: number, jsonPath: .spec.ratio}
          - {name: Ready, type: string, jsonPath: '.spec.conditions[?(@.type=="Ready")].status'}
          - {name: Types, type: string, jsonPath: ".spec.conditions[*].type"}
          - {name: Last, type: string, jsonPath: ".spec.conditions[-1]"}
          - {name: Beyond, type: string, jsonPath: ".spec.conditions[5].type"}
          - {name: Label, type: string, jsonPath: '.metadata.labels.example\.com/k'}
          - {name: Flag, type: string, jsonPath: .spec.flag}
          - {name: Wrong, type: integer, jsonPath: .spec.flag}
          - {name: When, type: date, jsonPath: ".spec.conditions[0].type"}
          - {name: Absent, type: date, jsonPath: .spec.absent}
    - {post: *widgets, body: *widget, set: {metadata.labels: {example.com/k: v}, spec: {ratio: 2.5, flag: true, conditions: [{type: Up, status: "False"}, {type: Ready, status: "True"}]}}, quiet: true}
    - {get: *widgets, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, pick: [columnDefinitions.1, columnDefinitions.2, columnDefinitions.*.name, rows.*.cells]}

- name: versions-default-and-deprecate
  why: Reads take the stored version's defaults, and a deprecated version points to the best one that is not.
  steps:
    - post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions
      quiet: true
      body:
        metadata: {name: widgets.$group}
        spec:
          group: $group
          scope: Namespaced
          names: {kind: Widget, plural: widgets}
          versions:
            - {name: v1beta1, served: true, storage: false, deprecated: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: integer, default: 1}, b: {type: integer}}}}}
            - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: integer}, b: {type: integer, default: 2}, c: {type: integer}}}}}
    - {get: *widgets, until: {code: 200}, quiet: true}
    - {post: *widgets, body: *widget, set: {c: 3}}
    - {get: &beta /apis/$group/v1beta1/namespaces/$ns/widgets/a}
    - {patch: *beta, body: {metadata: {labels: {k: v}}}}
    - {get: *a}
    - {patch: "/apis/$group/v1beta1/namespaces/$ns/widgets/a?fieldManager=one", type: apply, body: {apiVersion: $group/v1beta1, kind: Widget, metadata: {name: a}, b: 5}}
    - {get: /apis/$group}
