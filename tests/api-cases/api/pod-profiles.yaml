# A pod's security profiles, and static and Windows pods.

- name: profile-annotations-must-match-the-fields
  why: Where an annotation and a field both name a profile, they must name the same one, also in a template.
  steps:
    - post: &pods /api/v1/namespaces/$ns/pods?dryRun=All
      body: &pod
        metadata:
          name: a
          annotations:
            seccomp.security.alpha.kubernetes.io/pod: unconfined
            container.seccomp.security.alpha.kubernetes.io/c: localhost/a
            container.apparmor.security.beta.kubernetes.io/c: localhost/a
        spec:
          securityContext: {seccompProfile: {type: RuntimeDefault}}
          containers: [{name: c, image: x, securityContext: {seccompProfile: &other {type: Localhost, localhostProfile: b}, appArmorProfile: *other}}]
    - {post: &templates "/api/v1/namespaces/$ns/podtemplates?dryRun=All", body: {metadata: {name: a}, template: *pod}}

- name: profile-annotations-are-warned-of
  why: An annotation without its field is warned of, and a pod's AppArmor annotation becomes the field. A port's name is cited where it came first.
  steps:
    - post: *pods
      pick: [spec.initContainers.0.securityContext]
      body: &annotated
        metadata:
          name: a
          annotations: {container.apparmor.security.beta.kubernetes.io/i: runtime/default, container.seccomp.security.alpha.kubernetes.io/i: unconfined}
        spec:
          initContainers: [{name: i, image: x, ports: [{name: p, containerPort: 1}]}]
          containers: [{name: a, image: x, ports: [{name: p, containerPort: 2}]}, {name: b, image: x, ports: [{name: p, containerPort: 3}]}]
    - {post: *templates, body: {metadata: {name: a}, template: *annotated}, pick: [template.spec.initContainers.0.securityContext]}

- name: windows-user-names-are-validated
  why: A user name has at most one domain, and each part has its own forbidden characters.
  steps:
    - post: *pods
      body:
        metadata: {name: a}
        spec:
          containers:
            - {name: a, image: x, securityContext: {windowsOptions: {runAsUserName: 'a\b\c'}}}
            - {name: b, image: x, securityContext: {windowsOptions: {runAsUserName: '.a\b@c'}}}
            - {name: c, image: x, securityContext: {windowsOptions: {runAsUserName: 'corp.example.com\. '}}}

- name: static-and-windows-pods-have-limits
  why: A static pod takes no resource claims, and neither it nor a Windows pod can be resized.
  steps:
    - post: *pods
      body:
        metadata: &static {name: a, annotations: {kubernetes.io/config.mirror: a}}
        spec: {nodeName: a, containers: &containers [{name: c, image: x}], resourceClaims: [{name: a, resourceClaimName: b}]}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: *static, spec: {nodeName: a, containers: *containers}}, quiet: true}
    - {patch: /api/v1/namespaces/$ns/pods/a/resize, body: {}}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: b}, spec: {os: {name: windows}, containers: *containers}}, quiet: true}
    - {patch: /api/v1/namespaces/$ns/pods/b/resize, body: {}}
