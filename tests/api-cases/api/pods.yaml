# Pods in depth. A step that breaks many rules at once has a cause recorded for each.

- name: image-decides-the-pull-policy
  why: Only a well-formed reference that is untagged or tagged latest is always pulled.
  steps:
    - post: &pods /api/v1/namespaces/$ns/pods
      pick: [spec.containers.*.imagePullPolicy]
      body:
        metadata: {name: a}
        spec:
          containers:
            - {name: a, image: "host:5000/app"}
            - {name: b, image: "app@sha256:$repeat(a,64)"}
            - {name: c, image: "app:latest@sha256:$repeat(a,64)"}
            - {name: d, image: Upper}
            - {name: e, image: "$repeat(a,300)"}
            - {name: f, image: "app:1", imagePullPolicy: Never}

- name: spec-gets-dependent-defaults
  why: Host ports follow the host network, the old serviceAccount field follows the new one, and label keys join their selector.
  steps:
    - post: *pods
      pick: [spec, status]
      body:
        metadata: {name: a, labels: {rev: one}}
        spec:
          hostNetwork: true
          serviceAccount: runner
          terminationGracePeriodSeconds: -5
          schedulingGates: [{name: example.com/quota}]
          tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]
          affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, matchLabelKeys: [rev], labelSelector: {}}]}}
          containers:
            - name: c
              image: "app:1"
              ports: [{containerPort: 80}]
              readinessProbe: {grpc: {port: 80}}
              lifecycle: {preStop: {httpGet: {port: 80}}}
              env: [{name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]

- name: fields-behind-closed-gates-are-dropped
  why: Alpha fields vanish without a word, and an image volume takes its mounts along.
  steps:
    - post: *pods
      pick: [spec.containers, spec.initContainers.*.restartPolicy, spec.volumes, spec.hostnameOverride]
      body:
        metadata: {name: a}
        spec:
          hostnameOverride: other
          volumes: [{name: model, image: {reference: "model:1"}}]
          initContainers: [{name: i, image: app, restartPolicy: Never}, {name: sidecar, image: app, restartPolicy: Always}]
          containers: [{name: c, image: app, restartPolicy: Always, volumeMounts: [{name: model, mountPath: /m}]}]

- name: quantities-are-canonical
  why: Amounts are rewritten in their shortest exact form, rounded up to thousandths, and a bad one is a 400.
  steps:
    - post: &try /api/v1/namespaces/$ns/pods?dryRun=All
      pick: [spec.containers.*.resources.requests, status.qosClass]
      body:
        metadata: {name: a}
        spec:
          containers:
            - {name: a, image: app, resources: {requests: {cpu: 0.1, memory: "1e3", ephemeral-storage: 0.5Gi}}}
            - {name: b, image: app, resources: {requests: {cpu: 100u, memory: "1e6", ephemeral-storage: 1000M}}}
            - {name: c, image: app, resources: {requests: {cpu: "2000m", memory: 1500Ki, ephemeral-storage: "+1k"}}}
            - {name: d, image: app, resources: {requests: {cpu: "0", memory: 100m, ephemeral-storage: 1048576}}}
    - {post: *try, body: &pod {metadata: {name: a, labels: {app: a}}, spec: {containers: [&c {name: c, image: "app:1"}]}}, set: {spec.containers.0.resources: {limits: {memory: 1GB}}}}
    - {post: *try, body: *pod, set: {spec.containers.0.resources: {limits: {memory: 1K}}}}
    - {post: *try, body: *pod, set: {spec.containers.0.resources: {limits: {memory: ""}}}}

- name: resources-are-checked
  why: Names must be standard or qualified, extended resources whole and limited, and pod-level amounts cover the containers'.
  steps:
    - post: *pods
      body: *pod
      set:
        spec.containers:
          - {name: a, image: app, resources: {requests: {cpu: "-1"}}}
          - {name: b, image: app, resources: {requests: {gpu: "1"}}}
          - {name: c, image: app, resources: {requests: {example.com/gpu: 500m}}}
          - {name: d, image: app, resources: {limits: {hugepages-2Mi: 3Mi}}}
          - {name: e, image: app, resources: {claims: [{name: gpu}]}, resizePolicy: [{resourceName: disk, restartPolicy: Maybe}]}
    - {post: *pods, body: *pod, set: {spec.resources: {requests: {cpu: "1"}}, spec.containers.0.resources: {requests: {cpu: "2"}}}}
    - {post: *pods, body: *pod, set: {spec.resources: {limits: {cpu: "1", memory: 1Gi}}}, pick: [spec.resources, status.qosClass]}

- name: ports-and-variables-are-checked
  why: Each fault in a container's ports, env and envFrom is a cause.
  steps:
    - post: *pods
      body: *pod
      set:
        spec.containers.0.ports: [{containerPort: 0}, {name: a, containerPort: 70000, protocol: HTTP}, {name: a, containerPort: 1, hostPort: 1}, {name: "1", containerPort: 2, hostPort: 1}]
        spec.containers.0.envFrom: [{}, {configMapRef: {name: ""}}, {secretRef: {name: a}, configMapRef: {name: a}}]
        spec.containers.0.env:
          - {name: ""}
          - {name: A=B}
          - {name: A, value: b, valueFrom: {secretKeyRef: {name: a, key: ""}}}
          - {name: B, valueFrom: {}}
          - {name: C, valueFrom: {fieldRef: {fieldPath: spec.nothing}}}
          - {name: D, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}
          - {name: E, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1Mi}}}

