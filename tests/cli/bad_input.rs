//! What is refused before anything runs: exit code 2, with the file, the line and the cause.

use rstest::rstest;

use crate::folder::{CATS, Folder, PASSING};

/// Each case is added to a passing scenario of six lines.
#[rstest]
#[case::key("alwyas: [x]", "7:1", "did you mean `always`?")]
#[case::step("  - expcet: pod/a", "7:5", "did you mean `expect`?")]
#[case::step_key("    witin: 5s", "7:5", "did you mean `within`?")]
#[case::two_steps("    delete: pod/a", "7:5", "`expect` and `delete` are two steps")]
#[case::stray_dash("  - within: 5s", "7:5", "this step does nothing")]
#[case::empty_option("    cel:", "7:5", "`cel` has no value")]
#[case::kind("  - absent: confgmap/a", "7:13", "did you mean `configmap`?")]
#[case::kind_of_object(
    "  - apply: {apiVersion: v1, kind: Secrte}",
    "7:35",
    "did you mean `Secret`?"
)]
#[case::api_version(
    "  - apply: {apiVersion: v1, kind: Job}",
    "7:35",
    "did you mean `apiVersion: batch/v1`?"
)]
#[case::kind_in_cel("always: [size(objects('podz')) == 0]", "7:24", "unknown kind `podz`")]
#[case::kind_in_never("never: [{resource: secrtes}]", "7:20", "did you mean `secrets`?")]
#[case::verb("never: [{verb: delte}]", "7:16", "did you mean `delete`?")]
#[case::subresource("never: [{resource: pods/stauts}]", "7:20", "did you mean `status`?")]
#[case::path_without_service("never: [{path: /a}]", "7:16", "no request can match this")]
#[case::field_in_to(
    "  - {expect: pod/a, to: {status: {phse: null}}}",
    "7:35",
    "did you mean `phase`?"
)]
#[case::field_in_list(
    "  - {expect: pod/a, to: {spec: {containers: [{imag: a}]}}}",
    "7:47",
    "`spec.containers[0].imag`"
)]
#[case::field_in_patch("  - {patch: cm/a, with: {dta: {}}}", "7:26", "did you mean `data`?")]
#[case::field_in_status(
    "  - {status: pod/a, with: {phse: Failed}}",
    "7:28",
    "unknown field `status.phse` in a Pod"
)]
#[case::custom_field(
    "  - {expect: etcdcluster/a, to: {spec: {sise: null}}}",
    "7:41",
    "did you mean `size`?"
)]
#[case::selector("  - {absent: pods, selector: 'a in b'}", "7:30", "invalid selector")]
#[case::file("  - apply: god.yaml", "7:12", "did you mean `good.yaml`?")]
#[case::include_cycle("include: [a.yaml]", "7:11", "cycle")]
#[case::no_crd("crds: [good.yaml]", "7:8", "no CustomResourceDefinition")]
#[case::cel_syntax("    cel: self.data ==", "7:21", "invalid CEL")]
#[case::cel_name("    cel: slef.data == 1", "7:10", "did you mean `self`?")]
#[case::cel_function("    cel: sise(self.data) == 1", "7:10", "did you mean `size`?")]
#[case::cel_lost_negation("    cel: ! has(self.data)", "7:10", "leading `!`")]
#[case::shell_variable("  - delete: cm/${HOME}", "7:18", "write `$${`")]
#[case::constant("always: [1 + 1 == 2]", "7:10", "this check cannot fail")]
#[case::never_false("never: [{cel: 1 == 2}]", "7:15", "this check cannot fail")]
#[case::never_fault("  - {fault: error, times: 0}", "7:27", "never happens")]
#[case::fault("  - fault: lost-repy", "7:12", "did you mean `lost-reply`?")]
#[case::duration("  - advance: 30", "7:14", "`30` is not a duration")]
#[case::nameless_write("  - delete: pods", "7:13", "which pods?")]
#[case::release("  - release: a", "7:5", "unknown hold `a`")]
#[case::thaw("  - thaw: pods", "7:5", "freezes pods")]
#[case::cluster("  - {absent: pod/a, in: far}", "7:25", "unknown cluster `far`")]
#[case::stand_in("services: {ectd: {}}", "7:12", "did you mean `etcd`?")]
#[case::stand_in_state("services: {s3: {bukets: {}}}", "7:17", "did you mean `buckets`?")]
#[case::setting("settings: {controlers: []}", "7:12", "did you mean `controllers`?")]
#[case::setting_value(
    "  - {restart: operator, with: {controllers: [restor]}}",
    "7:46",
    "did you mean `restore`?"
)]
#[case::snapshot_name("  - snapshot: ../a", "7:15", "expected a name")]
#[case::reasonless("explore: {allow: [{target: cm/a}]}", "7:19", "`reason` is missing")]
#[case::tab("\tcel: a", "7:1", "a tab is used for indentation")]
#[case::no_break_space("    cel:\u{a0}a\n    for: 1s", "7:5", "no-break space")]
#[case::duplicate("    to: {}", "7:5", "duplicate key `to`")]
#[case::second_document("---\na: b", "8:1", "a second document")]
fn a_slip_is_named_and_nothing_runs(
    #[case] addition: &str,
    #[case] place: &str,
    #[case] cause: &str,
) {
    let folder = Folder::new()
        .with("a.yaml", format!("{PASSING}{addition}\n"))
        .with("good.yaml", PASSING);
    folder
        .understudy("check a.yaml")
        .exits(2)
        .says(&format!("a.yaml:{place}"))
        .says(cause);
    folder
        .understudy("run .")
        .exits(2)
        .says(cause)
        .ends_with("0 passed, 0 failed, 0 skipped");
}

