# What generated sequences are made of. A sequence picks one subject, and builds objects and patches from its parts.

known:
  - name: an empty list or map in the applied metadata of a custom resource
    patterns: [widgets, '"metadata":\{.*("\w+":(\[\]|\{\}|null|"")).*"type":"apply"', '# \.body\.metadata\.resourceVersion']
  - name: the former traffic policy of a Service that became an ExternalName
    patterns: [ExternalName, '# \.body\..*internalTrafficPolicy']
  - name: a Service that is made by a write to its status
    patterns: ['"put":"[^"]*/services/\w+/status', '# \.body\.spec\.clusterIP: real null']

common:
  - {metadata: {labels: {app: a}}}
  - {metadata: {labels: {app: b, tier: web}}}
  - {metadata: {labels: {}}}
  - {metadata: {annotations: {note: one}}}
  - {metadata: {annotations: {note: two, example.com/other: ""}}}
  - {metadata: {finalizers: [example.com/a]}}
  - {metadata: {finalizers: [example.com/b, example.com/a]}}
  - {metadata: {finalizers: []}}
  - {metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: x, uid: "1", controller: true}]}}
  - {metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: z, uid: "2", blockOwnerDeletion: true}]}}
  - {metadata: {generation: 7}}
  - {unknown: 1}

crd:
  subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
  schema:
    type: object
    properties:
      spec:
        type: object
        x-kubernetes-validations: [{rule: "!has(self.limit) || self.size <= self.limit", message: over the limit}]
        properties:
          size: {type: integer, default: 1, minimum: 0, maximum: 5}
          limit: {type: integer}
          class: {type: string, enum: [fast, safe], x-kubernetes-validations: [{rule: self == oldSelf}]}
          note: {type: string, nullable: true, maxLength: 5}
          port: {x-kubernetes-int-or-string: true}
          plain: {type: array, items: {type: string}}
          tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
          env: {type: object, additionalProperties: {type: string}}
          whole: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
          free: {type: object, x-kubernetes-preserve-unknown-fields: true}
          nested: {type: object, properties: {a: {type: string}, b: {type: string, default: b}}}
          members:
            type: array
            x-kubernetes-list-type: map
            x-kubernetes-list-map-keys: [name, zone]
            items:
              type: object
              required: [name]
              properties: {name: {type: string}, zone: {type: string, default: east}, weight: {type: number}}
      status:
        type: object
        properties:
          size: {type: integer}
          phase: {type: string, pattern: "^[A-Z]"}
          conditions:
            type: array
            x-kubernetes-list-type: map
            x-kubernetes-list-map-keys: [type]
            items: {type: object, required: [type], properties: {type: {type: string}, status: {type: string}}}