- name: probes-and-hooks-are-checked
  why: A probe has one handler and sane timings, and of the init containers only a sidecar may have any.
  steps:
    - post: *pods
      body: *pod
      set:
        spec.initContainers: [{name: c, image: app, readinessProbe: {tcpSocket: {port: 1}}, lifecycle: {}}]
        spec.containers.0.livenessProbe: {exec: {}, tcpSocket: {port: 1}, successThreshold: 2, periodSeconds: -1}
        spec.containers.0.readinessProbe: {httpGet: {port: 0, scheme: FTP}, terminationGracePeriodSeconds: 5}
        spec.containers.0.lifecycle: {postStart: {}, preStop: {sleep: {seconds: 60}}}
        spec.containers.0.imagePullPolicy: Sometimes
        spec.containers.0.terminationMessagePolicy: Shout

- name: volumes-and-mounts-are-checked
  why: A volume has one source and safe paths, and a mount a unique path inside it.
  steps:
    - post: *pods
      body: *pod
      set:
        spec.volumes:
          - {name: a, emptyDir: {}}
          - {name: a, emptyDir: {}, secret: {secretName: a}}
          - {name: b, configMap: {defaultMode: 999, items: [{key: "", path: ../a}]}}
          - {name: c, persistentVolumeClaim: {claimName: ""}}
          - {name: d, hostPath: {path: /a/.., type: Folder}}
          - {name: e, nfs: {server: "", path: a}}
          - {name: f, projected: {sources: [{serviceAccountToken: {path: t, expirationSeconds: 5}}]}}
          - {name: g, downwardAPI: {items: [{path: a}]}}
          - {name: h, ephemeral: {volumeClaimTemplate: {metadata: {name: a}, spec: {}}}}
        spec.containers.0.volumeMounts: [{name: a, mountPath: /a, subPath: /b}, {name: a, mountPath: /a, mountPropagation: Bidirectional}, {name: a, mountPath: ""}]
        spec.containers.0.volumeDevices: [{name: a, devicePath: /dev/a}]

- name: scheduling-fields-are-checked
  why: Tolerations, affinity and spread constraints each have rules of their own.
  steps:
    - post: *pods
      body: *pod
      set:
        spec.tolerations: [{operator: Equal}, {key: a, operator: Exists, value: b}, {key: a, effect: NoSchedule, tolerationSeconds: 5}, {key: a, operator: Has, effect: Soft}]
        spec.topologySpreadConstraints: [{maxSkew: 0, topologyKey: "", whenUnsatisfiable: Skip, minDomains: 1}]
        spec.affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []}
            preferredDuringSchedulingIgnoredDuringExecution: [{weight: 0, preference: {matchExpressions: [{key: a, operator: In}], matchFields: [{key: a, operator: In, values: [a]}]}}]
          podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, matchLabelKeys: [app]}]}
    - {post: *pods, body: *pod, set: {spec.nodeName: a, spec.schedulingGates: [{name: a}, {name: a}]}}

