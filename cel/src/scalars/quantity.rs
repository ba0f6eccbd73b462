//! Resource quantities such as `500m` and `1.5Gi`: parsing, arithmetic and the canonical text.
//!
//! Follows `k8s.io/apimachinery/pkg/api/resource/quantity.go`.

use std::cmp::Ordering;
use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Sub};
use std::str::FromStr;

use super::nanos::Nanos;

const NANO: i128 = 1_000_000_000;
/// No request or stored object can hold a text with more digits.
const MOST_DIGITS: usize = 3 << 20;
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// The decimal suffixes from 10⁻⁹ upwards, in steps of a thousand.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// Why a text is not a quantity, in the real server's words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    /// The text is not a number with a suffix.
    #[error(
        "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
    )]
    Format,
    /// The number is malformed.
    #[error("unable to parse numeric part of quantity")]
    Numeric,
    /// The suffix is unknown.
    #[error("unable to parse quantity's suffix")]
    Suffix,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Notation {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

/// An amount, rounded up to billionths, that remembers its notation. Comparison ignores the
/// notation.
#[derive(Debug, Clone, Default)]
pub struct Quantity {
    nanos: Nanos,
    notation: Notation,
    /// Whether Go holds the amount as a big number, and not as 64 bits with a scale.
    is_big: bool,
}

/// The text that the real server stores for `text`.
///
/// That is the canonical form, except that a text which looks canonical is kept as it came (`+1`,
/// `1.500`).
pub fn canonical(text: &str) -> Result<String, QuantityError> {
    let text = text.trim();
    let parts = Parts::split(text)?;
    let quantity = parts.quantity()?;
    Ok(if parts.looks_canonical() {
        text.to_owned()
    } else {
        quantity.to_string()
    })
}

/// The Go struct that a stored quantity is parsed into, as Kubernetes dumps it for a hash.
pub fn go_struct(text: &str) -> String {
    let parsed = Parts::split(text).and_then(|parts| Ok((parts.quantity()?, parts)));
    let Ok((
        Quantity {
            nanos,
            notation,
            is_big,
        },
        parts,
    )) = parsed
    else {
        return go_struct("0");
    };
    let (mut value, mut scale, mut decimal) = (0, 0, "<nil>".to_owned());
    if is_big {
        let size = nanos.exact().map_or(u128::MAX, i128::unsigned_abs);
        let words = match size >> 64 {
            0 => size.to_string(),
            high => format!("{} {high}", size as u64),
        };
        decimal = format!(
            "{{unscaled:(big.Int){{neg:(bool){} abs:(big.nat)[{words}]}} scale:(inf.Scale)9}}",
            parts.negative
        );
    } else if notation == Notation::Binary {
        value = nanos.exact().unwrap_or(0) / NANO;
    } else {
        let digits = [parts.whole, parts.fraction].concat();
        value = digits.parse().unwrap_or(0) * i128::from(nanos.signum());
        scale = parts.power - parts.fraction.len() as i64;
    }
    let kept = if text == "0" || parts.looks_canonical() {
        text
    } else {
        ""
    };
    let format = match notation {
        Notation::Decimal => "DecimalSI",
        Notation::Binary => "BinarySI",
        Notation::Exponent => "DecimalExponent",
    };
    format!(
        "{{i:(resource.int64Amount){{value:(int64){value} scale:(resource.Scale){scale}}} \
         d:(resource.infDecAmount){{Dec:(*inf.Dec){decimal}}} s:(string){kept} Format:(resource.Format){format}}}"
    )
}

impl Quantity {
    /// A whole number of units.
    pub fn from_units(units: i64) -> Self {
        Self {
            nanos: (i128::from(units) * NANO).into(),
            ..Self::default()
        }
    }

    /// The amount in thousandths, rounded away from zero. It overflows as in Go.
    pub fn millis(&self) -> i64 {
        self.counted_in(1_000_000)
    }

    /// The amount in whole units, rounded away from zero. It overflows as in Go.
    pub fn units(&self) -> i64 {
        self.counted_in(NANO)
    }

    /// Beyond 64 bits, Go wraps a big number and takes any other for 0.
    fn counted_in(&self, step: i128) -> i64 {
        if self.is_big || self.fits(step) {
            self.nanos.wrapped(step as i64)
        } else {
            0
        }
    }

    fn fits(&self, step: i128) -> bool {
        let nanos = self.nanos.exact();
        nanos.is_some_and(|nanos| i64::try_from(nanos / step).is_ok())
    }

    /// The quantity rounded up to thousandths, which is the precision of resource lists.
    pub fn rounded_to_millis(&self) -> Self {
        Self {
            nanos: self.nanos.rounded(1_000_000),
            ..*self
        }
    }

    /// The amount, as near as a float comes.
    pub fn as_float(&self) -> f64 {
        if let Some(nanos) = self.nanos.exact() {
            return (nanos / NANO) as f64 + (nanos % NANO) as f64 / NANO as f64;
        }
        let (digits, thousands) = self.nanos.digits(400);
        let text = format!("{digits}e{}", thousands * 3 - 9);
        text.parse().unwrap_or_default()
    }

    /// -1, 0 or 1, by the sign of the amount.
    pub fn signum(&self) -> i64 {
        self.nanos.signum()
    }

    /// Whether the amount is zero.
    pub fn is_zero(&self) -> bool {
        self.signum() == 0
    }

    /// Whether the amount is below zero.
    pub fn is_negative(&self) -> bool {
        self.signum() < 0
    }
}

/// A quantity that also remembers whether Go holds it as a 64-bit count of whole units. Only then
/// does CEL take it for an integer, so `1k` is one and `1000m` is not.
#[derive(Debug, Clone)]
pub struct ScaledQuantity {
    /// The amount, which alone decides equality.
    pub amount: Quantity,
    counts_units: bool,
}

impl ScaledQuantity {
    /// Parses a quantity. Unlike the API's fields, this takes no space around it.
    pub fn parse(text: &str) -> Result<Self, QuantityError> {
        let parts = Parts::split(text)?;
        let counts_units = parts.is_small() && parts.power >= parts.fraction.len() as i64;
        Ok(Self {
            amount: parts.quantity()?,
            counts_units,
        })
    }

    /// A whole number of units.
    pub fn from_units(units: i64) -> Self {
        Self {
            amount: Quantity::from_units(units),
            counts_units: true,
        }
    }

    /// The number of units, if Go's `AsInt64` gives it.
    pub fn as_integer(&self) -> Option<i64> {
        (self.counts_units && self.amount.fits(NANO)).then(|| self.amount.units())
    }

    /// The sum or difference, at the finer scale of the terms that are not zero.
    pub fn combine(&self, other: &Self, operation: fn(&Quantity, &Quantity) -> Quantity) -> Self {
        let counts_units = [self, other]
            .iter()
            .all(|term| term.counts_units || term.amount.is_zero());
        Self {
            amount: operation(&self.amount, &other.amount),
            counts_units,
        }
    }
}

impl PartialEq for ScaledQuantity {
    fn eq(&self, other: &Self) -> bool {
        self.amount == other.amount
    }
}

/// A quantity's text, cut into its pieces.
struct Parts<'a> {
    negative: bool,
    has_digits: bool,
    /// The digits before the point, without leading zeros.
    whole: &'a str,
    fraction: &'a str,
    notation: Notation,
    /// The suffix's power: of two for the binary notation, else of ten.
    power: i64,
}

