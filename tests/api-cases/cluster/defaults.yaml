# What a cluster makes and fills in unasked: aggregated roles and default ServiceAccounts.

- name: a-namespace-gets-its-default-account-back
  why: Every namespace has the ServiceAccount `default`, and one that is deleted is made again.
  steps:
    - &account {get: /api/v1/namespaces/$ns/serviceaccounts/default, until: {code: 200}}
    - {delete: /api/v1/namespaces/$ns/serviceaccounts/default, quiet: true}
    - *account

- name: a-role-aggregates-the-roles-that-it-selects
  why: Rules come by selector and then by name, without doubles, replace the role's own, and follow their sources.
  managedFields: true
  steps:
    - &part
      post: &roles /apis/rbac.authorization.k8s.io/v1/clusterroles
      body: {metadata: {name: $ns-b, labels: {part-of: $ns}}, rules: [&pods {apiGroups: [""], resources: [pods], verbs: [get]}]}
      quiet: true
    - {<<: *part, set: {metadata.name: $ns-c, rules: [{apiGroups: [""], resources: [secrets], verbs: [list]}, *pods]}}
    - {<<: *part, set: {metadata: {name: $ns-a, labels: {extra: $ns}}, rules: [{nonResourceURLs: [/healthz], verbs: [get]}]}}
    - post: *roles
      body:
        metadata: {name: $ns}
        aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: $ns}}, {matchLabels: {extra: $ns}}]}
        rules: [{apiGroups: [""], resources: [nodes], verbs: [delete]}]
      quiet: true
    - {get: &whole /apis/rbac.authorization.k8s.io/v1/clusterroles/$ns, until: {rules.2.verbs: [get]}}
    - {delete: /apis/rbac.authorization.k8s.io/v1/clusterroles/$ns-c, quiet: true}
    - {get: *whole, until: {rules.2: null}, pick: [rules]}
    - {patch: /apis/rbac.authorization.k8s.io/v1/clusterroles/$ns-b, body: {metadata: {labels: null}}, quiet: true}
    - {delete: /apis/rbac.authorization.k8s.io/v1/clusterroles/$ns-a, quiet: true}
    - {get: *whole, until: {rules: null}, pick: [rules]}

- name: admin-holds-what-edit-and-view-hold
  why: The default roles aggregate in a chain, so a binding to `admin` lets its user read pods.
  steps:
    - post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings
      body: {metadata: {name: a}, roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: User, name: ann}]}
      quiet: true
    - {get: /api/v1/namespaces/$ns/pods, headers: {Impersonate-User: ann}, until: {code: 200}, quiet: true}
    - {get: /apis/rbac.authorization.k8s.io/v1/clusterroles/admin, pick: [rules.*.resources.0]}