- name: security-and-network-fields-are-checked
  why: Security contexts may not contradict themselves, and names and addresses must be well formed.
  steps:
    - post: *pods
      body: *pod
      set:
        spec.securityContext: {runAsUser: -1, fsGroupChangePolicy: Often, seccompProfile: {type: Localhost}, sysctls: [{name: "A B", value: "1"}]}
        spec.containers.0.securityContext: {privileged: true, allowPrivilegeEscalation: false, procMount: Unmasked}
        spec.shareProcessNamespace: true
        spec.hostPID: true
    - {post: *pods, body: *pod, set: {spec.os: {name: windows}, spec.securityContext: {runAsUser: 1}}}
    - {post: *pods, body: *pod, set: {spec.dnsPolicy: None, spec.hostname: a.b, spec.hostAliases: [{ip: host}], spec.restartPolicy: Twice, spec.activeDeadlineSeconds: 0}}
    - {post: *pods, body: *pod, set: {spec.hostNetwork: true, spec.containers.0.ports: [{containerPort: 80, hostPort: 81}], spec.containers.0.image: " app"}}

- name: doubtful-specs-are-warned-of
  why: What is valid and probably a mistake gets a Warning header.
  steps:
    - post: *pods
      pick: [metadata.name]
      body: *pod
      set:
        metadata.name: a.b
        spec.nodeSelector: {beta.kubernetes.io/os: linux}
        spec.imagePullSecrets: [{name: a}, {name: a}]
        spec.volumes: [{name: a, configMap: {name: a, items: [{key: a, path: a}, {key: b, path: a/b}]}}]
        spec.containers.0.env: [{name: A, value: one}, {name: A, value: two}]
        spec.containers.0.ports: [{containerPort: 80}, {containerPort: 80}]

- name: update-may-only-tighten
  why: Tolerations may be added, a deadline lowered and gates removed; a gated pod may also be confined further.
  steps:
    - {post: *pods, body: *pod, set: {spec.activeDeadlineSeconds: 60, spec.schedulingGates: [{name: a}], spec.nodeSelector: {disk: ssd}}, quiet: true}
    - {patch: &a /api/v1/namespaces/$ns/pods/a, type: json, body: [{op: add, path: /spec/tolerations/-, value: {key: a, operator: Exists}}], pick: &generation [metadata.generation]}
    - {patch: *a, type: json, body: [{op: remove, path: /spec/tolerations/2}]}
    - {patch: *a, body: {spec: {activeDeadlineSeconds: 61}}}
    - {patch: *a, body: {spec: {activeDeadlineSeconds: null}}}
    - {patch: *a, body: {spec: {nodeSelector: {zone: a}}}, pick: *generation}
    - {patch: *a, body: {spec: {nodeSelector: {disk: hdd}, schedulingGates: [{name: b}]}}}
    - {patch: *a, body: {spec: {schedulingGates: null}}, pick: [metadata.generation, status]}
    - {patch: *a, body: {spec: {nodeSelector: {rack: a}}}}
    - {patch: *a, body: {spec: {terminationGracePeriodSeconds: 5, serviceAccountName: other}}}
    - {put: *a, body: *pod}

- name: replacing-with-the-manifest-keeps-what-admission-added
  why: Admission runs again, so the original manifest is no change.
  steps:
    - {post: *pods, body: *pod, pick: &version [metadata.resourceVersion]}
    - {put: *a, body: *pod, pick: *version}

- name: status-is-checked
  why: Addresses come in step and one to a family, the class is fixed, and a container that may not restart stays terminated.
  steps:
    - {post: *pods, body: *pod, set: {spec.restartPolicy: Never}, quiet: true}
    - {patch: &status /api/v1/namespaces/$ns/pods/a/status, body: {status: {podIPs: [{ip: 10.1.0.1}], hostIP: 10.0.0.1, phase: Odd}}, pick: [status]}
    - {patch: *status, body: {status: {podIP: 10.1.0.2}}, pick: [status.podIPs]}
    - {patch: *status, body: {status: {podIP: bad, qosClass: Guaranteed, hostIPs: [{ip: 10.0.0.2}], resourceClaimStatuses: [{name: a}]}}}
    - {patch: *status, body: {status: {containerStatuses: [{name: c, state: {terminated: {exitCode: 0}}}]}}, pick: [status.containerStatuses]}
    - {patch: *status, body: {status: {containerStatuses: [{name: c, state: {running: {}}}]}}}
    - {patch: *status, body: {metadata: {labels: {by: status}}, status: null}, pick: [metadata.labels, status]}

