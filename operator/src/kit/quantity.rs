//! Compares resource quantities by value, since the API server respells them: `1024Mi` comes back
//! as `1Gi`.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

/// The value in thousandths, rounded up as the API server does for resources. `None` if it is no
/// quantity, is negative, or is absurdly large.
pub(crate) fn thousandths(quantity: &Quantity) -> Option<u128> {
    let text = quantity.0.strip_prefix('+').unwrap_or(&quantity.0);
    let (number, suffix) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(text.len()),
    );
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;

    let position = |units: &[&str]| {
        (0..)
            .zip(units)
            .find_map(|(index, unit)| (*unit == suffix).then_some(index))
    };
    let (binary, decimal): (u32, i32) =
        if let Some(index) = position(&["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
            (index, 0)
        } else if let Some(index) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
            (0, index.cast_signed() * 3 - 9)
        } else {
            (
                0,
                suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?.into(),
            )
        };
    let value = digits.checked_mul(1024u128.pow(binary))?;
    let exponent = decimal + 3 - i32::try_from(fraction.len()).ok()?;
    let scale = 10u128.checked_pow(exponent.unsigned_abs())?;
    if exponent < 0 {
        Some(value.div_ceil(scale))
    } else {
        value.checked_mul(scale)
    }
}

/// Whether two sets of resource requirements ask for the same amounts.
pub(crate) fn same_resources(
    one: Option<&ResourceRequirements>,
    other: Option<&ResourceRequirements>,
) -> bool {
    fn values(amounts: Option<&BTreeMap<String, Quantity>>) -> Vec<(&String, Option<u128>)> {
        amounts
            .into_iter()
            .flatten()
            .map(|(name, amount)| (name, thousandths(amount)))
            .collect()
    }
    let [one, other] = [one, other].map(|resources| {
        (
            values(resources.and_then(|r| r.requests.as_ref())),
            values(resources.and_then(|r| r.limits.as_ref())),
        )
    });
    one == other
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Option<u128> {
        thousandths(&Quantity(text.into()))
    }

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for (one, other) in [
            ("1Gi", "1024Mi"),
            ("0.5", "500m"),
            ("+1.5k", "15e2"),
            (".5Ki", "512"),
            ("1E", "1E18"),
        ] {
            assert!(
                value(one).is_some() && value(one) == value(other),
                "{one} and {other}"
            );
        }
        assert_eq!(
            ["2", "1500u", "1n", "0"].map(value),
            [2000, 2, 1, 0].map(Some)
        );
    }

    #[test]
    fn anything_else_has_no_value() {
        for text in [
            "", "lots", "Gi", "1GB", "1 Gi", "1.2.3", ".", "-1", "1K", "1e", "1e99",
        ] {
            assert_eq!(value(text), None, "{text}");
        }
    }
}
