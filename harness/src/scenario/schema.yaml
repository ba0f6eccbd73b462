# The JSON Schema that `understudy schema` prints. A test compares its keys and words with the loader's.
$schema: http://json-schema.org/draft-07/schema#
title: Understudy scenario
type: object
required: [description]
additionalProperties: false
patternProperties: {"^x-": {}, "^\\$schema$": {type: string}}
properties:
  description: {type: string, minLength: 1, description: Why the scenario exists.}
  tags:
    description: Words to select it by. One such as R1 is an id in the conformance table.
    type: [array, string]
    items: &text {type: [string, number, boolean]}
  namespace: {type: string, default: default, description: For objects that name none. It is made if missing.}
  cases:
    description: "One run for each name. `${case.VARIABLE}` stands for its value."
    type: object
    minProperties: 1
    additionalProperties: {type: object}
  include:
    description: Files of shared parts, relative to this one.
    <<: &strings {type: [array, string], items: {type: string}}
  clusters: {<<: *strings, description: "Names of further fake clusters, for `in`."}
  crds: {<<: *strings, description: "Files or folders of CRDs, relative to this file."}
  given:
    description: Objects, or paths of manifests, that exist with their status before the operator starts.
    anyOf: [{type: array, items: {$ref: "#/definitions/given"}}, {$ref: "#/definitions/given"}]
  settings: {type: object, description: Handed to the operator as it starts.}
  replicas: {description: "How many operators run at once, behind their own leader election.", anyOf: [{enum: [1, 2]}, {$ref: "#/definitions/computed"}]}
  kubelet:
    description: "What moves pods: the stand-in, only `pod` steps, or the cluster's own kubelet."
    anyOf: [{enum: [auto, manual, real]}, {$ref: "#/definitions/computed"}]
  mocks:
    description: Scripted HTTP services, by name.
    type: object
    additionalProperties:
      anyOf: [{type: [array, "null"], items: {$ref: "#/definitions/mock"}}, {$ref: "#/definitions/mock"}]
  services: {type: object, description: "The starting state of stand-ins, by name; see `understudy stand-ins`."}
  reactions:
    description: Writes that play somebody else's controller, or a sidecar.
    anyOf: [{type: array, items: {$ref: "#/definitions/reaction"}}, {$ref: "#/definitions/reaction"}]
  containers:
    description: The answers to `exec` and `log`. The first rule that matches answers.
    anyOf: [{type: array, items: {$ref: "#/definitions/container"}}, {$ref: "#/definitions/container"}]
  always: {<<: *strings, description: CEL that must hold after every write.}
  never:
    description: Requests that the operator must not send.
    anyOf: [{type: array, items: {$ref: "#/definitions/requests"}}, {$ref: "#/definitions/requests"}]
  masks:
    description: Text that snapshots replace by a numbered label.
    anyOf: [{type: array, items: {$ref: "#/definitions/mask"}}, {$ref: "#/definitions/mask"}]
  explore:
    description: For `understudy explore`.
    type: object
    additionalProperties: false
    properties:
      allow:
        description: Legitimate differences from the end state of the run without faults.
        anyOf: [{type: array, items: {$ref: "#/definitions/allow"}}, {$ref: "#/definitions/allow"}]
      recreate: {<<: *strings, description: Objects that plans may delete and make again under the same name.}
  steps:
    description: The story. The world settles after each step.
    anyOf:
      - {type: array, items: {anyOf: [{$ref: "#/definitions/step"}, {$ref: "#/definitions/computed"}]}}
      - $ref: "#/definitions/step"