- name: ephemeral-containers-are-only-added
  why: They come through their subresource, without ports or probes, and never change.
  steps:
    - {post: *pods, body: *pod, set: {spec.ephemeralContainers: [&debug {name: debug, image: "shell:1"}]}}
    - &make {post: *pods, body: *pod, quiet: true}
    - {patch: &ephemeral /api/v1/namespaces/$ns/pods/a/ephemeralcontainers, body: {spec: {ephemeralContainers: [{name: c, image: a, ports: [{containerPort: 1}], targetContainerName: x}]}}}
    - {patch: *ephemeral, body: {metadata: {labels: {a: b}}, spec: {ephemeralContainers: [*debug]}}, pick: [metadata.generation, metadata.labels, spec.ephemeralContainers]}
    - {patch: *ephemeral, body: {spec: {ephemeralContainers: null}}}

- name: resize-changes-cpu-and-memory
  why: The resize subresource may change amounts, but neither the class nor anything else.
  steps:
    - {post: *pods, body: *pod, set: {spec.containers.0.resources: {requests: {cpu: 100m}}}, quiet: true}
    - {patch: &resize /api/v1/namespaces/$ns/pods/a/resize, type: strategic, body: {spec: {containers: [{name: c, image: other, resources: {requests: {cpu: 200m}}}]}}, pick: [metadata.generation, spec.containers, status]}
    - {patch: *resize, type: strategic, body: {spec: {containers: [{name: c, resources: {limits: {cpu: 200m, memory: 1Gi}}}]}}}
    - {patch: *resize, type: strategic, body: {spec: {containers: [{name: c, resources: {requests: {ephemeral-storage: 1Gi}}}]}}}

- name: binding-is-checked
  why: A binding needs a node and a pod that is there, ungated and the one meant; its annotations and the older endpoint work.
  steps:
    - &bind {post: /api/v1/namespaces/$ns/pods/a/binding, body: {metadata: {name: a, annotations: {by: test}}, target: {name: n1}}}
    - *make
    - {<<: *bind, set: {target: {kind: Pod}}}
    - {<<: *bind, set: {metadata.name: b}}
    - {<<: *bind, set: {metadata.uid: 00000000-0000-0000-0000-000000000000}}
    - {<<: *bind, post: "/api/v1/namespaces/$ns/pods/a/binding?dryRun=All"}
    - {get: *a, pick: [spec.nodeName]}
    - {<<: *bind, post: /api/v1/namespaces/$ns/bindings}
    - {get: *a, pick: [metadata.annotations, metadata.generation, spec.nodeName]}
    - {post: *pods, body: *pod, set: {metadata.name: b, spec.schedulingGates: [{name: a}]}, quiet: true}
    - {<<: *bind, post: /api/v1/namespaces/$ns/pods/b/binding, set: {metadata.name: b}}

- name: eviction-takes-delete-options
  why: Preconditions, dry runs and grace periods apply to an eviction as to a deletion.
  steps:
    - &bound {post: *pods, body: *pod, set: {spec.nodeName: n1}, quiet: true}
    - &running {patch: *status, body: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}, quiet: true}
    - {post: &eviction /api/v1/namespaces/$ns/pods/a/eviction, body: &evict {apiVersion: policy/v1, kind: Eviction, metadata: {name: a}}, set: {metadata.name: b}}
    - {post: *eviction, body: *evict, set: {deleteOptions: {dryRun: [All]}}}
    - {post: "/api/v1/namespaces/$ns/pods/a/eviction?dryRun=All", body: *evict}
    - &look {get: *a, pick: [metadata.deletionGracePeriodSeconds, status.conditions.*.type]}
    - {post: *eviction, body: *evict, set: {deleteOptions: {preconditions: {uid: 00000000-0000-0000-0000-000000000000}}}}
    - *look
    - {post: *eviction, body: *evict, set: {apiVersion: policy/v1beta1, deleteOptions: {gracePeriodSeconds: 7}}}
    - *look
    - {post: *eviction, body: *evict, set: {deleteOptions: {gracePeriodSeconds: 0}}}
    - *look

