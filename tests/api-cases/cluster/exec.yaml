# What the API server answers to an exec by itself. No case names a container that it would dial a Node for.

- name: exec-needs-a-pod-a-container-and-a-node
  why: A missing pod, an unknown or unnamed container and a pod without a Node are refused, in that order.
  steps:
    - {post: "/api/v1/namespaces/$ns/pods/a/exec?command=ls&stdout=true"}
    - &pod {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {containers: [{name: c, image: "app:1"}]}}, quiet: true}
    - {post: "/api/v1/namespaces/$ns/pods/a/exec?command=ls&stdout=true"}
    - {get: "/api/v1/namespaces/$ns/pods/a/exec?command=ls&stdout=true&container=x"}
    - {<<: *pod, set: {metadata.name: b, spec.nodeName: $ns, spec.containers: [{name: c, image: "app:1"}, {name: d, image: "app:1"}]}}
    - {post: "/api/v1/namespaces/$ns/pods/b/exec?command=ls&stdout=true"}
    - {post: "/api/v1/namespaces/$ns/pods/b/exec?command=ls&stdout=true&container=-"}
    - {get: "/api/v1/namespaces/$ns/pods/b/log?container=-"}
