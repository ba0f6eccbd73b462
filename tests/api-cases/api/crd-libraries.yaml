# The CEL functions that a definition's rules may call.

- name: rules-lack-list-extensions
  why: The list extensions and cel.bind do not compile in a new definition.
  steps:
    - {crd: {kind: Ka, schema: {type: object, x-kubernetes-validations: [{rule: "[1].sort() == [1]"}]}}}
    - {crd: {kind: Kb, schema: {type: object, x-kubernetes-validations: [{rule: "[1].distinct() == [1]"}]}}}
    - {crd: {kind: Kc, schema: {type: object, x-kubernetes-validations: [{rule: "[1].reverse() == [1]"}]}}}
    - {crd: {kind: Kd, schema: {type: object, x-kubernetes-validations: [{rule: "[1].slice(0, 1) == [1]"}]}}}
    - {crd: {kind: Ke, schema: {type: object, x-kubernetes-validations: [{rule: "[[1]].flatten() == [1]"}]}}}
    - {crd: {kind: Kf, schema: {type: object, x-kubernetes-validations: [{rule: "lists.range(1) == [0]"}]}}}
    - {crd: {kind: Kg, schema: {type: object, x-kubernetes-validations: [{rule: "[1].sortBy(x, x) == [1]"}]}}}
    - {crd: {kind: Kh, schema: {type: object, x-kubernetes-validations: [{rule: "cel.bind(x, 1, x == 1)"}]}}}

- name: rules-lack-other-libraries
  why: A missing function's namespace is reported as a missing variable.
  steps:
    - {crd: {kind: Ka, schema: {type: object, x-kubernetes-validations: [{rule: "math.abs(1) == 1"}]}}}
    - {crd: {kind: Kb, schema: {type: object, x-kubernetes-validations: [{rule: "base64.encode(b'a') == ''"}]}}}
    - {crd: {kind: Kc, schema: {type: object, x-kubernetes-validations: [{rule: "'a'.reverse() == 'a'"}]}}}
    - {crd: {kind: Kd, schema: {type: object, x-kubernetes-validations: [{rule: "quantity('1').sign() == 1"}]}}}
    - {crd: {kind: Ke, schema: {type: object, x-kubernetes-validations: [{rule: "[1].includes(1)"}]}}}

- name: rules-have-optional-helpers
  why: Lists convert to optionals, and lists of optionals to plain ones.
  steps:
    - {crd: {kind: Ka, schema: {type: object, x-kubernetes-validations: [{rule: "[1].first().hasValue()"}]}}}
    - {crd: {kind: Kb, schema: {type: object, x-kubernetes-validations: [{rule: "[1].last().hasValue()"}]}}}
    - {crd: {kind: Kc, schema: {type: object, x-kubernetes-validations: [{rule: "optional.unwrap([optional.of(1)]) == [1]"}]}}}
    - {crd: {kind: Kd, schema: {type: object, x-kubernetes-validations: [{rule: "[optional.of(1)].unwrapOpt() == [1]"}]}}}

- name: rules-read-urls
  why: A URL has its parts, and a text that is none is an error of the rule.
  steps:
    - {crd: {subresources: {status: {}}, schema: {type: object, properties: {spec: {type: object, properties: {u: {type: string, maxLength: 90}}, x-kubernetes-validations: [{rule: "isURL(self.u)"}, {rule: "url(self.u).getScheme() == 'https' && url(self.u).getHostname() == 'a.io' && url(self.u).getPort() == '8' && url(self.u).getEscapedPath() == '/a%20b' && url(self.u).getQuery()['k'][0] == 'v'"}]}}}}}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}, spec: {u: "https://a.io:8/a b?k=v"}}}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: b}, spec: {u: "a.io"}}}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: c}, spec: {u: "/path"}}}

- name: rules-tell-urls
  why: A URL needs a scheme or a leading slash, and little else.
  steps:
    - {crd: {subresources: {status: {}}, schema: {type: object, properties: {spec: {type: object, properties: {v: {type: string, maxLength: 60, x-kubernetes-validations: [{rule: "isURL(self)"}]}}}}}}}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a0}, spec: {v: "/path"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a1}, spec: {v: "a.io"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a2}, spec: {v: ""}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a3}, spec: {v: "a.io:80"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a4}, spec: {v: "http://"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a5}, spec: {v: "http://a b"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a6}, spec: {v: "//a/b"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a7}, spec: {v: "https://a.io:x"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a8}, spec: {v: "s3://bucket/key"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a9}, spec: {v: "*"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a10}, spec: {v: "http://[::1]:1/"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a11}, spec: {v: "git@a.io:b"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a12}, spec: {v: "oci://a/b:1"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a13}, spec: {v: "http://a/%zz"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a14}, spec: {v: "http://a.io:99999"}}, quiet: true}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a15}, spec: {v: " http://a"}}, quiet: true}

- name: rules-take-urls-apart
  why: Hosts, ports and paths stay as they were written.
  steps:
    - {crd: {subresources: {status: {}}, schema: {type: object, properties: {spec: {type: object, properties: {v: {type: string, maxLength: 60, x-kubernetes-validations: [{rule: "false", messageExpression: "'%s|%s|%s|%s|%s'.format([url(self).getScheme(), url(self).getHost(), url(self).getHostname(), url(self).getPort(), url(self).getEscapedPath()])"}]}}}}}}}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}, spec: {v: /path}}}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}, spec: {v: "http://localhost"}}}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}, spec: {v: "https://a.io:443/a b"}}}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}, spec: {v: "HTTP://u:p@A.io/a/../b?x#z"}}}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}, spec: {v: "http://[::1]:1/"}}}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}, spec: {v: "a.io:80"}}}
