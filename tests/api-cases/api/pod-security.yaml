# Pod Security admission. A namespace's new labels take a moment, hence `until`.

- name: baseline-names-every-broken-rule
  why: A refusal lists each rule of the level in a fixed order, with the containers and values that break it.
  steps:
    - {patch: &namespace /api/v1/namespaces/$ns, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}, quiet: true}
    - post: &pods /api/v1/namespaces/$ns/pods?dryRun=All
      until: {code: 403}
      body:
        metadata: {name: a, annotations: {container.apparmor.security.beta.kubernetes.io/i: unconfined}}
        spec:
          hostPID: true
          securityContext: {seLinuxOptions: {type: spc_t, user: u}, sysctls: [{name: kernel.msgmax, value: "1"}]}
          volumes: [{name: v, hostPath: {path: /}}]
          initContainers: [{name: i, image: x, securityContext: {privileged: true, seLinuxOptions: {role: r, type: other_t}}}]
          containers:
            - name: z
              image: x
              ports: [{containerPort: 1, hostPort: 1}]
              readinessProbe: {httpGet: {host: b.invalid, port: 1}}
              securityContext: {capabilities: {add: [NET_ADMIN]}, seccompProfile: {type: Unconfined}}
            - {name: c, image: x, lifecycle: {preStop: {httpGet: {host: a.invalid, port: 1}}}}

- name: baseline-allows-more-in-later-versions
  why: Sysctls and SELinux types become safe in a certain version, and the seccomp field replaces the annotation in 1.19.
  steps:
    - patch: *namespace
      body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.18}}}
      quiet: true
    - &try
      post: *pods
      until: {code: 403}
      body:
        metadata: {name: a, annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}
        spec:
          securityContext:
            seLinuxOptions: {type: container_engine_t}
            sysctls: [{name: net.ipv4.ip_local_reserved_ports, value: "1"}, {name: net.ipv4.tcp_fin_timeout, value: "1"}, {name: net.ipv4.tcp_rmem, value: "1"}]
          containers: [{name: c, image: x, livenessProbe: {tcpSocket: {host: a.invalid, port: 1}}}]
    - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/enforce-version: v1.32}}}, quiet: true}
    - {<<: *try, until: {code: 201}, pick: [metadata.name]}
    - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/enforce-version: v1.27}}}, quiet: true}
    - *try

- name: restricted-asks-less-in-earlier-versions
  why: Each rule of the restricted level starts in a version, and Windows pods are excused from some since 1.25.
  steps:
    - patch: *namespace
      body: {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.24}}}
      quiet: true
    - &windows
      post: *pods
      until: {code: 403}
      body: {metadata: {name: a}, spec: {os: {name: windows}, securityContext: {runAsNonRoot: true}, containers: [{name: c, image: x}]}}
    - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/enforce-version: v1.25}}}, quiet: true}
    - {<<: *windows, until: {code: 201}, quiet: true}
    - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/enforce-version: v1.21}}}, quiet: true}
    - *windows
    - post: *pods
      body: {metadata: {name: a}, spec: {containers: [{name: c, image: x, securityContext: {runAsUser: 0, capabilities: {add: [NET_ADMIN]}}}]}}

- name: warn-mode-follows-enforce-and-covers-templates
  why: Without a level of its own the warn mode takes the enforced one, under its own version. Workloads are only warned of, and audit shows nothing.
  steps:
    - patch: *namespace
      body:
        metadata:
          labels:
            pod-security.kubernetes.io/enforce: restricted
            pod-security.kubernetes.io/enforce-version: v1.0
            pod-security.kubernetes.io/warn-version: v1.22
            pod-security.kubernetes.io/audit: restricted
      quiet: true
    - {post: *pods, body: {metadata: {name: a}, spec: &plain {restartPolicy: Never, containers: [{name: c, image: x}]}}, until: {code: 403}}
    - {post: *pods, body: {metadata: {name: a}, spec: {<<: *plain, securityContext: {runAsNonRoot: true}}}, pick: [metadata.name]}
    - {post: "/apis/batch/v1/namespaces/$ns/cronjobs?dryRun=All", body: {metadata: {name: a}, spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: *plain}}}}}, pick: [metadata.name]}
    - {post: "/api/v1/namespaces/$ns/podtemplates?dryRun=All", body: {metadata: {name: a}, template: {spec: *plain}}, pick: [metadata.name]}

- name: stricter-label-warns-of-existing-pods
  why: The pods that a new level or version would refuse are named, one for each set of reasons, in the order of the lines.
  steps:
    - {post: &stored /api/v1/namespaces/$ns/pods, body: &privileged {metadata: {name: a}, spec: {containers: [{name: c, image: x, securityContext: {privileged: true}}]}}, quiet: true}
    - {post: *stored, body: *privileged, set: {metadata.name: c}, quiet: true}
    - {post: *stored, body: {metadata: {name: b}, spec: {hostIPC: true, containers: [{name: c, image: x, livenessProbe: {tcpSocket: {host: a.invalid, port: 1}}}]}}, quiet: true}
    - patch: *namespace
      body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.33}}}
      pick: [metadata.name]
    - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/enforce-version: latest}}}, pick: [metadata.name]}
    - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/warn: restricted}}}, pick: [metadata.name]}
    - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/audit-version: v1.01}}}}
