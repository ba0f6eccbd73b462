description: A pod that a finalizer holds leaves its Service's addresses at once, and turns unready a little later.
given:
  - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: a}, ports: [{port: 80}]}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: a, labels: {app: a}, finalizers: [example.com/hold]}
    spec: {containers: [{name: c, image: app}]}
steps:
  - {expect: endpoints/web, to: {subsets: [{addresses: [{targetRef: {name: a}}]}]}}
  - delete: pod/a
  - {expect: endpoints/web, to: {subsets: null}}
  - {expect: pod/a, to: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - expect: pod/a
    to: {status: {phase: Running, conditions: [{type: Ready, status: "False"}], containerStatuses: [{ready: false}]}}
  - expect: endpointslices
    selector: kubernetes.io/service-name=web
    to: {endpoints: [{conditions: {ready: false, serving: false, terminating: true}}]}
  - {absent: endpointslices, description: Lists leave out what the cluster makes unasked.}
