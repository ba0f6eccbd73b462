# Services, their endpoints, Ingresses and NetworkPolicies in depth.

- name: cluster-ip-is-held-until-released
  why: An address in use cannot be asked for, is free once its Service is gone, and must lie in the cluster's range.
  steps:
    - &make {post: &services /api/v1/namespaces/$ns/services, body: &service {metadata: {name: a}, spec: {selector: {app: a}, ports: [{port: 80}]}}, save: first, quiet: true}
    - &take {post: *services, body: *service, set: {metadata.name: b, spec.clusterIP: "${first.spec.clusterIP}"}, pick: [spec.clusterIPs]}
    - {delete: &a /api/v1/namespaces/$ns/services/a}
    - {<<: *take, until: {code: 201}}
    - {post: *services, body: *service, set: {spec.clusterIP: 192.168.0.1}}
    - {post: *services, body: *service, set: {spec.clusterIP: nowhere}}
    - {post: *services, body: *service, set: {spec.clusterIPs: [192.168.0.1]}}

- name: service-made-again-gets-another-ip
  why: Addresses are drawn at random, not from the name.
  steps:
    - *make
    - {delete: *a, quiet: true}
    - {post: *services, body: *service, pick: [spec.clusterIP]}

- name: dry-run-allocates-placeholders
  why: A dry run takes nothing, so each gets the same address and ports.
  steps:
    - &dry {post: "/api/v1/namespaces/$ns/services?dryRun=All", body: *service, set: {spec.type: LoadBalancer, spec.externalTrafficPolicy: Local}, pick: [spec]}
    - *dry

- name: cluster-has-one-ip-family
  why: Dual stack may be preferred but not required, except by a headless Service without a selector.
  steps:
    - {post: *services, body: *service, set: {spec.ipFamilyPolicy: PreferDualStack}, pick: &families [spec.ipFamilies, spec.ipFamilyPolicy, spec.clusterIPs]}
    - {post: *services, body: *service, set: {metadata.name: b, spec.ipFamilyPolicy: RequireDualStack}}
    - {post: *services, body: *service, set: {metadata.name: b, spec.ipFamilies: [IPv6]}}
    - {post: *services, body: {metadata: {name: b}, spec: {clusterIP: None}}, pick: *families}
    - {patch: /api/v1/namespaces/$ns/services/b, body: {spec: {ipFamilies: [IPv4]}}}
    - {patch: /api/v1/namespaces/$ns/services/b, body: {spec: {ipFamilyPolicy: SingleStack}}, pick: *families}
    - {patch: *a, body: {spec: {ipFamilies: [IPv6]}}}

- name: node-ports-are-allocated-by-port
  why: One number under two protocols shares a node port, an added port gets its own, and a chosen one must be in range.
  steps:
    - {post: *services, body: *service, set: {spec.type: NodePort, spec.ports: [{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}]}, pick: &ports [spec.ports]}
    - {patch: *a, type: json, body: [{op: add, path: /spec/ports/-, value: {name: web, port: 80}}], pick: *ports}
    - {patch: *a, body: {spec: {ports: [{name: web, port: 8080}, {name: new, port: 53}]}}, pick: *ports}
    - {post: *services, body: *service, set: {metadata.name: b, spec.type: NodePort, spec.ports.0.nodePort: 80}}
    - {post: *services, body: *service, set: {metadata.name: b, spec.ports.0.nodePort: 30001}}

- name: released-node-port-can-be-taken
  why: Turning into a ClusterIP Service frees the node port.
  steps:
    - {<<: *make, set: {spec.type: NodePort}}
    - {patch: *a, body: {spec: {type: ClusterIP}}, pick: [spec]}
    - {post: *services, body: *service, set: {metadata.name: b, spec.type: NodePort, spec.ports.0.nodePort: "${first.spec.ports.0.nodePort}"}, pick: *ports}

- name: balancer-fields-follow-the-type
  why: A balancer may go without node ports, keeps its class, and loses its status with its type.
  steps:
    - {post: *services, body: *service, set: {spec.type: LoadBalancer, spec.allocateLoadBalancerNodePorts: false, spec.loadBalancerClass: example.com/lb}, pick: [spec]}
    - {patch: &status /api/v1/namespaces/$ns/services/a/status, body: {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}, {hostname: lb.example.com}]}}}, pick: [status]}
    - {patch: *status, body: {status: {loadBalancer: {ingress: [{ip: bad}, {hostname: 192.0.2.1, ipMode: VIP}]}}}}
    - {patch: *a, body: {spec: {loadBalancerClass: example.com/other}}}
    - {patch: *a, body: {spec: {externalTrafficPolicy: Local}}, pick: [spec.healthCheckNodePort]}
    - {patch: *a, body: {spec: {type: ClusterIP}}, pick: [spec, status]}
    - {patch: *status, body: {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}}

- name: external-name-has-no-address
  why: It needs a host name and no ports, and gets an address when it becomes an ordinary Service.
  steps:
    - {post: *services, body: &external {metadata: {name: a}, spec: {type: ExternalName, externalName: db.example.com.}}, set: {spec.externalName: null, spec.clusterIP: None}}
    - {post: *services, body: *external}
    - {patch: *a, body: {spec: {type: ClusterIP, ports: [{port: 80}]}}, pick: [spec]}

