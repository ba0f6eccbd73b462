description: An app that is ready has a config of its own.
explore: {recreate: [app/a]}
always:
  - >-
    objects('apps').filter(app, app.?status.?phase.orValue('') == 'Ready').all(app,
      objects('configmaps').exists(config, config.metadata.ownerReferences[0].uid == app.metadata.uid))
steps:
  - apply: {apiVersion: gallery.example.com/v1, kind: App, metadata: {name: a}, spec: {}}
  - expect: app/a
    to: {status: {phase: Ready}}
