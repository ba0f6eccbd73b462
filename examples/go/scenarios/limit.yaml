description: The webhook fills in a Sandbox's TTL, and keeps it within the limit of its namespace.
namespace: interns
given:
  - {apiVersion: v1, kind: Namespace, metadata: {name: interns, labels: {example.com/max-ttl: 2h}}}
  - {apiVersion: example.com/v1, kind: Sandbox, metadata: {name: demo}, spec: {image: "nginx:1.27"}}
steps:
  - expect: sandbox/demo
    to: {spec: {ttl: 2h0m0s}, status: {phase: Running}}
  - patch: sandbox/demo
    with: {spec: {ttl: 3h}}
    refused: {code: 403, message: at most 2h}
