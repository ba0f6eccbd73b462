description: kubectl gets a container's output, exit code and log, over WebSocket and over SPDY.
given:
  - {apiVersion: v1, kind: Pod, metadata: {name: db-0, labels: {app: db}}, spec: {containers: [{name: db, image: app}]}}
containers:
  - {selector: app=db, command: [ctl, role], stdout: "leader\n", stderr: "slow\n", log: "one\ntwo\n"}
  - {pod: db-*, command: ctl fail *, stderr: "no\n", exit: 3}
  - {pod: db-0, command: load}
steps:
  - expect: configmap/websocket
    to: &seen {data: {stdout: leader, stderr: slow, exit: "3", stdin: "0", log: two}}
    within: 1m
  - {expect: configmap/spdy, to: *seen, within: 1m}
  - {expect: requests, when: {resource: pods/exec, cel: request.method == 'GET'}, count: 4}
  - {expect: requests, when: {resource: pods/exec, cel: request.method == 'POST'}, count: 4}