impl<'a> Parts<'a> {
    fn split(text: &'a str) -> Result<Self, QuantityError> {
        fn digits(text: &str) -> (&str, &str) {
            text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
        }
        let (whole, rest) = digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), digits);
        let exponent = suffix.trim_start_matches(|c| "eEinumkKMGTP".contains(c));
        if text.is_empty()
            || !digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))
                .1
                .is_empty()
        {
            return Err(QuantityError::Format);
        }
        let (notation, power) =
            if let Some(at) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
                (Notation::Decimal, at as i64 * 3 - 9)
            } else if let Some(at) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
                (Notation::Binary, at as i64 * 10)
            } else {
                let power = suffix
                    .strip_prefix(['e', 'E'])
                    .and_then(|power| power.parse::<i64>().ok());
                (
                    Notation::Exponent,
                    i64::from(power.ok_or(QuantityError::Suffix)? as i32),
                )
            };
        let has_digits = !whole.is_empty() || !fraction.is_empty();
        let whole = whole.trim_start_matches('0');
        Ok(Self {
            negative: text.starts_with('-'),
            has_digits,
            whole,
            fraction,
            notation,
            power,
        })
    }

    /// Whether the real parser computes this quantity in 64 bits; only then does it keep the text
    /// or accept no digits.
    fn is_small(&self) -> bool {
        let digits = (self.whole.len().max(1) + self.fraction.len()) as i64;
        match self.notation {
            Notation::Binary => self.fraction.is_empty() && 14 - digits - self.power * 3 / 10 >= 0,
            _ => digits <= 18 && self.power - self.fraction.len() as i64 >= -9,
        }
    }

    fn looks_canonical(&self) -> bool {
        self.is_small()
            && !self.whole.is_empty()
            && match self.notation {
                Notation::Binary => self.whole.parse::<u64>().is_ok_and(|value| value % 8 != 0),
                _ => {
                    (self.power - self.fraction.len() as i64) % 3 == 0
                        && ![self.whole, self.fraction].concat().ends_with("000")
                }
            }
    }

    fn quantity(&self) -> Result<Quantity, QuantityError> {
        if !self.has_digits && !self.is_small() {
            return Err(QuantityError::Numeric);
        }
        let mut digits: Vec<u8> = self
            .whole
            .bytes()
            .chain(self.fraction.bytes())
            .map(|digit| digit - b'0')
            .collect();
        let mut scale = 9 - self.fraction.len() as i64;
        match self.notation {
            Notation::Binary => multiply(&mut digits, 1 << self.power),
            _ => scale += self.power,
        }
        let (kept, dropped) = digits.split_at(
            digits
                .len()
                .saturating_sub(scale.min(0).unsigned_abs() as usize),
        );
        let mut nanos = Nanos::from_digits(kept, scale.max(0));
        if dropped.iter().any(|digit| *digit != 0) {
            nanos = &nanos + &Nanos::from(1);
        }
        let mut notation = self.notation;
        if notation == Notation::Binary {
            let most = i128::from(i64::MAX) * NANO;
            match nanos.exact() {
                Some(1..NANO) => notation = Notation::Decimal,
                Some(exact) if exact <= most => {}
                _ => nanos = most.into(),
            }
        }
        Ok(Quantity {
            nanos: if self.negative { -&nanos } else { nanos },
            notation,
            is_big: !self.is_small(),
        })
    }
}