- name: service-fields-are-checked
  why: Ports, affinity, addresses and traffic policies each have their rules.
  steps:
    - post: *services
      body: *service
      set:
        spec.ports: [{name: a, port: 0, protocol: HTTP, targetPort: "80"}, {name: a, port: 81, targetPort: 70000}]
        spec.sessionAffinity: ClientIP
        spec.sessionAffinityConfig: {clientIP: {timeoutSeconds: 0}}
        spec.externalIPs: [127.0.0.1, bad]
        spec.loadBalancerSourceRanges: [bad]
        spec.internalTrafficPolicy: Near
        spec.healthCheckNodePort: 30001
    - {post: *services, body: *service, set: {spec.externalTrafficPolicy: Local, spec.allocateLoadBalancerNodePorts: true}}
    - {post: *services, body: *service, set: {spec.type: LoadBalancer, spec.clusterIP: None}}
    - {post: *services, body: *service, set: {spec.type: Mesh}}
    - {post: *services, body: *service, set: {spec.sessionAffinity: ClientIP, spec.externalIPs: [192.0.2.1], spec.clusterIP: None}, pick: [spec]}
    - {get: "/api/v1/namespaces/$ns/services?fieldSelector=spec.clusterIP=None,spec.type=ClusterIP", pick: [items.*.metadata.name]}

- name: put-creates-a-service
  why: Services and Endpoints are among the few kinds that an update may create.
  steps:
    - {put: *a, body: *service}
    - {put: /api/v1/namespaces/$ns/endpoints/a, body: {metadata: {name: a}}}
    - {patch: /api/v1/namespaces/$ns/endpoints/a, body: {subsets: [{ports: [{port: 0}, {port: 1}]}, {addresses: [{ip: 169.254.0.1, hostname: a.b}]}]}}

- name: endpoint-slice-keeps-its-address-type
  why: Ports get a name and protocol, addresses must fit the type, and the type is fixed.
  steps:
    - {post: &slices /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices, body: &slice {metadata: {name: a}, addressType: IPv4, endpoints: [{addresses: [10.1.0.1]}], ports: [{port: 80}]}}
    - {post: *slices, body: *slice, set: {metadata.name: b, endpoints: [{addresses: ["fd00::1"]}, {addresses: []}], ports: [{port: 1}, {port: 2}]}}
    - {patch: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices/a, body: {addressType: IPv6, endpoints: null}}

- name: ingress-fields-are-checked
  why: Hosts, paths and backends have their rules, the old class annotation is warned of, and status is separate.
  steps:
    - {post: &ingresses /apis/networking.k8s.io/v1/namespaces/$ns/ingresses, body: {metadata: {name: a}, spec: {}}}
    - post: *ingresses
      body:
        metadata: {name: a}
        spec:
          defaultBackend: {}
          rules:
            - {host: 192.0.2.1, http: {paths: []}}
            - host: "*.example.com"
              http:
                paths:
                  - {path: /a//b, pathType: Exact, backend: {service: {name: a, port: {name: http, number: 80}}}}
                  - {path: /, pathType: Regex, backend: {service: {name: a}}}
    - {post: *ingresses, body: {metadata: {name: a, annotations: {kubernetes.io/ingress.class: a}}, spec: {defaultBackend: {service: {name: a, port: {name: http}}}}}, pick: [spec]}
    - {patch: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses/a/status, body: {spec: {ingressClassName: b}, status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}, pick: [metadata.generation, spec, status]}

- name: network-policy-derives-its-types
  why: Policy types follow the rules, protocols default to TCP, and ranges must be ordered and nested.
  steps:
    - {post: /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies, body: {metadata: {name: a}, spec: {egress: [{ports: [{port: 53}]}]}}}
    - patch: /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/a
      body: {spec: {ingress: [{ports: [{port: 90, endPort: 80}], from: [{}, {ipBlock: {cidr: 10.0.0.0/16, except: [10.1.0.0/24]}}]}]}}

- name: service-that-was-external-gets-a-new-address
  why: A Service that turns ExternalName and back does not get its old cluster IP.
  steps:
    - {post: /api/v1/namespaces/$ns/services, body: {metadata: {name: a}, spec: {selector: {app: a}, ports: [{port: 80}]}}}
    - {quiet: true, patch: /api/v1/namespaces/$ns/services/a, body: {spec: {type: ExternalName, externalName: a.b}}, type: merge}
    - {patch: /api/v1/namespaces/$ns/services/a, body: {spec: {type: ClusterIP, externalName: null}}, type: merge}

- name: service-that-asks-again-gets-a-new-node-port
  why: A Service that turns ClusterIP and back does not get its old node port.
  steps:
    - {post: /api/v1/namespaces/$ns/services, body: {metadata: {name: a}, spec: {selector: {app: a}, ports: [{port: 80}]}}, set: {spec.type: NodePort}}
    - {quiet: true, patch: /api/v1/namespaces/$ns/services/a, body: {spec: {type: ClusterIP}}, type: merge}
    - {patch: /api/v1/namespaces/$ns/services/a, body: {spec: {type: NodePort}}, type: merge}

- name: replaced-service-port-gets-a-new-node-port
  why: Each port that replaces another gets a node port of its own.
  steps:
    - {post: /api/v1/namespaces/$ns/services, body: {metadata: {name: a}, spec: {selector: {app: a}, ports: [{port: 80}]}}, set: {spec.type: NodePort, spec.ports: [{name: a, port: 1}]}, pick: [spec.ports]}
    - {patch: /api/v1/namespaces/$ns/services/a, body: {spec: {ports: [{name: b, port: 2}]}}, type: merge, pick: [spec.ports]}
    - {patch: /api/v1/namespaces/$ns/services/a, body: {spec: {ports: [{name: c, port: 3}]}}, type: merge, pick: [spec.ports]}

- name: unchanged-endpoints-of-a-slice-are-not-checked-again
  why: A change of addressType is refused without a word about the addresses that it leaves alone.
  steps:
    - {post: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices, body: {metadata: {name: a}}, set: {addressType: IPv4, endpoints: [{addresses: [10.1.1.1]}], ports: [{port: 1}]}}
    - {patch: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices/a, body: {addressType: IPv6}, type: merge}
