description: Each version is checked before the app is ready with it.
kubelet: manual
always:
  - >-
    objects('apps').filter(app, app.?status.?phase.orValue('') == 'Ready').all(app, objects('pods').exists(pod,
      pod.metadata.labels.version == app.status.version && pod.status.phase == 'Succeeded'))
steps:
  - apply: {apiVersion: gallery.example.com/v1, kind: App, metadata: {name: a}, spec: {version: "1"}}
  - pod: pods
    selector: version=1
    becomes: succeeded
  - expect: app/a
    to: {status: {phase: Ready, version: "1"}}
  - patch: app/a
    with: {spec: {version: "2"}}
  - pod: pods
    selector: version=2
    becomes: succeeded
  - expect: app/a
    to: {status: {phase: Ready, version: "2"}}
