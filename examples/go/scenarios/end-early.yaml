description: A Sandbox whose TTL is cut to nothing loses its Deployment at once.
steps:
  - apply: {apiVersion: example.com/v1, kind: Sandbox, metadata: {name: demo}, spec: {image: "nginx:1.27", ttl: 8h}}
  - expect: sandbox/demo
    to: {status: {phase: Running}}
  - patch: sandbox/demo
    with: {spec: {ttl: 0s}}
  - expect: sandbox/demo
    to: {status: {phase: Expired}}
  - absent: deployment/demo