subjects:
  - &widget
    path: /apis/sequences.example.com/v1/namespaces/$ns/widgets
    base: {apiVersion: sequences.example.com/v1, kind: Widget, spec: {}}
    scale: true
    parts:
      - {spec: {size: 2}}
      - {spec: {size: 4, limit: 4}}
      - {spec: {limit: 1}}
      - {spec: {class: fast}}
      - {spec: {class: safe, note: hi}}
      - {spec: {note: null}}
      - {spec: {port: 80}}
      - {spec: {port: http, typo: 1}}
      - {spec: {plain: [a, b]}}
      - {spec: {tags: [a, b]}}
      - {spec: {tags: [c, b]}}
      - {spec: {tags: []}}
      - {spec: {env: {a: "1"}}}
      - {spec: {env: {a: "2", b: "2"}}}
      - {spec: {whole: {a: "1"}}}
      - {spec: {whole: {b: "2"}}}
      - {spec: {free: {a: {b: 1}, list: [{k: 1}]}}}
      - {spec: {free: {a: {c: 2}}}}
      - {spec: {free: {a: 1}}}
      - {spec: {nested: {}}}
      - {spec: {nested: {a: x}}}
      - {spec: {members: [{name: a}, {name: b, weight: 0.5}]}}
      - {spec: {members: [{name: c}, {name: a, zone: east, weight: 2}]}}
      - {spec: {members: [{name: a, zone: west}]}}
    statuses:
      - {}
      - {size: 1, phase: Ready}
      - {phase: low}
      - &ready {conditions: [{type: Ready, status: "True"}]}
      - &degraded {conditions: [{type: Degraded, status: "False"}, {type: Ready, status: "False"}]}
  # Custom resources are what operators write most.
  - *widget
  - *widget

  - path: /api/v1/namespaces/$ns/configmaps
    base: {apiVersion: v1, kind: ConfigMap}
    parts: [{data: {a: "1"}}, {data: {a: "2", b: "2"}}, {data: {}}, {binaryData: {c: YQ==}}, {binaryData: {a: YQ==}}, {immutable: true}, {immutable: false}]
    directives:
      - {data: {$patch: replace, z: "1"}}
      - {data: {$patch: delete}}
      - {metadata: {$deleteFromPrimitiveList/finalizers: [example.com/a]}}
      - {metadata: {$setElementOrder/finalizers: [example.com/a, example.com/b], finalizers: [example.com/b]}}
      - {metadata: {ownerReferences: [{uid: "1", $patch: delete}]}}

  - path: /api/v1/namespaces/$ns/secrets
    base: {apiVersion: v1, kind: Secret}
    parts: [{data: {a: YQ==}}, {data: {a: Yg==, b: ""}}, {stringData: {a: text}}, {stringData: {username: u}, type: kubernetes.io/basic-auth}, {type: Opaque}, {immutable: true}]

  - path: /api/v1/namespaces/$ns/pods
    base: {apiVersion: v1, kind: Pod, spec: &pod {containers: [{name: a, image: "a:1"}]}}
    parts:
      - {spec: {containers: [{name: a, image: "a:2"}]}}
      - {spec: {containers: [{name: a, image: "a:1", resources: {limits: {cpu: "0.5", memory: 1024Mi}}}]}}
      - {spec: {containers: [{name: b, image: b}, {name: a, image: "a:1", ports: [{containerPort: 80}]}]}}
      - {spec: {nodeName: node}}
      - {spec: {activeDeadlineSeconds: 30}}
      - {spec: {activeDeadlineSeconds: 60}}
      - {spec: {terminationGracePeriodSeconds: 10}}
      - {spec: {tolerations: [{key: k, operator: Exists}]}}
      - {spec: {schedulingGates: [{name: example.com/gate}]}}
      - {spec: {volumes: [{name: v, configMap: {name: c}}]}}
    statuses: [{phase: Running, podIP: 10.0.0.1}, {phase: Succeeded}, *ready, *degraded, {}]

  - path: /api/v1/namespaces/$ns/services
    base: {apiVersion: v1, kind: Service, spec: {ports: [{name: web, port: 80}]}}
    parts:
      - {spec: {ports: [{name: web, port: 80, targetPort: http}]}}
      - {spec: {ports: [{name: dns, port: 53, protocol: UDP}, {name: web, port: 80}]}}
      - {spec: {selector: {app: a}}}
      - {spec: {selector: {tier: web}}}
      - {spec: {clusterIP: None}}
      - {spec: {type: ClusterIP}}
      - {spec: {type: NodePort}}
      - {spec: {type: ExternalName, externalName: example.com}}
      - {spec: {sessionAffinity: ClientIP}}
      - {spec: {publishNotReadyAddresses: true}}
    statuses: [{loadBalancer: {ingress: [{ip: 192.0.2.1}]}}, {}]
    directives:
      - {spec: {ports: [{port: 80, $patch: delete}, {name: tls, port: 443}]}}
      - {spec: {$setElementOrder/ports: [{port: 443}, {port: 80}], ports: [{name: tls, port: 443}]}}

  - path: /apis/apps/v1/namespaces/$ns/deployments
    base:
      apiVersion: apps/v1
      kind: Deployment
      spec: &workload {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: *pod}}
    scale: true
    parts:
      - &replicas {spec: {replicas: 2}}
      - &none {spec: {replicas: 0}}
      - &image {spec: {template: {spec: {containers: [{name: a, image: "a:2", args: [x]}]}}}}
      - &sidecar {spec: {template: {spec: {containers: [{name: b, image: b}, {name: a, image: "a:1"}]}}}}
      - &env {spec: {template: {spec: {containers: [{name: a, image: "a:1", env: [{name: A, value: "1"}, {name: B}]}]}}}}
      - &probe {spec: {template: {spec: {containers: [{name: a, image: "a:1", ports: [{containerPort: 80}], readinessProbe: {httpGet: {port: 80}}}]}}}}
      - &volume {spec: {template: {spec: {volumes: [{name: v, emptyDir: {}}]}}}}
      - {spec: {template: {spec: {volumes: [{name: v, secret: {secretName: s}}]}}}}
      - &restart {spec: {template: {metadata: {annotations: {restarted: "1"}}}}}
      - &selector {spec: {selector: {matchLabels: {tier: web}}, template: {metadata: {labels: {tier: web}}}}}
      - {spec: {strategy: {type: Recreate}}}
      - {spec: {strategy: {rollingUpdate: {maxSurge: 1}}}}
      - {spec: {paused: true}}
    statuses: &counts [{replicas: 2, readyReplicas: 1, observedGeneration: 1}, {replicas: 0}, {replicas: 1, availableReplicas: 2}, *ready, *degraded]
    directives:
      - {spec: {strategy: {$retainKeys: [type], type: Recreate}}}
      - &drop {spec: {template: {spec: {containers: [{name: b, $patch: delete}]}}}}
      - &replace {spec: {template: {spec: {containers: [{$patch: replace}, {name: c, image: c}]}}}}
      - &order {spec: {template: {spec: {$setElementOrder/containers: [{name: a}, {name: c}], containers: [{name: c, image: c}]}}}}
      - {spec: {template: {spec: {volumes: [{name: v, $retainKeys: [name, configMap], configMap: {name: c}}]}}}}

  - path: /apis/apps/v1/namespaces/$ns/statefulsets
    base: {apiVersion: apps/v1, kind: StatefulSet, spec: *workload}
    scale: true
    parts:
      - *replicas
      - *none
      - *image
      - *sidecar
      - *env
      - *restart
      - {spec: {serviceName: s}}
      - {spec: {podManagementPolicy: Parallel}}
      - {spec: {updateStrategy: {type: OnDelete}}}
      - {spec: {updateStrategy: {rollingUpdate: {partition: 1}}}}
      - {spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
    statuses: *counts
    directives: [*drop, *replace, *order]

  - path: /apis/apps/v1/namespaces/$ns/replicasets
    base: {apiVersion: apps/v1, kind: ReplicaSet, spec: *workload}
    scale: true
    parts: [*replicas, *image, *probe, *selector]
    statuses: *counts

  - path: /apis/apps/v1/namespaces/$ns/daemonsets
    base: {apiVersion: apps/v1, kind: DaemonSet, spec: *workload}
    parts: [*image, *sidecar, *volume, *selector, {spec: {updateStrategy: {type: OnDelete}}}]
    statuses: [{numberReady: 1}, *ready]

  - path: /apis/batch/v1/namespaces/$ns/jobs
    base: {apiVersion: batch/v1, kind: Job, spec: &job {template: {spec: {<<: *pod, restartPolicy: Never}}}}
    parts: [*image, *restart, {spec: {parallelism: 2}}, {spec: {completions: 3}}, {spec: {suspend: true}}, {spec: {backoffLimit: 0}}, {spec: {ttlSecondsAfterFinished: 5}}]
    statuses: [{active: 1, startTime: "2001-01-01T00:00:00Z"}, {succeeded: 1}, {failed: 1}, {conditions: [{type: Complete, status: "True"}]}]

  - path: /apis/batch/v1/namespaces/$ns/cronjobs
    base: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "0 * * * *", jobTemplate: {spec: *job}}}
    parts: [{spec: {schedule: "@daily"}}, {spec: {suspend: true}}, {spec: {concurrencyPolicy: Forbid}}, {spec: {jobTemplate: *image}}]
    statuses: [{lastScheduleTime: "2001-01-01T00:00:00Z"}, {}]

  - path: /api/v1/namespaces/$ns/persistentvolumeclaims
    base: {apiVersion: v1, kind: PersistentVolumeClaim, spec: *claim}
    parts: [{spec: {resources: {requests: {storage: 2048Mi}}}}, {spec: {storageClassName: fast}}, {spec: {volumeName: v}}, {spec: {volumeMode: Block}}]
    statuses: [{phase: Bound, capacity: {storage: 1Gi}}, {phase: Lost}, {}]

  - path: /api/v1/namespaces/$ns/serviceaccounts
    base: {apiVersion: v1, kind: ServiceAccount}
    parts: [{secrets: [{name: a}]}, {secrets: [{name: b}]}, {imagePullSecrets: [{name: a}]}, {automountServiceAccountToken: false}]

  - path: /apis/coordination.k8s.io/v1/namespaces/$ns/leases
    base: {apiVersion: coordination.k8s.io/v1, kind: Lease}
    parts: [{spec: {holderIdentity: a, leaseDurationSeconds: 15}}, {spec: {holderIdentity: b, leaseTransitions: 1}}, {spec: {renewTime: "2001-01-01T00:00:00.000001Z"}}]

  - path: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets
    base: {apiVersion: policy/v1, kind: PodDisruptionBudget}
    parts: [{spec: {minAvailable: 1}}, {spec: {maxUnavailable: 50%}}, {spec: {selector: {matchLabels: {app: a}}}}, {spec: {selector: {matchLabels: {tier: web}}}}]
    statuses: [{currentHealthy: 1, disruptionsAllowed: 1}, {}]

  - path: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses
    base: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {defaultBackend: &backend {service: {name: s, port: {number: 80}}}}}
    parts:
      - {spec: {ingressClassName: c}}
      - {spec: {tls: [{hosts: [a.example.com], secretName: s}]}}
      - {spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: *backend}]}}]}}
    statuses: [{loadBalancer: {ingress: [{ip: 192.0.2.1}]}}, {}]

  - path: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles
    base: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
    parts: [{rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}, {rules: [{apiGroups: [apps], resources: ["*"], verbs: [list, watch]}]}]

  - path: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings
    base: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: r}}
    parts: [{subjects: [{kind: User, name: u}]}, {subjects: [{kind: ServiceAccount, name: s}]}, {roleRef: {kind: ClusterRole, name: view}}]

  - path: /api/v1/nodes
    base: {apiVersion: v1, kind: Node}
    parts: [{spec: {unschedulable: true}}, {spec: {taints: [{key: k, effect: NoSchedule}]}}, {spec: {podCIDR: 10.1.0.0/24}}, {spec: {providerID: p}}]
    statuses: [{capacity: {cpu: "2"}}, {addresses: [{type: InternalIP, address: 192.0.2.1}]}, *ready, *degraded]

  - path: /api/v1/persistentvolumes
    base: {apiVersion: v1, kind: PersistentVolume, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}}
    parts: [{spec: {capacity: {storage: 2Gi}}}, {spec: {claimRef: {name: c, namespace: default}}}, {spec: {persistentVolumeReclaimPolicy: Delete}}, {spec: {hostPath: {path: /other}}}]
    statuses: [{phase: Bound}, {phase: Released, message: m}]