definitions:
  computed: {type: string, pattern: "\\$\\{", description: "`${CEL}`, evaluated when the step runs."}
  duration: &duration
    anyOf:
      - {type: string, pattern: "^(0|([0-9.]+ ?(ms|s|m|h|d) ?)+)$", examples: [30s, 5m, 2d]}
      - {const: 0}
      - &later {$ref: "#/definitions/computed"}
  count: &count {anyOf: [{type: integer, minimum: 0}, *later]}
  range: {type: object, additionalProperties: false, minProperties: 1, properties: {min: *count, max: *count}}
  times: &times {anyOf: [{type: integer, minimum: 1}, *later]}
  map: &map {anyOf: [{type: object}, *later]}
  texts: &texts {type: object, additionalProperties: *text}
  selector: &selector
    description: "Labels: `a=b,c!=d`, a map, or matchLabels and matchExpressions."
    type: [string, object]
  manifest:
    anyOf:
      - {type: string, description: The path of a manifest file or folder.}
      - {type: object, required: [kind], properties: {apiVersion: {type: string}, kind: {type: string}, metadata: *map}}
  given:
    anyOf:
      - $ref: "#/definitions/manifest"
      - type: object
        required: [in, given]
        additionalProperties: false
        properties: {in: {type: string, description: One of `clusters`.}, given: {description: The objects for it.}}
  requests:
    type: object
    additionalProperties: false
    properties:
      verb:
        <<: *strings
        description: "An RBAC verb, `write` for any that changes something, or the name of a service's call."
        examples: [get, list, watch, create, update, patch, delete, deletecollection, write]
      resource: {type: string, description: "A kind in any spelling, or kind/subresource."}
      name: *text
      namespace: *text
      subresource: {type: string, examples: [status, scale, eviction]}
      service: {type: string, description: "A mock or a stand-in. Without it, only Kubernetes requests match."}
      method: &method {type: string, examples: [GET, HEAD, POST, PUT, PATCH, DELETE]}
      path: {type: string, description: The path of an HTTP call to the service.}
      headers: &headers {<<: *texts, description: "Headers that the request has. In a value, `*` stands for any text."}
      body: &sent {description: "A partial object as in `to`, or a text in which `*` stands for any text."}
      cel: {type: string, description: "Sees `request`, with its `body`, and the stored object as `old`."}
      skip: {<<: *count, description: How many matching requests pass first.}
  mock:
    type: object
    additionalProperties: false
    properties:
      when:
        type: object
        additionalProperties: false
        properties: {method: *method, path: {type: string}, query: *texts, headers: *headers, body: *sent}
      reply:
        type: object
        additionalProperties: false
        properties:
          status: {anyOf: [{type: integer, minimum: 200, maximum: 599}, *later], default: 200}
          headers: *texts
          body: &body {description: "A string is sent as it is, anything else as JSON."}
          delay: *duration
      times: {<<: *times, description: How many requests it answers before it is used up.}
      calls: {<<: *count, description: How many requests it must have answered by the end.}
  container:
    type: object
    anyOf: [{required: [pod]}, {required: [selector]}]
    additionalProperties: false
    properties:
      description: {type: string, description: What the rule stands for.}
      pod: {<<: *text, description: "The pod's name, in which `*` stands for any text."}
      selector: *selector
      namespace: {<<: *text, description: Any unless given.}
      container: {<<: *text, description: Any unless given.}
      command:
        description: "The arguments as a list, or joined by spaces; `*` stands for any text. Any command unless given."
        type: [array, string, number, boolean]
        items: *text
      stdout: &printed {description: "A scalar is printed as it is, anything else as JSON."}
      stderr: *printed
      exit: {type: integer, minimum: 0, maximum: 255, default: 0}
      log: *printed
  reaction:
    type: object
    required: [to]
    anyOf: [{required: [patch]}, {required: [status]}]
    additionalProperties: false
    properties:
      description: {type: string, description: Whom the reaction plays.}
      to: {type: string, description: "A kind or a target. It acts once for each time that an object comes to match."}
      selector: *selector
      namespace: *text
      in: {type: string, description: One of `clusters`.}
      cel: {<<: *strings, description: CEL that the object must meet as `self`.}
      after: {<<: *duration, description: How long the object must have matched.}
      patch: {<<: *map, description: "A merge patch of the object, which is `self` in `${CEL}`."}
      status: {<<: *map, description: A merge patch of its status.}
  refusal:
    type: object
    additionalProperties: false
    properties:
      code: {anyOf: [{type: integer, minimum: 400, maximum: 599}, *later]}
      message: {<<: *text, description: A part of the server's message.}
  mask:
    type: object
    required: [pattern, as]
    additionalProperties: false
    properties:
      pattern: {type: string, description: "A regular expression. Its first group, or its whole match, is replaced."}
      as: {type: string, description: The label.}
  allow:
    type: object
    required: [target, reason]
    additionalProperties: false
    properties:
      target: {type: string, description: A target or a stand-in.}
      selector: *selector
      path: {type: string, description: "A field, such as status.attempts."}
      reason: {type: string, description: Why the difference is legitimate.}
  step:
    type: object
    oneOf:
      - required: [apply]
        additionalProperties: false
        properties:
          <<: &anywhere
            <<: &described {description: {type: string, description: What the step is for.}}
            in: {type: string, description: One of `clusters`.}
          refused: &refused
            description: The cluster must refuse the write.
            anyOf: [{$ref: "#/definitions/refusal"}, {type: boolean}, *later]
          apply:
            description: Creates or updates objects, as a user would.
            anyOf: [{type: array, items: {$ref: "#/definitions/manifest"}}, {$ref: "#/definitions/manifest"}]
      - required: [patch, with]
        additionalProperties: false
        properties:
          <<: &targeted {<<: *anywhere, selector: *selector, namespace: *text}
          refused: *refused
          patch: {type: string, description: Merge-patches a target.}
          with: *map
      - required: [status, with]
        additionalProperties: false
        properties:
          <<: *targeted
          refused: *refused
          status: {type: string, description: Merge-patches the status of a target.}
          with: {<<: *map, description: The content of `status`.}
      - required: [delete]
        additionalProperties: false
        properties:
          <<: *targeted
          refused: *refused
          delete: {type: string, description: Asks for the deletion of a target.}
          cascade: {anyOf: [{enum: [background, foreground, orphan]}, *later]}
      - required: [expect]
        additionalProperties: false
        properties:
          <<: &waiting
            <<: *targeted
            within: {<<: *duration, default: 10s, description: How long it may take.}
            for: {<<: *duration, description: How long it must then stay true.}
          expect: {type: string, description: "kind/name, namespace/kind/name, a kind, a stand-in, `requests` or `logs`."}
          to: {<<: *map, description: "A partial object: null means unset, and each listed item must match some item."}
          cel: &cel {<<: *strings, description: CEL in which `self` is what is being checked.}
          count: {anyOf: [*count, {$ref: "#/definitions/range"}], description: How many must match.}
          when: &when {$ref: "#/definitions/requests"}
          inOrder:
            description: Such requests were sent in this order, whatever came between.
            anyOf: [{type: array, minItems: 2, items: *when}, *later]
          contains: {type: [array, string, number], items: *text, description: What a line of the operator's output holds.}
      - required: [absent]
        additionalProperties: false
        properties: {<<: *waiting, absent: {type: string, description: The target does not exist.}}
      - required: [remember, as]
        additionalProperties: false
        properties:
          <<: *targeted
          remember: {type: string, description: Keeps a copy of a target for later CEL.}
          as: {type: [string, boolean], description: Its name in CEL.}
      - required: [advance]
        additionalProperties: false
        properties: {<<: *described, advance: {<<: *duration, description: Lets time pass.}}
      - required: [fault]
        additionalProperties: false
        properties:
          <<: *anywhere
          fault:
            description: What the next matching requests of the operator, or its watches, meet.
            anyOf:
              - enum: [conflict, error, forbidden, throttle, timeout, lost-reply, crash, crash-before,
                  concurrent-write, recreate, overtaken, slow-cluster, stall, delay, cut, merge, rewind]
              - *later
          fromStart: {type: boolean, description: "Arms it before the operator first starts, wherever the step stands."}
          target: {type: string, description: What `recreate` deletes and makes again.}
          selector: *selector
          back: {<<: *count, default: 1, description: How many events `rewind` goes back.}
          when: *when
          times: {<<: *times, default: 1}
          for: {<<: *duration, description: Every matching request meets it for this long.}
      - required: [hold]
        additionalProperties: false
        properties:
          <<: *anywhere
          hold: {<<: *text, description: "Parks the next matching request unsent, under this name."}
          when: *when
      - required: [release]
        additionalProperties: false
        properties: {<<: *anywhere, release: {<<: *text, description: Sends a held request.}}
      - required: [call]
        additionalProperties: false
        properties:
          <<: *described
          call: {type: string, description: Calls an HTTP endpoint that the operator serves.}
          path: {type: string, default: /}
          method: *method
          headers: *texts
          body: *body
          to:
            type: [object, string]
            additionalProperties: false
            properties: {status: *count, headers: {type: object}, body: {}, broken: {type: [boolean, string, "null"]}}
          cel: *cel
      - required: [freeze]
        additionalProperties: false
        properties: {<<: *anywhere, freeze: {type: string, description: The operator's watches of a kind stand still.}}
      - required: [thaw]
        additionalProperties: false
        properties: {<<: *anywhere, thaw: {type: string, description: Frozen watches of a kind catch up.}}
      - required: [stop]
        additionalProperties: false
        properties:
          <<: *described
          stop: {const: operator, description: "Stops the operator, with its memory lost."}
          signal: &signal
            description: With `term` the operator gets SIGTERM, and 30 s to end by itself.
            anyOf: [{enum: [kill, term]}, *later]
      - required: [start]
        additionalProperties: false
        properties:
          <<: *described
          start: {const: operator, description: Starts the stopped operator.}
          with: &settings {<<: *map, description: New settings.}
          command: &command {type: string, description: "The operator's shell command from here on, or `default`."}
      - required: [restart]
        additionalProperties: false
        properties:
          <<: *described
          restart: {const: operator, description: Stops the operator and starts it again.}
          with: *settings
          command: *command
          signal: *signal
      - required: [pod, becomes]
        additionalProperties: false
        properties:
          <<: *targeted
          pod: {type: string, description: "The name of a pod to move, or `pods` with a selector."}
          becomes: {anyOf: [{enum: [ready, unready, succeeded, failed, crash-looping, image-pull-failed]}, *later]}
          message: {<<: *text, description: "The termination message, or why the image cannot be pulled."}
          container: {type: string, description: The container that fails.}
      - required: [set, with]
        additionalProperties: false
        properties:
          <<: *described
          set: {type: string, description: Changes a stand-in's state or a mock's rules from here on.}
          with: {anyOf: [{type: object}, {type: array, items: {$ref: "#/definitions/mock"}}, *later]}
      - required: [snapshot]
        additionalProperties: false
        properties: {<<: *described, snapshot: {<<: *text, description: Takes an extra snapshot under this name.}}
