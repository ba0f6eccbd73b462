use rstest::rstest;
use serde_json::json;

use super::*;

const ODD: &str = "p@ss/\"w&<d' é😀?>~";

fn holding(values: Value) -> Secrets {
    let mut secrets = Secrets::default();
    secrets.learn(&json!({ "stringData": values }));
    secrets
}

#[test]
fn a_copied_password_is_masked_and_a_user_name_is_not() {
    let secrets =
        holding(json!({"username": "postgres", "password": "correct horse", "pin": "12"}));
    assert_eq!(
        secrets.scrub("postgres:correct horse@db:12"),
        "postgres:<secret>@db:12"
    );
    assert_eq!(secrets.scrub("Y29ycmVjdCBob3JzZQ=="), MASK);
}

#[test]
fn nothing_is_left_of_values_that_overlap() {
    let secrets = holding(json!({"a": "première", "b": "première fois", "c": "fois de suite"}));
    assert_eq!(
        secrets.scrub("é première fois de suite, premièrepremière"),
        "é <secret>, <secret><secret>"
    );
}

#[rstest]
#[case::json(r#"p@ss/\"w&<d' é😀?>~"#)]
#[case::json_twice(r#"p@ss/\\\"w&<d' é😀?>~"#)]
#[case::json_of_go_php_and_python(r#"p@ss\/\"w\u0026\u003cd' \u00e9\ud83d\ude00?\u003e~"#)]
#[case::rust(r#"p@ss/\"w&<d\' \u{e9}\u{1f600}?>~"#)]
#[case::bytes(r#"p@ss/"w&<d\' \xc3\xa9\xf0\x9f\x98\x80?>~"#)]
#[case::yaml(r#"p@ss/\"w&<d' \xE9\U0001F600?>~"#)]
#[case::sql(r#"p@ss/"w&<d'' é😀?>~"#)]
#[case::shell(r#"p@ss/"w&<d'\'' é😀?>~"#)]
#[case::html("p@ss/&#34;w&amp;&lt;d&#x27; é😀?&gt;~")]
#[case::url("p%40ss/%22w%26%3cd%27%20%C3%A9%F0%9F%98%80%3F%3E~")]
#[case::form("p%40ss%2F%22w%26%3Cd%27+%C3%A9%F0%9F%98%80%3F%3E%7E")]
#[case::hex(&ODD.bytes().map(|byte| format!("{byte:02X}")).collect::<String>())]
#[case::listed_bytes(&format!("{:?}", ODD.as_bytes()).replace(['[', ']'], ""))]
#[case::url_safe_base64(&BASE64_URL_SAFE_NO_PAD.encode(ODD))]
#[case::base64_twice(&BASE64_STANDARD.encode(BASE64_STANDARD.encode(ODD)))]
fn an_escaped_or_encoded_copy_is_masked(#[case] copy: &str) {
    assert_eq!(
        holding(json!({"a": ODD})).scrub(&format!("[{copy}]")),
        "[<secret>]"
    );
}

#[test]
fn base64_is_masked_at_any_alignment() {
    for password in [ODD, "CNRY2x", "swordf", "abc"] {
        let secrets = holding(json!({ "password": password }));
        for (user, kept) in [("ab", "YWI6"), ("abc", "YWJj"), ("abcd", "YWJj")] {
            let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
            assert_eq!(
                secrets.scrub(&format!("auth-{encoded} x")),
                format!("auth-{kept}<secret> x"),
                "{password}"
            );
        }
    }
}