/// Multiplies a number given as decimal digits, most significant first.
fn multiply(digits: &mut Vec<u8>, factor: u128) {
    let mut carry = 0;
    for digit in digits.iter_mut().rev() {
        carry += u128::from(*digit) * factor;
        *digit = (carry % 10) as u8;
        carry /= 10;
    }
    digits.splice(0..0, carry.to_string().bytes().map(|digit| digit - b'0'));
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        Parts::split(text.trim())?.quantity()
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_zero() {
            return out.write_str("0");
        }
        let nanos = self.nanos.exact().unwrap_or(0);
        if self.notation == Notation::Binary && nanos % NANO == 0 && (nanos / NANO).abs() >= 1024 {
            let units = nanos / NANO;
            let steps = units.trailing_zeros() as usize / 10;
            let suffix = BINARY_SUFFIXES.get(steps).unwrap_or(&"");
            return write!(out, "{}{suffix}", units >> (10 * steps));
        }
        let (digits, steps) = self.nanos.digits(MOST_DIGITS);
        if self.notation == Notation::Exponent && steps != 3 {
            return write!(out, "{digits}e{}", steps * 3 - 9);
        }
        // Go has no suffix beyond `E`, and then writes none.
        let suffix = DECIMAL_SUFFIXES.get(steps as usize).unwrap_or(&"");
        write!(out, "{digits}{suffix}")
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl Add for &Quantity {
    type Output = Quantity;

    /// The sum keeps the notation of the first term that is not zero.
    fn add(self, other: Self) -> Quantity {
        Quantity {
            nanos: &self.nanos + &other.nanos,
            notation: if self.is_zero() { other } else { self }.notation,
            is_big: self.is_big || other.is_big,
        }
    }
}

impl Sub for &Quantity {
    type Output = Quantity;

    fn sub(self, other: Self) -> Quantity {
        self + &Quantity {
            nanos: -&other.nanos,
            ..*other
        }
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), |sum, term| &sum + &term)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_become_canonical() {
        for (text, stored) in [
            ("0.5", "500m"),
            ("1000m", "1"),
            ("1024Mi", "1Gi"),
            ("1.5Gi", "1536Mi"),
            ("0.1Ki", "102400m"),
            ("1000", "1k"),
            ("1e3", "1e3"),
            ("15e2", "1500"),
            ("1e-4", "100e-6"),
            ("0.0000000001", "1n"),
            ("-2048Ki", "-2Mi"),
            ("16Ei", "9223372036854775807"),
            ("0Gi", "0"),
            ("+1", "+1"),
            ("1e100", "10e99"),
        ] {
            assert_eq!(canonical(text).as_deref(), Ok(stored), "{text}");
        }
    }

    #[test]
    fn bad_texts_name_the_bad_part() {
        assert_eq!(canonical(""), Err(QuantityError::Format));
        assert_eq!(canonical("1 Gi"), Err(QuantityError::Format));
        assert_eq!(canonical("1GB"), Err(QuantityError::Format));
        assert_eq!(canonical("1K"), Err(QuantityError::Suffix));
    }

    #[test]
    fn no_text_panics() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..24))
                .filter_map(|_| random.choice(*b"09915.+-eEKim"))
                .map(char::from)
                .collect();
            if let Ok(quantity) = text.parse::<Quantity>() {
                assert!(
                    canonical(
                        &(&(&quantity + &quantity) - &quantity)
                            .rounded_to_millis()
                            .to_string()
                    )
                    .is_ok()
                );
            }
        }
    }
}
