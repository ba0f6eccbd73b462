description: A Sandbox runs for its six hours and no longer, although the controller restarts on the way.
steps:
  - apply: {apiVersion: example.com/v1, kind: Sandbox, metadata: {name: demo}, spec: {image: "nginx:1.27", ttl: 6h}}
  - expect: sandbox/demo
    to: {status: {phase: Running}}
  - advance: 3h
  - restart: operator
  - advance: 2h30m
  - expect: deployment/demo
  - advance: 31m
  - expect: sandbox/demo
    to: {status: {phase: Expired}}
  - absent: deployment/demo