#[rstest]
#[case("short", "CNRY2x", "mysql -pCNRY2x", "mysql -p<secret>")]
#[case("password", "swordf", "/swordf/ swordfish", "/<secret>/ swordfish")]
#[case("a", "4711", "code 4711, build-4711", "code <secret>, build-4711")]
#[case(
    "a",
    "1",
    "db://u:1@h:1/1 password=1 --token 1 x=1",
    "db://u:<secret>@h:1/1 password=<secret> --token <secret> x=1"
)]
#[case(
    "code",
    "ab",
    r#"{"code": "ab", "b": "ab"}"#,
    r#"{"code": "<secret>", "b": "ab"}"#
)]
#[case(
    "password",
    "secret",
    "create secret/a, a secret",
    "create secret/a, a secret"
)]
#[case("tls", "true", "token: true", "token: true")]
#[case("a", "CNRY2", "db-CNRY2x", "db-<secret>x")]
#[case("a", "x7Q", "copy x7Q, ax7Q", "copy <secret>, ax7Q")]
#[case("a", "p@ss", "u-p@ss", "u-<secret>")]
#[case("a", "1Gi", "size 1Gi", "size 1Gi")]
#[case("a", "sword", "mysql -psword -pswords", "mysql -p<secret> -pswords")]
#[case("DB_PORT", "5432", "db:5432", "db:5432")]
fn a_short_value_is_masked_unless_it_is_there_by_chance(
    #[case] key: &str,
    #[case] value: &str,
    #[case] text: &str,
    #[case] masked: &str,
) {
    assert_eq!(holding(json!({ key: value })).scrub(text), masked);
}

#[test]
fn the_lines_and_the_passwords_of_a_file_are_masked_and_its_structure_is_not() {
    let secrets = holding(json!({
        "pem": "-----BEGIN KEY-----\r\nMIIEvQIBADANBg\r\nkqhkiG9w0BAQ==\r\n-----END KEY-----\r\n",
        "ini": "[default]\nregion = us-east-1\naws_secret_access_key = classified\napiVersion: v1\n",
        "json": r#"{"auths": {"r": {"password": "in-the-json"}}}"#,
        "url": "db://u:in%20the%20url@h",
    }));
    for part in [
        "MIIEvQIBADANBg",
        "kqhkiG9w0BAQ==",
        "classified",
        "in-the-json",
        "in the url",
    ] {
        assert_eq!(secrets.scrub(part), MASK);
    }
    let open = "-----BEGIN KEY-----\n[default]\nregion = us-east-1\napiVersion: v1";
    assert_eq!(secrets.scrub(open), open);
}

#[rstest]
#[case::login("admin:Hunter2x", "Hunter2x")]
#[case::pgpass("db:5432:*:app:Hunter2x\ndb:5432:*:other:x", "Hunter2x")]
#[case::registry(r#"{"auths": {"r": {"auth": "dTpIdW50ZXIyeA=="}}}"#, "Hunter2x")]
#[case::key_with_signs("A=b\nSIGNING_KEY=sk-Ab3/x_9", "sk-Ab3/x_9")]
fn a_password_within_a_value_is_masked(#[case] value: &str, #[case] part: &str) {
    assert_eq!(holding(json!({ "file": value })).scrub(part), MASK);
}

#[test]
fn a_copy_that_goes_on_in_the_next_line_of_a_log_is_masked() {
    let secrets = holding(json!({"a": "cut-in-two", "b": "ab\ncd\nef\ngh"}));
    let lines = secrets.scrub_lines(&["é cut-i", "n-two x", "", "is ab", "cd", "ef", "gh", "cd"]);
    assert_eq!(
        lines,
        [
            "é <secret>",
            "<secret> x",
            "",
            "is <secret>",
            MASK,
            MASK,
            MASK,
            "cd"
        ]
    );
}

#[test]
fn a_value_that_a_missing_space_joins_to_its_key_is_masked() {
    let secrets = holding(json!({"password:correct-horse": null}));
    assert_eq!(
        secrets.scrub("data[password:correct-horse]"),
        "data[password:<secret>]"
    );
}

#[test]
fn keys_numbers_and_variables_are_redacted() {
    let secrets = holding(json!({"a": "a-long-value", "b": "7", "c": "123456789"}));
    let mut value = json!({"a-long-value": 7, "n": 123_456_789, "env": [{"name": "DB_PASSWORD", "value": "7"}]});
    secrets.redact(&mut value);
    assert_eq!(
        value,
        json!({MASK: 7, "n": MASK, "env": [{"name": "DB_PASSWORD", "value": MASK}]})
    );
}

