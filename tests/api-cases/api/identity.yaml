# Who a request comes from, and the finer rules of RBAC.

- name: unknown-token-is-unauthorized
  why: A bearer token that the server does not know is a 401 on every path.
  steps:
    - {get: &cms /api/v1/namespaces/$ns/configmaps, headers: &bad {Authorization: Bearer nothing}}
    - {get: /version, headers: *bad}
    - {get: /healthz, headers: *bad}

- name: anonymous-user-sees-only-health-and-version
  why: Without credentials, even discovery is forbidden.
  steps:
    - {get: *cms, headers: &nobody {Authorization: ""}}
    - {get: /api, headers: *nobody}
    - {get: /version, headers: *nobody, pick: [major]}
    - {get: /readyz, headers: *nobody}
    - {get: /api, headers: {Authorization: Basic YTpi}}
    - {get: /api, headers: {Authorization: "Bearer "}}
    - {get: /api, headers: {Impersonate-User: "system:anonymous"}}

- name: impersonation-headers
  why: Groups, a uid and extras go with a user, and are refused without one.
  steps:
    - &whoami {post: /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, headers: &user {Impersonate-User: $ns}}
    - {<<: *whoami, headers: {Impersonate-User: u, Impersonate-Group: g, Impersonate-Uid: "7", Impersonate-Extra-Example.com%2Fteam: blue}}
    - {<<: *whoami, headers: {Impersonate-User: "system:serviceaccount:$ns:a", Impersonate-Group: g}}
    - {<<: *whoami, headers: {Impersonate-User: "system:serviceaccount:Not_Valid:a"}}
    - {<<: *whoami, headers: {Impersonate-User: u, Impersonate-Group: "system:unauthenticated"}}
    - {<<: *whoami, headers: {Impersonate-Group: g}}
    - {<<: *whoami, headers: {Impersonate-Uid: "7"}}
    - {get: *cms, headers: {Impersonate-User: u, Impersonate-Group: "system:masters"}}

- name: forbidden-comes-before-everything-else
  why: Authorization does not know whether the resource, the namespace or the body is good.
  steps:
    - {get: /apis/$group/v1/namespaces/$ns/widgets/a, headers: *user}
    - {post: /api/v1/namespaces/$ns-missing/configmaps, raw: "{", headers: *user}
    - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=!", headers: *user}
    - {get: /api/v1/namespaces/$ns, headers: *user}
    - {put: /api/v1/namespaces/$ns/finalize, body: {}, headers: *user}
    - {get: /api/v1/namespaces, headers: *user}
    - {get: /api/v1/namespaces/$ns/pods/a/log, headers: *user}
    - {post: /api/v1/namespaces/$ns/pods/a/exec, headers: *user}
    - {get: /api/v1/namespaces/$ns/pods/a/exec, headers: *user}
    - {get: "/api/v1/namespaces/$ns/pods?watch=1&fieldSelector=metadata.name=a", headers: *user}
    - {get: "/api/v1/namespaces/$ns/pods?fieldSelector=metadata.name=a/b", headers: *user}
    - {delete: "/api/v1/namespaces/$ns/pods?fieldSelector=metadata.name=a", headers: *user}
    - {get: /api/v1/watch/namespaces/$ns/pods/a, headers: *user}
    - {get: /metrics, headers: *user}
    - {post: /api, body: {}, headers: *user}
    - {get: /, headers: *user}
    - {get: *cms, headers: {Impersonate-User: "<a&b>"}}

- name: wildcards-in-rules
  why: A star stands for any group, verb or resource with its subresources, and */status for every status; pods/* is no wildcard.
  steps:
    - post: &roles /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles
      body:
        metadata: {name: r}
        rules:
          - {apiGroups: ["*"], resources: ["*/status"], verbs: [get]}
          - {apiGroups: [apps], resources: ["*"], verbs: [patch]}
          - {apiGroups: [""], resources: ["pods/*", configmaps], verbs: ["*"]}
          - {apiGroups: [""], resources: [secrets], resourceNames: ["*"], verbs: [get]}
          - {apiGroups: [""], resources: [namespaces, nodes], verbs: [get, list]}
      quiet: true
    - &bind
      post: &bindings /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings
      body: &binding {metadata: {name: r}, roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: $ns}]}
      quiet: true
    - &granted {get: *cms, headers: *user, until: {code: 200}, quiet: true}
    - {get: /api/v1/namespaces/$ns/services/a/status, headers: *user}
    - {patch: /apis/apps/v1/namespaces/$ns/deployments/a/scale, body: {}, headers: *user}
    - {put: /api/v1/namespaces/$ns/pods/a/status, body: {}, headers: *user}
    - {get: /api/v1/namespaces/$ns/secrets/a, headers: *user}
    - {get: /api/v1/namespaces/$ns, headers: *user, pick: [kind]}
    - {get: /api/v1/namespaces, headers: *user}
    - {get: /api/v1/nodes, headers: *user}

