//! Checks that cannot fail are refused as the scenario is read, and sound ones that look like them
//! are not.

use std::{fs, path::Path};

use understudy_harness::internal::scenario::Problem;

use crate::mirror;

/// The problems of a scenario whose fourth line is `line`.
fn problems(line: &str) -> Vec<Problem> {
    let fixtures = Path::new("tests/runner/cases/fixtures")
        .canonicalize()
        .unwrap();
    let crds = ["crd.yaml", "gadget-crd.yaml"].map(|name| fixtures.join(name));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("case.yaml");
    let text =
        format!("description: x\ncrds: {crds:?}\nmocks: {{billing: [{{calls: 0}}]}}\n{line}\n");
    fs::write(&path, text).unwrap();
    mirror::harness()
        .loader()
        .load(&path)
        .err()
        .unwrap_or_default()
        .0
}

/// Each line of a table holds a part of a scenario, which takes the place of `@` in `frame`. After
/// ` => ` follows what its refusal must say; a line without that is sound.
fn judge(frame: &str, table: &str) {
    let mut wrong = Vec::new();
    for row in table.lines().map(str::trim).filter(|row| !row.is_empty()) {
        let (part, cause) = row
            .split_once(" => ")
            .map_or((row, None), |(part, cause)| (part, Some(cause)));
        let found = problems(&frame.replace('@', part));
        let says = |problem: &Problem, cause| {
            format!("{} {:?}", problem.message, problem.help).contains(cause)
        };
        let is_right = match cause {
            None => found.is_empty(),
            Some(cause) => found
                .first()
                .is_some_and(|problem| problem.at.line() == 4 && says(problem, cause)),
        };
        if !is_right {
            wrong.push(format!("{row}\n  {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_rule_must_be_able_to_match() {
    let table = r#"
        {resource: configmaps/status} => configmaps have no subresource `status`
        {resource: widgets, subresource: scale} => widgets have no subresource `scale`
        {resource: gadgets/status} => gadgets have no subresource `status`
        {resource: pods/status, subresource: log} => names another one
        {resource: pods/status, verb: delete} => the verbs of `pods/status` are get, update, patch
        {resource: pods/log, verb: write} => no request can match
        {resource: namespaces, verb: deletecollection} => no request can match
        {resource: tokenreviews, verb: write} => its verb is `create`
        {subresource: status, verb: create} => no request can match
        {verb: [list, watch], name: a} => has no name
        {resource: nodes, namespace: default} => a Node is not in a namespace
        {resource: gadgets, namespace: default} => a Gadget is not in a namespace
        {resource: services, name: service/a} => write the name alone: `a`
        {resource: services, name: a.b} => no Service can have the name
        {resource: widgets, name: Big} => no Widget can have the name
        {resource: pods, name: "web-.*"} => no Pod can have the name
        {namespace: Default} => no namespace can have the name
        {service: tally, namespace: default} => has no namespace
        {service: billing, name: charges} => named by its path
        {service: billing, verb: get, method: POST} => contradict
        {service: billing, path: "/a?b=c"} => a path has no query
        {cel: "request.verb == 'delte'"} => did you mean `delete`?
        {cel: "request.resource == 'Secret'"} => did you mean `secrets`?
        {cel: "request.group == 'core'"} => the empty string
        {cel: "request.group in ['', 'apps']"}
        {resource: secrets, verb: create, cel: "request.body.kind == 'secret'"} => did you mean `Secret`?
        {resource: secrets, verb: create, cel: "request.body.kind == 'Secret'"}
        {cel: "has(request.nam)"} => did you mean `name`?
        {resource: pods, cel: "has(request.body.spec.nodename)"} => did you mean `nodeName`?
        {resource: pods, cel: "has(old.status.phse)"} => did you mean `phase`?
        {resource: pods, verb: delete, cel: "has(request.body.spec)"} => unknown field `spec`
        {resource: deployments/scale, cel: "has(request.body.spec.template)"} => unknown field `template`
        {cel: request.name} => gives a string
        {cel: request.name != request.name} => false for every request
        {resource: namespaces, verb: [delete, deletecollection]}
        {resource: widgets/status, verb: write, name: "*-a", namespace: "*"}
        {resource: clusterroles, name: "system:Big"}
        {resource: pods, verb: create, cel: "has(request.body.deleteOptions)"}
        {resource: pods, verb: patch, cel: "'$retainKeys' in request.body.spec"}
        {resource: secrets, cel: "has(request.body.stringData)"}
        {resource: pods, verb: patch, cel: "request.body.exists(o, o.op == 'remove')"}
        {resource: pods, verb: delete, cel: "request.body.?gracePeriodSeconds.orValue(1) == 0"}
        {resource: events, cel: "has(request.body.note) || has(request.body.message)"}
        {cel: "old != null && request.resource == 'servicemonitors'"}
        {service: billing, verb: write, method: POST, path: /charges/*}
        {resource: pods, body: {spec: {nodename: a}}} => did you mean `nodeName`?
        {resource: pods, verb: get, body: {spec: {}}} => unknown field `spec`
        {resource: pods, verb: create, body: {spec: {priority: "1"}}} => an integer never equals a string
        {headers: {"a b": c}} => not a valid HTTP header
        {resource: pods, verb: patch, body: [{op: remove}]}
        {service: billing, headers: {X-Id: 7}, body: {anything: 1}}
    "#;
    judge("never: [@]", table);
    judge("steps: [{fault: error, when: @}]", table);
    judge("steps: [{expect: requests, when: @, count: 0}]", table);
}

#[test]
fn counts_orders_logs_refusals_and_faults_must_say_something() {
    judge(
        "steps: [{@}]",
        r#"
        expect: pods, count: {} => cannot fail
        expect: pods, count: {min: 0} => cannot fail
        expect: pods, count: {min: 2, max: 1} => `min` is greater than `max`
        expect: pods, count: {mx: 1} => did you mean `max`?
        expect: pods, count: [1, 2] => `{min, max}`
        expect: pods, count: {max: 1}, cel: "1 == 2" => false for every object
        expect: gadgets, to: {spec: {color: Red}}, count: {max: 2} => did you mean `colour`?
        expect: pods, count: {min: 3, max: "${4}"}
        expect: requests, inOrder: [{verb: get}] => two requests or more
        expect: requests, inOrder: [{}, {}], count: 1 => `count` has no meaning here
        expect: requests, inOrder: [{}, {cel: "has(request.nam)"}] => did you mean `name`?
        expect: pods, inOrder: [{}, {}] => goes with `expect: requests`
        expect: pods, contains: a => goes with `expect: logs`
        expect: logs => `contains` is missing
        expect: logs, contains: "" => every text holds
        expect: logs, contains: "a\nb", count: 0 => within one line
        expect: logs, contains: a, cel: "true" => takes `contains` and `count`
        delete: pod/a, refused: {code: 200} => from 400 to 599
        delete: pod/a, refused: {mesage: a} => did you mean `message`?
        delete: pod/a, refused: {message: null} => has no value
        delete: pod/a, refused: 403 => expected `{code, message}`
        apply: [], refused: {} => cannot fail
        fault: error, for: 1m, times: 2 => `times` has no meaning here
        fault: error, for: 0 => never happens
        stop: operator, signal: hup => `kill` or `term`
        start: operator, signal: term => unknown key `signal`
        restart: operator, command: " " => is empty
        restart: operator, command: "run ${objects('cm')[0].data.a}" => cannot have `${CEL}`
        restart: operator, command: "run $${HOME}"
        fault: cut => which watch?
        fault: cut, when: {resource: pods, verb: watch} => names events
        fault: delay, when: {resource: pods}, for: 1m => `freeze` and `thaw`
        fault: rewind, when: {resource: pods, skip: 1} => `back` says how far
        fault: error, back: 1 => goes with `fault: rewind`
        fault: error, target: pod/a => goes with `fault: recreate`
        fault: recreate => `target` is missing
        fault: concurrent-write, when: {service: billing} => no request can match
        fault: error, fromStart: true, when: {name: "${'a'}"} => before the operator starts
        fault: crash, for: 1m => a crash cannot last
        fault: stall, for: 1m => until another replica leads
        fault: stall => add `replicas: 2`
        patch: cm/a, with: {data: {a: "${mock('biling')}"}} => did you mean `billing`?
        patch: cm/a, with: {data: {a: "${case.a}"}} => has no `cases`
        "#,
    );
    let literal = r#"{url: "${mock('billing')}"} => only in steps"#;
    judge("settings: @", literal);
}

#[test]
fn a_reaction_must_be_able_to_act() {
    judge(
        "reactions: [{@}]",
        r#"
        to: pods => does nothing
        patch: {} => `to` is missing
        to: pods, status: {phse: Failed} => did you mean `phase`?
        to: pods, patch: {status: {phase: Failed}} => ignores `status`
        to: pods, patch: {}, cel: "has(self.spec.nodename)" => did you mean `nodeName`?
        to: pods, patch: {}, cel: "1 == 2" => can never act
        to: pods, patch: {}, cel: null => has no value
        to: pods, patch: {}, cel: "timestamp(self.metadata.creationTimestamp) < now()" => `after`
        to: pods, status: {reason: "${self.spec.nodename}"} => did you mean `nodeName`?
        to: "pod/${'a'}", patch: {} => only its `patch` and its `status`
        to: pods, selector: "a=b,a=c", patch: {} => no value of `a`
        to: pod/web-*, after: 1m, status: {reason: "${self.spec.nodeName} ${now()}"}
        "#,
    );
}

#[test]
fn a_step_must_fit_the_schema() {
    judge(
        "steps: [{@}]",
        r#"
        expect: pods, to: {status: {conditions: [{status: True}]}} => put the value in quotes
        expect: pods, to: {status: {conditions: [{status: "true"}]}} => did you mean `True`?
        expect: pods, to: {status: {conditions: {type: Ready}}} => is a list, not a map
        expect: pods, to: {metadata: {labels: [a]}} => is a map, not a list
        expect: pods, to: {status: {phase: {a: null}}} => is a string, not a map
        expect: pods, to: {status: Running} => a map never equals a string
        expect: pods, to: {status: {phase: Runing}} => did you mean `Running`?
        expect: pods, to: {spec: {priority: "1"}} => an integer never equals a string
        expect: pods, to: {spec: {overhead: {cpu: lots}}} => a quantity never equals
        expect: pods, to: {metadata: {name: pod/a}} => no name is
        expect: pods, to: {metadata: {labels: {a=b: null}}} => no key can be
        expect: pods, to: {metadata: {labels: {app: web-*}}} => no label's value is
        expect: pods, to: {metadata: {namespace: other}} => looks only in the namespace `default`
        expect: events, to: {type: Error} => the value is never
        expect: pods, to: {kind: Service} => the value is never
        expect: secret/a, to: {stringData: {a: null}} => can only be written
        expect: secrets, to: {data: {a: "not base64"}} => always base64
        expect: nodes, to: {metadata: {namespace: null}} => not in a namespace
        expect: widgets, to: {spec: {size: 1.5}} => an integer never equals
        expect: gadgets, to: {spec: {colour: Green}} => the value is never
        expect: gadgets, to: {spec: {color: Red}}, count: 0 => did you mean `colour`?
        expect: gadgets, to: {spec: {port: true}} => never equals a boolean
        expect: tally, to: {wrods: null} => did you mean `words`?
        expect: pods, cel: "1 == 2", count: 0 => false for every object
        call: echo, to: {headers: {X-Id: null}} => lower case
        call: echo, to: {status: "200"} => an integer never equals a string
        absent: pods, selector: "app=a,app=b" => no value of `app`
        absent: pods, selector: "x,app in (a,b),app notin (b,a)" => no value of `app`
        absent: pods, selector: "app=a,!app" => no value of `app`
        absent: pods, selector: "app in (a,b),app!=a,tier,tier!=a,!x,y="
        expect: gadgets, to: {spec: {model: "2"}}, count: 0 => it matches `^v[0-9]+$`
        expect: gadgets, to: {spec: {model: v2}}, count: 0
        expect: events, to: {involvedObject: {kind: pod}}, count: 0 => did you mean `Pod`?
        expect: pods, to: {metadata: {ownerReferences: [{kind: widgets}]}}, count: 0 => did you mean `Widget`?
        expect: pods, to: {metadata: {ownerReferences: [{kind: Widget}, {kind: postgresql}]}}
        expect: deployments, to: {apiVersion: v1}, count: 0 => it matches `^apps/`
        expect: deployments, to: {apiVersion: apps/v1}, count: 0
        expect: pods, cel: "self.apiVersion != 'core/v1'" => it matches `^v1$`
        expect: pods, cel: "self.apiVersion == 'v1' && self.apiVersion.startsWith('v')"
        expect: pvc, to: {spec: {accessModes: [RWO]}}, count: 0 => the value is never
        absent: pod/Web => no Pod can have the name
        absent: Team/pod/a => no namespace can have the name
        absent: a/pod/a, namespace: b => another namespace
        absent: tokenreview/a => never stores
        pod: web_0, becomes: ready => no Pod can have the name
        patch: widget/a, with: {status: {phase: Up}} => ignores `status`
        status: gadget/a, with: {spec: {colour: Red}} => cannot write `spec`
        status: gadget/a, with: {status: {phase: Up}} => cannot write `status`
        patch: "cm/a", with: {data: {a: "${objects('pods')[0].?spec.?nodename}"}} => did you mean `nodeName`?
        patch: gadget/a, with: {status: {phase: Up}}
        status: gadget/a, with: {status: Up}
        expect: gadgets, to: {spec: {color: Red, port: http, other: null}}
        expect: services, to: {spec: {ports: [{targetPort: 80}, {targetPort: http}]}}
        expect: tally, to: {words: {a: null}}
        expect: pods, to: {spec: {priority: "${1 + 1}"}}
        "#,
    );
}

#[test]
fn a_secrets_value_must_be_compared_as_base64() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: changeme}, data: {b: deadbeef}}";
    let table = r#"
        to: {data: {a: changeme}}, count: 0 => in plain text
        cel: self.data.a != 'changeme' => in plain text
        cel: string(base64.decode(self.data.a)) != 'changeme'
        to: {data: {a: Y2hhbmdlbWU=, b: deadbeef}}
    "#;
    judge(
        &format!("steps: [{{apply: {secret}}}, {{expect: secrets, @}}]"),
        table,
    );
}

#[test]
fn cel_must_fit_the_schema() {
    let table = r#"
        !has(self.status.phse) => did you mean `phase`?
        !self.?status.?phse.hasValue() => did you mean `phase`?
        !('phse' in self.status) => did you mean `phase`?
        !self.status[?'phse'].hasValue() => did you mean `phase`?
        !has(self.spec.containers.image) => a list has no field `image`
        !has(self.metadata.labels.app.name) => a string has no field `name`
        self.spec.containers.all(c, !has(c.imag)) => did you mean `image`?
        self.spec.containers.all(i, c, !has(c.imag)) => did you mean `image`?
        self.?status.?conditions.orValue([]).all(c, !has(c.reson)) => did you mean `reason`?
        !has(self.?status.orValue({}).phse) => did you mean `phase`?
        !has(self.spec.containers.filter(c, c.name == 'a')[0].imag) => did you mean `image`?
        self.spec.containers.map(c, c.resources).all(r, !has(r.limit)) => did you mean `limits`?
        cel.bind(s, self.status, !has(s.phse)) => did you mean `phase`?
        self.spec.priority != '1' => an integer never equals a string
        self.status.conditions.all(c, c.status != true) => a string never equals a boolean
        self.status.conditions.all(c, c != 'Ready') => a map never equals a string
        !('Ready' in self.status.conditions) => never equals
        self.?status.?phase != 'Failed' => orValue
        self.?status != null => orValue
        self.?status.?phase.orValue('') != 'Faild' => did you mean `Failed`?
        !(self.status.phase in ['Pending', 'Faild']) => did you mean `Failed`?
        self.metadata.name != 'web-*' => CEL has no `*`
        self.metadata.creationTimestamp != now() => timestamp
        self.metadata.finalizers != [1] => never equals
        self.spec.overhead.memory != '1024Mi' => the server writes
        size(self.spec.containers) != '1' => never equals
        !self.spec.containers.contains('a') => is for a string
        objects('secrets').all(s, !has(s.stringData)) => can only be written
        objects('widgets').all(w, !has(w.status.phse)) => did you mean `phase`?
        objects('gadgets').all(g, !has(g.spec.color)) => did you mean `colour`?
        size(objects('pods', 'far')) == 0 => unknown cluster
        !has(service('tally').wrods) => did you mean `words`?
        size(objects('pods')) >= 0 => cannot fail
        objects('pods').all(p, true) => cannot fail
        has(self.spec.nodeName) || !has(self.spec.nodeName) => cannot fail
        self.metadata.uid == self.metadata.uid => cannot fail
        self.?status.?phase == optional.of('Running')
        self.?spec.?priority.orValue('none') != 'none'
        self.metadata.deletionTimestamp != null && self.metadata.name < 'Z'
        self.metadata.?labels[?'app.kubernetes.io/name'].orValue('') in ['', 'a']
        self.metadata.labels.all(key, value, key != value)
        self.spec.priority == 1.0 && self.spec.containers != [] && size(self.spec.containers) > 0
        timestamp(self.metadata.creationTimestamp) <= now() - duration('1s')
        quantity(self.spec.overhead.memory) == quantity('1024Mi')
        (objects('nodes') + objects('pods')).all(o, has(o.metadata.namespace) || has(o.spec.taints))
        objects('gadgets').all(g, has(g.spec.other) && g.spec.port != 1 && g.spec.port != 'a')
        !has(dyn(self.status).phse) && type(self.spec.priority) == int
        self.metadata.__namespace__ == 'default' && 1 in {1: 'a'}
    "#;
    judge(r#"steps: [{expect: pod/a, cel: "@"}]"#, table);
    judge(
        r#"steps: [{remember: pod/a, as: self_}, {expect: cm/a, cel: "@"}]"#,
        &table.replace("self", "self_"),
    );
    judge(
        r#"always: ["@"]"#,
        &table.replace("self", "objects('pods')[0]"),
    );
}