#[rstest]
#[case(
    "/b?X-Amz-Credential=id%2F1&X-Amz-Signature=ab12 x",
    "/b?X-Amz-Credential=<secret>&X-Amz-Signature=<secret> x"
)]
#[case("/c?sv=1&sig=a%2Bb", "/c?sv=1&sig=<secret>")]
#[case(
    r#"{"authorization": "Bearer a.b", "x": 1}"#,
    r#"{"authorization": "<secret>", "x": 1}"#
)]
#[case(
    "Authorization: AWS4-HMAC-SHA256 Credential=a, Signature=b",
    "Authorization: <secret>"
)]
#[case("token eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln", "token <secret>")]
#[case(
    "authorization: no use for eyJh.eyJz.c2ln",
    "authorization: no use for <secret>"
)]
fn credentials_that_no_secret_holds_are_masked(#[case] text: &str, #[case] masked: &str) {
    assert_eq!(Secrets::default().scrub(text), masked);
}

#[rstest]
fn words_that_only_look_like_credentials_stay(
    #[values(
        "rbac.authorization.k8s.io/v1",
        "authorization: enabled",
        "Authorization: Bearer $(T)",
        "/?signature=v4"
    )]
    text: &str,
) {
    assert_eq!(Secrets::default().scrub(text), text);
}

#[test]
fn lists_and_json_patches_are_masked() {
    let mut list = json!({"kind": "SecretList", "items": [{"data": {"a": "eA==", "b": ""}}]});
    Secrets::default().redact(&mut list);
    assert_eq!(list["items"][0]["data"], json!({"a": MASK, "b": ""}));
    let mut patch = json!([{"op": "add", "path": "/data/a", "value": "aW4tYS1wYXRjaA=="}]);
    let mut secrets = Secrets::default();
    secrets.learn(&patch);
    assert_eq!(secrets.scrub("in-a-patch"), MASK);
    blank(&mut patch);
    assert_eq!(patch[0]["value"], MASK);
}

#[test]
fn many_values_are_searched_in_few_passes() {
    let secrets = holding(
        (0..1000)
            .map(|index| (format!("k{index}"), format!("the-value-{index:04}")))
            .collect(),
    );
    assert!(secrets.batches.len() <= 10);
    assert_eq!(
        secrets.scrub("the-value-0000 the-value-0999 the-value-1000"),
        "<secret> <secret> the-value-1000"
    );
}

#[rstest]
#[case::flow("given: [{kind: Secret, metadata: {name: shown}, stringData: {a: x1, b: 'CANARY'}}]")]
#[case::kind_comes_last("data:\n  a: CANARY\nkind: Secret\nmetadata: {name: shown}")]
#[case::misspelt_field(
    "kind: Secret\nmetadata: {name: shown}\nstringDta:\n  a: |\n    CANARY\n    CANARY\n"
)]
#[case::reference("a: {kind: Secret, name: shown}")]
#[case::patch("steps: [{patch: secret/shown, with: {data: {a: CANARY}}}]")]
#[case::copy("a: {stringData: {a: CANARY-123}}\ncel: shown == 'CANARY-123'")]
#[case::bad_indentation("kind: Secret\ndata:\n  a: CANARY\n   b: CANARY\n\tc: CANARY\ntype: shown")]
#[case::open_brace("- {name: shown, stringData: {a: \"CANARY,\n    b: CANARY}")]
#[case::kubeconfig("users:\n- name: shown\n  user:\n    token: CANARY\n   oops: 1\n")]
fn a_quoted_file_shows_no_value(#[case] text: &str) {
    let shown = replace(
        text,
        Source::read(
            &crate::model::Location::start_of("", text.into()),
            Secrets::default(),
        )
        .hidden(),
        |_| MASK.into(),
    );
    assert!(
        !shown.contains("CANARY") && shown.contains("shown"),
        "{shown}"
    );
    assert_eq!(shown.lines().count(), text.lines().count());
}