- name: binding-to-a-missing-role
  why: The refusal names the role that is missing, and the binding works once the role exists.
  steps:
    - *bind
    - {<<: *bind, set: {metadata.name: s, roleRef.kind: ClusterRole, roleRef.name: $ns}}
    - {post: /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, body: {spec: {namespace: $ns}}, headers: *user, pick: [status.incomplete]}
    - &reader {post: *roles, body: {metadata: {name: r}, rules: [&read {apiGroups: [""], resources: [configmaps], verbs: [list]}]}, quiet: true}
    - *granted
    - {get: /api/v1/namespaces/$ns/secrets, headers: *user}
    - {post: &reviews /apis/authorization.k8s.io/v1/subjectaccessreviews, body: {spec: {user: $ns, resourceAttributes: {namespace: $ns, verb: get, resource: pods}}}}

- name: default-roles
  why: cluster-admin in a RoleBinding rules one namespace, and without the controller that aggregates them view and edit are empty.
  steps:
    - {<<: *bind, set: {roleRef.kind: ClusterRole, roleRef.name: cluster-admin}}
    - *granted
    - {get: /api/v1/namespaces/default/configmaps, headers: *user}
    - {get: /metrics, headers: *user}
    - {get: /apis/rbac.authorization.k8s.io/v1/clusterroles/cluster-admin, pick: [metadata.labels, rules]}
    - {get: /apis/rbac.authorization.k8s.io/v1/clusterroles/view, pick: [aggregationRule, rules]}