#[rstest]
#[case::empty("# nothing\n", "the file is empty")]
#[case::no_description("steps: [{absent: pod/a}]", "has no `description`")]
#[case::no_expectation(
    "description: a\nsteps: [{advance: 1s}, {snapshot: a}]",
    "has no expectation"
)]
#[case::manifest(
    "apiVersion: v1\nkind: Secret",
    "a Kubernetes manifest, not a scenario"
)]
#[case::list("- a", "expected a scenario")]
#[case::too_large(&"#".repeat(3 << 20), "size limit of 2 MiB")]
#[case::too_deep(&"[".repeat(100_000), "deeper than the limit")]
#[case::alias_bomb(&alias_bomb(), "aliases expand past the limit")]
fn a_file_that_is_no_scenario_is_refused(#[case] text: &str, #[case] cause: &str) {
    Folder::new()
        .with("a.yaml", text)
        .run("a.yaml")
        .exits(2)
        .says("a.yaml")
        .says(cause);
}

fn alias_bomb() -> String {
    let level = |n: usize| {
        format!(
            "x-{}: &a{} [{}]\n",
            n + 1,
            n + 1,
            format!("*a{n}, ").repeat(9)
        )
    };
    "x-0: &a0 lol\n".to_owned() + &(0..12).map(level).collect::<String>()
}