- name: eviction-consults-one-budget-for-running-pods
  why: Two budgets are an error, and a pod that is pending or unready may leave without spending one.
  steps:
    - *bound
    - *running
    - &budget {post: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets, body: {metadata: {name: a}, spec: {minAvailable: 1, selector: {}}}, quiet: true}
    - {<<: *budget, set: {metadata.name: b}}
    - &ask {post: *eviction, body: *evict, set: {deleteOptions: {dryRun: [All]}}}
    - {delete: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/b, quiet: true}
    - {patch: &budgetstatus /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/a/status, body: {status: {observedGeneration: 1, currentHealthy: 0, desiredHealthy: 1}}, quiet: true}
    - {patch: *status, body: {status: {conditions: [{type: Ready, status: "False"}]}}, quiet: true}
    - *ask
    - {patch: *budgetstatus, body: {status: {currentHealthy: 1}}, quiet: true}
    - *ask
    - {patch: *budgetstatus, body: {status: {currentHealthy: 0}}, quiet: true}
    - {patch: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/a, body: {spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}, quiet: true}
    - *ask
    - {patch: *status, body: {status: {phase: Pending}}, quiet: true}
    - {post: *eviction, body: *evict}
    - *look

- name: grace-period-only-shrinks
  why: A second deletion may bring the end nearer and never puts it off.
  steps:
    - *bound
    - {delete: "/api/v1/namespaces/$ns/pods/a?gracePeriodSeconds=100", pick: &grace [metadata.deletionGracePeriodSeconds, metadata.generation]}
    - {delete: *a, body: {gracePeriodSeconds: 200}, pick: *grace}
    - {delete: *a, pick: *grace}
    - {delete: *a, body: {gracePeriodSeconds: 50}, pick: *grace}
    - {<<: *bind, set: {target.name: n2}}

- name: classes-are-resolved-on-admission
  why: A priority class gives the priority, a runtime class the overhead and placement, and both must exist.
  steps:
    - {post: *try, body: *pod, set: {spec.priorityClassName: $ns}}
    - {post: *try, body: *pod, set: {spec.runtimeClassName: $ns}}
    - {post: *try, body: *pod, set: {spec.priority: 5}}
    - {post: /apis/scheduling.k8s.io/v1/priorityclasses, body: {metadata: {name: $ns}, value: 5, preemptionPolicy: Never}}
    - {post: /apis/node.k8s.io/v1/runtimeclasses, body: {metadata: {name: $ns}, handler: vm, overhead: {podFixed: {cpu: 250m}}, scheduling: {nodeSelector: {vm: "true"}}}}
    - {post: *try, body: *pod, set: {spec.priorityClassName: $ns, spec.runtimeClassName: $ns}, until: {code: 201}, pick: [spec.priority, spec.preemptionPolicy, spec.overhead, spec.nodeSelector]}
    - {post: *try, body: *pod, set: {spec.priorityClassName: system-node-critical}, pick: [spec.priority]}
    - {patch: /apis/scheduling.k8s.io/v1/priorityclasses/$ns, body: {value: 6}}

- name: limit-range-fills-and-bounds-resources
  why: Containers get the namespace's default amounts, and may not leave its range.
  steps:
    - {post: /api/v1/namespaces/$ns/limitranges, body: {metadata: {name: a}, spec: {limits: [{type: Container, max: {cpu: "2"}, min: {cpu: 100m}, default: {cpu: "1"}}]}}}
    - {post: *try, body: *pod, until: {spec.containers.0.resources.limits.cpu: "1"}, pick: [metadata.annotations, spec.containers.0.resources]}
    - {post: *try, body: *pod, set: {spec.containers.0.resources: {limits: {cpu: "3"}}}}

