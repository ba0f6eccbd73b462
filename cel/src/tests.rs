//! The functions that a CRD's rules cannot reach. The recorded cases in `tests/api-cases` check the
//! others.

use std::collections::BTreeMap;

use crate::{Program, Val};

fn eval(source: &str) -> Result<Val, String> {
    Program::compile(source)
        .unwrap()
        .eval(&BTreeMap::new())
        .map_err(|failure| failure.to_string())
}

#[test]
fn scenarios_have_more_functions_than_rules() {
    for source in [
        "'aé'.reverse() == 'éa' && jsonpatch.escapeKey('a/b~') == 'a~1b~0'",
        "base64.encode(b'a') == 'YQ==' && base64.decode('YQ==') == b'a' && base64.decode('YQ') == b'a'",
        "lists.range(3) == [0, 1, 2] && ['a', 'b'].join() == 'ab' && ['a', 'b'].join('-') == 'a-b'",
        "math.greatest(1, 2.5) == 2.5 && math.least([3, 1, 2]) == 1",
        "math.abs(-2) == 2 && math.sign(-0.5) == -1.0 && math.sign(0.0) == 0.0 && math.sign(3u) == 1u",
        "[math.ceil(1.2), math.floor(-1.2), math.round(2.5), math.trunc(-1.7), math.sqrt(9.0)] == [2, -2, 3, -1, 3]",
        "quantity('-1m').sign() == -1",
    ] {
        assert_eq!(eval(source), Ok(true.into()), "{source}");
    }
}

#[test]
fn unusable_arguments_are_errors() {
    for (source, cause) in [
        ("math.least([])", "empty list"),
        ("math.greatest('a', 'b')", "no such overload"),
        ("math.abs(-9223372036854775807 - 1)", "overflow"),
        ("base64.decode('*')", "Invalid"),
        ("lists.range(-1)", "non-negative"),
        ("lists.range(1000000000)", "cost limit"),
        ("[1].join()", "invalid input"),
        ("'%.999999999f'.format([1.0])", "precision"),
        (
            "quantity('1').compareTo(semver('1.0.0'))",
            "no such overload",
        ),
    ] {
        assert!(
            eval(source).is_err_and(|error| error.contains(cause)),
            "{source}"
        );
    }
}
