use serde_json::{Value, json};

use super::*;

fn value(text: &str) -> Value {
    parse(text).unwrap()[0].to_json()
}

fn error(text: &str) -> String {
    parse(text).unwrap_err().to_string()
}

/// The right sides are what `kubectl label --local -o json` 1.34 printed.
#[test]
fn scalars_and_keys_are_read_as_kubectl_reads_them() {
    assert_eq!(
        value("[y, yes, yEs, N, on, oN, off, ~, Null, nUll]").to_string(),
        r#"[true,true,"yEs",false,true,"oN",false,null,null,"nUll"]"#
    );
    assert_eq!(
        value("[0644, 089, 0o17, 0X1f, -0x1f, 0b101, 1_000, +1, -0, 0_8]"),
        json!([420, 89, 15, 31, -31, 5, 1000, 1, 0, 8])
    );
    assert_eq!(
        value("[1.0, 1e3, 1.5, .5, 5., 1_0.5, 1e21]"),
        json!([1, 1000, 1.5, 0.5, 5, 10.5, 1e21])
    );
    assert_eq!(
        value("[_1, 1e400, 12:30, 2001-01-01, 0x, 1e, +, '1']"),
        json!(["_1", "1e400", "12:30", "2001-01-01", "0x", "1e", "+", "1"])
    );
    assert_eq!(
        value("[!!str 1, !!int '3', !!binary aGk=, !foo 12, ! 12]"),
        json!(["1", 3, "hi", "12", "12"])
    );
    assert_eq!(
        value("{y: 1, 1.50: 2, 0x10: 3, e: }"),
        json!({"true": 1, "1.5": 2, "16": 3, "e": null})
    );
}

#[test]
fn merge_keys_apply_in_kubectls_order() {
    let merged = value(
        "b: &b {a: 1, b: 2}\nbefore: {a: 5, <<: *b}\nafter: {<<: *b, a: 5}\nlist: {<<: [{a: 9}, *b]}",
    );
    assert_eq!(
        [
            &merged["before"]["a"],
            &merged["after"]["a"],
            &merged["list"]["a"]
        ],
        [1, 5, 9]
    );
    assert_eq!(value("{'<<': 3}"), json!({"<<": 3}));
}

#[test]
fn json_with_tabs_and_surrogates_is_yaml_too() {
    assert_eq!(
        value("{\n\t\"a\":\t[\n\t\t\"\\ud83d\\ude00\\/\"\n\t]\n}"),
        json!({"a": ["😀/"]})
    );
}

#[test]
fn empty_documents_and_lists_dissolve() {
    let text = "---\n# Source: a\n---\nkind: List\nitems: [{kind: A}]\n---\n{apiVersion: v1, kind: PodList, items: [{}]}\n---\n";
    let found: Vec<_> = objects(parse(text).unwrap())
        .iter()
        .map(Node::to_json)
        .collect();
    assert_eq!(
        found,
        [
            json!({"kind": "A"}),
            json!({"apiVersion": "v1", "kind": "Pod"})
        ]
    );
}

#[test]
fn spans_cover_what_was_written() {
    let text = "é: 1\nmap:\n  a: [1, 2]\n\n# note\nlast: x\n";
    let document = &parse(text).unwrap()[0];
    assert_eq!(
        &text[document.get("map").unwrap().span.clone()],
        "a: [1, 2]"
    );
    assert_eq!(
        &text[document.entry("last").unwrap().key_span.clone()],
        "last"
    );
}

#[test]
fn slips_are_named() {
    assert_eq!(error("a:\n\tb: 1"), "line 2: a tab is used for indentation");
    assert_eq!(
        error("a:\n  b: c\n\td: 1"),
        "line 3: a tab is used for indentation"
    );
    assert_eq!(error("a: 1\nb: 2\na: 3"), "line 3: duplicate key `a`");
    assert_eq!(
        error("a: &a [*a]"),
        "line 1: an alias stands inside its own anchor"
    );
    assert!(error("name: {{ .Values.name }}").contains("template"));
}

#[test]
fn a_body_keeps_the_later_duplicate() {
    let body = parse_body(b"a: 1\na: 2").unwrap();
    assert_eq!(
        (body.value, body.duplicates),
        (
            json!({"a": 2}),
            vec![r#"line 2: key "a" already set in map"#.into()]
        )
    );
}

#[test]
fn limits_hold_with_aliases_expanded() {
    assert!(error(&"[".repeat(100_000)).contains("nesting"));
    let chain = |item: &dyn Fn(usize) -> String| -> String {
        (1..200).fold("a0: &a0 x\n".into(), |text, n| {
            format!("{text}a{n}: &a{n} [{}]\n", item(n - 1))
        })
    };
    assert!(error(&chain(&|n| format!("*a{n}"))).contains("nesting"));
    assert!(error(&chain(&|n| format!("*a{n}, *a{n}, *a{n}"))).contains("aliases expand"));
}

#[test]
fn encodings_give_one_text() {
    let units = || "\u{feff}a: é\r\n".encode_utf16();
    let little: Vec<_> = units().flat_map(u16::to_le_bytes).collect();
    let big: Vec<_> = units().flat_map(u16::to_be_bytes).collect();
    for bytes in [&little, &big, "\u{feff}a: é\r".as_bytes()] {
        assert_eq!(decode(bytes).unwrap(), "a: é\n");
    }
    for unmarked in [&little[2..], &big[2..]] {
        assert!(
            decode(unmarked)
                .unwrap_err()
                .contains("UTF-16 without a byte order mark")
        );
    }
    assert!(
        decode(&little[..little.len() - 1])
            .unwrap_err()
            .contains("is not UTF-16LE")
    );
    assert!(
        decode(b"a: 1\nb: \xe9")
            .unwrap_err()
            .starts_with("line 2 is not UTF-8")
    );
}

#[test]
fn a_list_does_not_copy_a_huge_type_into_its_items() {
    let long = "a".repeat(1000);
    let items = |api_version: &str, kind: &str| {
        objects(
            parse(&format!(
                "{{apiVersion: {api_version}, kind: {kind}List, items: [{{}}, {{}}]}}"
            ))
            .unwrap(),
        )
    };
    assert_eq!(
        items("v1", "Pod")[1]
            .get("apiVersion")
            .and_then(Node::as_str),
        Some("v1")
    );
    assert!(items(&long, "Pod")[1].get("apiVersion").is_none());
    assert_eq!(items("v1", &long).len(), 1);
}