- name: quota-is-charged
  why: A quota with a status admits pods until it is used up, and they must state what it limits.
  steps:
    - {post: /api/v1/namespaces/$ns/resourcequotas, body: {metadata: {name: a}, spec: {hard: &hard {pods: "1", requests.cpu: "1"}}}}
    - {patch: /api/v1/namespaces/$ns/resourcequotas/a/status, body: {status: {hard: *hard, used: {pods: "0", requests.cpu: "0"}}}, quiet: true}
    - {post: *try, body: *pod, until: {code: 403}}
    - {post: *pods, body: *pod, set: {spec.containers.0.resources: {requests: {cpu: 600m}}}, quiet: true}
    - {get: /api/v1/namespaces/$ns/resourcequotas/a, pick: [status]}
    - {post: *pods, body: *pod, set: {metadata.name: b, spec.containers.0.resources: {requests: {cpu: 600m}}}}

- name: pod-security-follows-the-namespace
  why: A namespace's level refuses pods that break it, and warns of templates that would.
  steps:
    - {patch: /api/v1/namespaces/$ns, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: strict}}}}
    - {patch: /api/v1/namespaces/$ns, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/warn: restricted}}}, quiet: true}
    - post: *try
      until: {code: 403}
      body: *pod
      set: {spec.hostPID: true, spec.volumes: [{name: a, hostPath: {path: /}}], spec.containers.0.securityContext: {privileged: true, capabilities: {add: [NET_ADMIN]}}}
    - {post: *pods, body: *pod, pick: [metadata.name]}
    - {post: /api/v1/namespaces/$ns/podtemplates, body: {metadata: {name: a}, template: *pod}, pick: [metadata.generation]}

- name: pods-are-selected-by-field
  why: The listed fields of spec and status can be selected on, and no others.
  steps:
    - *bound
    - *running
    - {post: *pods, body: *pod, set: {metadata.name: b, spec.restartPolicy: Never, spec.hostNetwork: true}, quiet: true}
    - {get: "/api/v1/namespaces/$ns/pods?fieldSelector=spec.nodeName=", pick: &names [items.*.metadata.name]}
    - {get: "/api/v1/namespaces/$ns/pods?fieldSelector=status.phase!=Pending,spec.hostNetwork=false", pick: *names}
    - {get: "/api/v1/namespaces/$ns/pods?fieldSelector=spec.restartPolicy==Never,spec.schedulerName=default-scheduler", pick: *names}
    - {get: "/api/v1/namespaces/$ns/pods?fieldSelector=spec.priority=0"}

- name: eviction-owns-what-it-writes-to-the-budget
  why: The API server becomes the manager of the status fields that an eviction changes.
  managedFields: true
  steps:
    - {quiet: true, post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {containers: [{name: c, image: 'app:1'}]}}, set: {metadata.labels.app: a, spec.nodeName: n1}}
    - {quiet: true, patch: /api/v1/namespaces/$ns/pods/a/status, body: {status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}}, type: merge}
    - {quiet: true, post: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets, body: {metadata: {name: a}, spec: {minAvailable: 1, selector: {matchLabels: {app: a}}}}}
    - {quiet: true, patch: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/a/status, body: {status: {observedGeneration: 1, disruptionsAllowed: 1}}, type: merge}
    - {post: /api/v1/namespaces/$ns/pods/a/eviction, body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: a}}}
    - {get: /api/v1/namespaces/$ns/pods/a}
    - {get: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/a}

- name: log-of-an-unscheduled-pod-is-empty
  why: A pod without a node has no log, and a request must still name one of its containers if it has several.
  steps:
    - {quiet: true, post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {containers: [{name: c, image: 'app:1'}]}}}
    - {get: /api/v1/namespaces/$ns/pods/a/log}
    - {get: '/api/v1/namespaces/$ns/pods/a/log?container=c'}
    - {get: '/api/v1/namespaces/$ns/pods/a/log?container=x'}
    - {quiet: true, post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {containers: [{name: c, image: 'app:1'}]}}, set: {metadata.name: b, spec.initContainers: [{name: i, image: x}]}}
    - {get: /api/v1/namespaces/$ns/pods/b/log}
    - {get: '/api/v1/namespaces/$ns/pods/b/log?container=i'}
    - {quiet: true, post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {containers: [{name: c, image: 'app:1'}]}}, set: {metadata.name: c, spec.initContainers: [{name: i, image: x}], spec.containers: [{name: c, image: x}, {name: d, image: x}]}}
    - {get: /api/v1/namespaces/$ns/pods/c/log}