#[test]
fn a_fault_in_a_shared_file_is_told_once_at_its_own_line() {
    let scenario = format!("{PASSING}include: [_shared.yaml]\n");
    let folder = Folder::new()
        .with("a.yaml", &scenario)
        .with("b.yaml", &scenario);
    folder.write("_shared.yaml", "given: [fixtures/pod.yaml]\n");
    folder.write(
        "fixtures/pod.yaml",
        "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nsepc: {}\n",
    );
    let ran = folder.understudy("check .").exits(2).says("1 problem");
    insta::assert_snapshot!(ran.text, @r"
    error: unknown field `sepc` in a Pod
     --> fixtures/pod.yaml:4:1
      |
    4 | sepc: {}
      | ^^^^
      |
      = help: did you mean `spec`?

    1 problem
    ");
}

#[rstest]
#[case::path("scenaros", "did you mean `scenarios`?")]
#[case::only_shared_files("scenarios/_b.yaml", "there is no scenario in")]
#[case::tag("--tag fsat", "did you mean `fast`?")]
#[case::empty_shard("--shard 2/2", "shard 2/2 is empty")]
#[case::shard("--shard 3/2", "K from 1 to N")]
#[case::jobs("--jobs 0", "--jobs")]
#[case::crds("--crds nowhere", "cannot read nowhere")]
#[case::role("--role role.yaml", "no Role or ClusterRole")]
#[case::pause("--pause 2", "no scenario has a step 2")]
#[case::kubeconfig("--cluster nowhere", "nowhere")]
#[case::replay("--replay nowhere", "nowhere")]
#[case::report("--junit scenarios/a.yaml/out.xml", "cannot write")]
#[case::report_over_a_scenario("--json scenarios/a.yaml", "would be overwritten")]
#[case::report_over_a_json_scenario("--json b.json", "would be overwritten")]
#[case::report_over_a_kubeconfig("--trace config", "would be overwritten")]
#[case::report_over_other_json("--json package.json", "would be overwritten")]
#[case::report_over_a_page("--conformance README.md", "would be overwritten")]
#[case::report_over_other_html("--html index.html", "would be overwritten")]
#[case::one_misspelt_tag("--tag fast --tag slwo", "no scenario has the tag `slwo`")]
#[case::unused_shared_file("scenarios/a.yaml scenarios/_b.yaml", "no scenario uses it")]
#[case::report_to_a_dash("--json -", "is not a file")]
#[case::two_reports_in_one_file("--json out --junit ./out", "is named for two reports")]
fn an_unusable_flag_is_refused(#[case] flags: &str, #[case] cause: &str) {
    let scenario = format!("{PASSING}tags: [fast]\n");
    let folder = Folder::new()
        .with("scenarios/a.yaml", &scenario)
        .with("scenarios/_b.yaml", "");
    folder.write("role.yaml", "{apiVersion: v1, kind: ServiceAccount}");
    folder.write(
        "b.json",
        r#"{"description": "No pods.", "steps": [{"absent": "pods"}]}"#,
    );
    folder.write("config", "apiVersion: v1\nkind: Config\n");
    folder.write("package.json", r#"{"version": "1.0.0"}"#);
    folder.write("README.md", "# Mine\n");
    folder.write("index.html", "<!doctype html><title>Mine</title>");
    folder.run(flags).exits(2).says(cause);
    assert_eq!(folder.read("scenarios/a.yaml"), scenario);
}

#[test]
fn two_files_may_not_share_a_snapshot() {
    Folder::new()
        .with("a.yaml", PASSING)
        .with("a.yml", PASSING)
        .run(".")
        .exits(2)
        .says("would share one snapshot");
}

#[test]
fn check_refuses_a_crd_that_no_cluster_would_take() {
    let folder = Folder::new()
        .with("a.yaml", PASSING)
        .with("b.yaml", format!("{PASSING}crds: [cat.yaml]\n"));
    folder.write("cat.yaml", CATS);
    folder
        .understudy("check a.yaml b.yaml --crds cat.yaml")
        .exits(0);
    folder.write("cat.yaml", CATS.replace("Namespaced", "namespaced"));
    for arguments in ["check a.yaml --crds cat.yaml", "check b.yaml"] {
        folder
            .understudy(arguments)
            .exits(2)
            .says("spec.scope")
            .says("cat.yaml");
    }
}

#[test]
fn an_error_quotes_no_case_variable_that_a_secret_reads() {
    let scenario = "\
description: A Secret is there.
cases: {one: {word: hunter2-first, unused: 1}, two: {word: hunter2-second}}
given: [{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {p: '${case.word}'}}]
steps: [{expect: secret/a}]
";
    let folder = Folder::new().with("a.yaml", scenario);
    folder
        .run("a.yaml")
        .exits(2)
        .says("cases:")
        .never_says("hunter2");
}

#[rstest]
#[case::only_the_included_file_reads_it("A Secret is there.", "_secret.yaml")]
#[case::both_files_read_it("A Secret holds ${case.word}.", "_secret.yaml")]
#[case::a_later_include_is_missing(
    "A Secret holds ${case.word}.",
    "[_secret.yaml, '${case.lost}']"
)]
fn an_error_quotes_no_case_variable_that_an_included_secret_reads(
    #[case] description: &str,
    #[case] include: &str,
) {
    let scenario = format!(
        "{{description: '{description}', cases: {{one: {{word: hunter2-first, unused: 1}}}}, \
         include: {include}, steps: [{{expect: secret/a}}]}}"
    );
    let secret = "given: [{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {p: '${case.word}'}}]";
    let folder = Folder::new()
        .with("a.yaml", &scenario)
        .with("_secret.yaml", secret);
    folder
        .run("a.yaml")
        .exits(2)
        .says("a.yaml:1:")
        .never_says("hunter2");
}

#[test]
fn a_case_variable_is_refused_where_there_are_no_cases_unless_it_is_escaped() {
    let scenario = |value: &str| {
        format!(
            "description: A ConfigMap is there.
given: [{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{p: '{value}'}}}}]
steps: [{{expect: configmap/a, cel: \"self.data.p == '$' + '{{case.word}}'\"}}]"
        )
    };
    let folder = Folder::new()
        .with("a.yaml", scenario("${case.word}"))
        .with("b.yaml", scenario("$${case.word}"));
    folder
        .run("a.yaml")
        .exits(2)
        .says("the scenario has no `cases`")
        .says("a.yaml:2:");
    folder.run("b.yaml").exits(0);
}
