description: A Sandbox gets its Deployment, and gets it again when it is lost.
steps:
  - apply: {apiVersion: example.com/v1, kind: Sandbox, metadata: {name: demo}, spec: {image: "nginx:1.27", ttl: 8h}}
  - expect: sandbox/demo
    to: {status: {phase: Running}}
  - remember: deployment/demo
    as: lost
  - delete: deployment/demo
  - expect: deployment/demo
    cel: self.metadata.uid != lost.metadata.uid
  - expect: sandbox/demo
    to: {status: {phase: Running}}