- name: rules-for-paths
  why: A ClusterRole can grant a path or a prefix of paths, with the method as the verb.
  steps:
    - {post: &cluster-roles /apis/rbac.authorization.k8s.io/v1/clusterroles, body: {metadata: {name: $ns}, rules: [{nonResourceURLs: [/one, /many/*], verbs: [get]}]}, quiet: true}
    - {post: &cluster-bindings /apis/rbac.authorization.k8s.io/v1/clusterrolebindings, body: *binding, set: {metadata.name: $ns, roleRef.kind: ClusterRole, roleRef.name: $ns}, quiet: true}
    - {get: /one, headers: *user, until: {code: 404}}
    - {get: /one/more, headers: *user}
    - {get: /many/more, headers: *user}
    - {post: /one, body: {}, headers: *user}
    - {post: *reviews, body: {spec: {user: $ns, nonResourceAttributes: {path: /many/x, verb: get}}}}

- name: put-that-creates-needs-create
  why: The update verb alone does not make a Lease.
  steps:
    - {post: *roles, body: {metadata: {name: r}, rules: [*read, {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [update]}]}, quiet: true}
    - *bind
    - *granted
    - {put: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/a, body: {metadata: {name: a}}, headers: *user}
    - {put: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/A, body: {metadata: {name: A}}, headers: *user}

- name: escalate-and-bind-lift-the-limit
  why: With escalate a user may write any role, and with bind hand out the named one.
  steps:
    - post: *roles
      body:
        metadata: {name: r}
        rules:
          - *read
          - &write-rbac {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [create, update, patch]}
          - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [escalate]}
          - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [cluster-admin], verbs: [bind]}
      quiet: true
    - *bind
    - *granted
    - {post: *roles, body: &all {metadata: {name: all}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]}, headers: *user, pick: [kind]}
    - {post: *bindings, body: *binding, set: {metadata.name: other, roleRef.name: all}, headers: *user, until: {code: 403}}
    - {post: *bindings, body: *binding, set: {metadata.name: other, roleRef.name: missing}, headers: *user}
    - {post: *bindings, body: *binding, set: {metadata.name: other, roleRef.kind: ClusterRole, roleRef.name: cluster-admin}, headers: *user, pick: [kind]}

- name: escalation-by-update
  why: A patch or an apply may not widen a role, though the finalizers of a wider one may change.
  steps:
    - {post: *roles, body: *all, quiet: true}
    - {post: *roles, body: {metadata: {name: r}, rules: [*read, *write-rbac]}, quiet: true}
    - *bind
    - *granted
    - {patch: &role /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/r, type: json, body: [{op: add, path: /rules/0/verbs/-, value: delete}], headers: *user}
    - {patch: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/all, body: {metadata: {labels: {k: v}}}, headers: *user}
    - {patch: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/all, body: {metadata: {finalizers: [example.com/hold]}}, headers: *user, pick: [kind]}
    - patch: "/apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/new?fieldManager=me"
      type: apply
      body: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: new}, rules: [{apiGroups: ["", apps], resources: [pods, pods/log], resourceNames: [a, b], verbs: [watch, get]}]}
      headers: *user
    - {post: *roles, body: {metadata: {name: named}, rules: [{<<: *read, resourceNames: [a]}]}, headers: *user, pick: [kind]}
    - {post: *roles, body: {metadata: {name: invalid}, rules: [{verbs: [get]}]}, headers: *user}
    - {post: *bindings, body: *binding, set: {metadata.name: other, roleRef.kind: Other}, headers: *user}

- name: access-reviews-say-why
  why: An allowed review names the binding, role and subject.
  steps:
    - *reader
    - {<<: *bind, set: {subjects: [{kind: User, name: $ns}, {kind: Group, name: $ns-team}, {kind: ServiceAccount, name: a}]}}
    - *granted
    - {post: *reviews, body: {spec: {user: $ns, resourceAttributes: &listing {namespace: $ns, verb: list, resource: configmaps}}}}
    - {post: *reviews, body: {spec: {groups: [$ns-team], resourceAttributes: *listing}}}
    - {post: *reviews, body: {spec: {user: "system:serviceaccount:$ns:a", resourceAttributes: *listing}}}
    - {post: *reviews, body: {spec: {groups: ["system:masters"], resourceAttributes: *listing}}}
    - {post: *reviews, body: {spec: {user: u, nonResourceAttributes: {path: /api, verb: get}}, status: {allowed: true}}}
    - {post: &local /apis/authorization.k8s.io/v1/namespaces/$ns/localsubjectaccessreviews, body: {spec: {user: $ns, resourceAttributes: *listing}}}
    - {post: &self /apis/authorization.k8s.io/v1/selfsubjectaccessreviews, body: {spec: {resourceAttributes: *listing}}}
    - {post: *self, body: {spec: {resourceAttributes: {verb: "*", resource: "*"}}}, headers: *user}
    - {post: *reviews, body: {spec: {user: $ns, resourceAttributes: *listing}}, headers: *user}

- name: access-reviews-are-validated
  why: A review asks about a resource or a path, for somebody, and has no name.
  steps:
    - {post: *reviews, body: {}}
    - {post: *reviews, body: {spec: {user: u, resourceAttributes: {}, nonResourceAttributes: {}}}}
    - {post: *self, body: {spec: {}}}
    - {post: *local, body: {spec: {user: u, resourceAttributes: {namespace: default}}}}
    - {post: *local, body: {spec: {user: u, nonResourceAttributes: {path: /}}}}
    - {post: *reviews, body: {spec: {user: u, resourceAttributes: {labelSelector: {}, fieldSelector: {}}}}}
    - {post: *reviews, body: {spec: {user: u, resourceAttributes: {labelSelector: {rawSelector: a=b, requirements: [{key: a, operator: In}]}}}}}
    - {post: /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, body: {spec: {}}}

- name: rules-review-lists-what-a-user-holds
  why: A rules review has the namespace's rules among those that everyone holds.
  steps:
    - *reader
    - *bind
    - *granted
    - {post: /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, body: {spec: {namespace: $ns}}, headers: *user, pick: [kind, metadata, spec, status.incomplete, status.resourceRules.2]}

- name: service-account-tokens
  why: A requested token authenticates as its account until the account is deleted.
  steps:
    - {post: /api/v1/namespaces/$ns/serviceaccounts, body: {metadata: {name: a}}, quiet: true}
    - {post: &token /api/v1/namespaces/$ns/serviceaccounts/a/token, body: {}, save: t, pick: [kind, apiVersion, metadata, spec.expirationSeconds, spec.boundObjectRef, status.expirationTimestamp]}
    - {<<: *whoami, headers: &bearer {Authorization: "Bearer ${t.status.token}"}, pick: [status]}
    - {get: *cms, headers: *bearer}
    - {get: *cms, headers: {<<: *bearer, Impersonate-User: admin}}
    - {get: *cms, headers: {<<: *bearer, Impersonate-User: "system:serviceaccount:$ns:b"}}
    - {post: &token-reviews /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${t.status.token}"}}, pick: [status.authenticated, status.user]}
    - {post: *token, body: {spec: {audiences: [vault]}}, save: v, pick: [spec]}
    - {get: *cms, headers: {Authorization: "Bearer ${v.status.token}"}}
    - {post: *token-reviews, body: {spec: {token: "${v.status.token}", audiences: [other, vault]}}, pick: [status]}
    - {post: *token-reviews, body: {spec: {token: "${v.status.token}", audiences: [other]}}, pick: [status]}

- name: token-requests-and-reviews-are-validated
  why: A token needs an account, a lifetime of ten minutes, and an object that it can be bound to.
  steps:
    - {post: *token, body: {}}
    - {post: /api/v1/namespaces/$ns/serviceaccounts, body: {metadata: {name: a}}, quiet: true}
    - {post: *token, body: {spec: {expirationSeconds: 599}}}
    - {post: *token, body: {metadata: {name: b}}}
    - {post: *token, body: {spec: {boundObjectRef: {apiVersion: v1, kind: ConfigMap, name: a}}}}
    - {post: *token, body: {spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: a}}}}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {serviceAccountName: other, containers: [{name: c, image: "app:1"}]}}, quiet: true}
    - {post: *token, body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: a}}}}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: b}, spec: {serviceAccountName: a, containers: [{name: c, image: "app:1"}]}}, quiet: true}
    - {post: *token, body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: b}}}, save: t, pick: [spec.boundObjectRef]}
    - {<<: *whoami, headers: *bearer, pick: [status]}
    - {post: *token-reviews, body: {spec: {}}}
    - {post: *token-reviews, body: {spec: {token: nothing}}}
