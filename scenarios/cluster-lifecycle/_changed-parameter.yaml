# The pair after the operator has changed a parameter in Patroni's store. The mocks play the members' REST APIs.
include: [_patroni.yaml]
never: [{verb: delete}]
mocks:
  master: &restarts [{when: {method: POST, path: /restart}, reply: {status: 200}}]
  replica: *restarts
steps:
  - stop: operator
  - {patch: endpoints/acid-db-config, with: {metadata: {annotations: {understudy.dev/managed-config: '{"changed":true}'}}}}
