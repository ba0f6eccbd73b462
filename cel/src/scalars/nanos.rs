//! A count of billionths of any size.
//!
//! Only the groups of digits that are not zero are kept, so `1e999999999` costs no more than `1`.

use std::cmp::Ordering;
use std::fmt::Write;
use std::ops::{Add, Neg};

const GROUP: usize = 9;
const BASE: i64 = 1_000_000_000;

/// Groups of nine digits, the least significant first, each with the power of [`BASE`] that it
/// counts. Their signs may differ, which spares a difference from borrowing across a long gap.
#[derive(Debug, Clone, Default)]
pub(super) struct Nanos(Vec<(i64, i64)>);

impl Nanos {
    /// The number that has these decimal digits, followed by so many zeros.
    pub fn from_digits(digits: &[u8], zeros: i64) -> Self {
        let shift = 10_i64.pow((zeros % GROUP as i64) as u32);
        let number = |group: &[u8]| group.iter().fold(0, |sum, it| sum * 10 + i64::from(*it));
        let groups = digits.rchunks(GROUP).map(|group| number(group) * shift);
        Self::carried((zeros / GROUP as i64..).zip(groups))
    }

    /// Sums terms that come in the order of their places.
    fn carried(terms: impl IntoIterator<Item = (i64, i64)>) -> Self {
        let mut groups = Vec::new();
        let (mut place, mut sum) = (0, 0);
        for (next, term) in terms.into_iter().chain([(i64::MAX, 0)]) {
            while sum != 0 && place < next {
                groups.extend((sum % BASE != 0).then_some((place, sum % BASE)));
                sum /= BASE;
                place += 1;
            }
            place = next;
            sum += term;
        }
        Self(groups)
    }

    pub fn signum(&self) -> i64 {
        self.0.last().map_or(0, |(_, group)| group.signum())
    }

    /// The number, if it fits.
    pub fn exact(&self) -> Option<i128> {
        let mut groups = self.0.iter().rev().chain([&(0, 0)]);
        let top = self.0.last().map_or(0, |(place, _)| *place);
        let total = groups.try_fold((top, 0_i128), |(above, sum), &(place, group)| {
            let scale = i128::from(BASE).checked_pow((above - place).try_into().ok()?)?;
            Some((place, sum.checked_mul(scale)?.checked_add(group.into())?))
        });
        total.map(|(_, sum)| sum)
    }

    /// The low 64 bits of the number of steps, rounded away from zero. `step` divides a billion.
    pub fn wrapped(&self, step: i64) -> i64 {
        let term = |&(place, group): &(i64, i64)| match place {
            0 => group / step,
            _ => BASE
                .wrapping_pow((place - 1).min(64) as u32)
                .wrapping_mul(group * (BASE / step)),
        };
        self.rounded(step)
            .0
            .iter()
            .map(term)
            .fold(0, i64::wrapping_add)
    }

    /// The number rounded away from zero to a multiple of `step`, which divides a billion.
    pub fn rounded(&self, step: i64) -> Self {
        let lowest = self.0.first().filter(|(place, _)| *place == 0);
        let sign = self.signum();
        match lowest.map_or(0, |(_, group)| (-sign * group).rem_euclid(step)) {
            0 => self.clone(),
            lacking => self + &i128::from(sign * lacking).into(),
        }
    }

    /// The first digits of a number that is not zero, with its sign, and how many thousands they
    /// are to be multiplied by. There are about `most` digits at most.
    pub fn digits(&self, most: usize) -> (String, i64) {
        let sign = self.signum();
        let top = self.0.last().map_or(0, |(place, _)| *place);
        let near = |(place, _): &&(i64, i64)| top - place <= (most / GROUP) as i64;
        let mut groups = self.0.iter().filter(near).peekable();
        let bottom = groups.peek().map_or(0, |(place, _)| *place);
        let mut dense = Vec::new();
        let mut borrowed = 0;
        for place in bottom..=top {
            let group = groups.next_if(|(at, _)| *at == place);
            let sum = group.map_or(0, |(_, group)| sign * group) + borrowed;
            dense.push(sum.rem_euclid(BASE));
            borrowed = sum.div_euclid(BASE);
        }
        let mut text = String::new();
        for group in dense.iter().rev() {
            _ = write!(text, "{group:09}");
        }
        let all = text.trim_start_matches('0');
        let kept = all.trim_end_matches("000");
        let thousands = bottom * 3 + (all.len() - kept.len()) as i64 / 3;
        let minus = if sign < 0 { "-" } else { "" };
        ([minus, kept].concat(), thousands)
    }
}

impl From<i128> for Nanos {
    fn from(number: i128) -> Self {
        let base = i128::from(BASE);
        let rests = std::iter::successors(Some(number), |rest| Some(rest / base));
        let groups = rests.take_while(|rest| *rest != 0);
        Self::carried((0..).zip(groups.map(|rest| (rest % base) as i64)))
    }
}

impl Add for &Nanos {
    type Output = Nanos;

    fn add(self, other: Self) -> Nanos {
        let mut terms = [&self.0[..], &other.0[..]].concat();
        terms.sort_by_key(|(place, _)| *place);
        Nanos::carried(terms)
    }
}

impl Neg for &Nanos {
    type Output = Nanos;

    fn neg(self) -> Nanos {
        Nanos(
            self.0
                .iter()
                .map(|&(place, group)| (place, -group))
                .collect(),
        )
    }
}

impl Ord for Nanos {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.0 == other.0 {
            return Ordering::Equal;
        }
        (self + &-other).signum().cmp(&0)
    }
}

impl PartialOrd for Nanos {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Nanos {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Nanos {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_is_that_of_integers() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = || random.i128(-1001..1002) * 10_i128.pow(random.u32(..34));
        for _ in 0..5000 {
            let (one, other) = (draw(), draw());
            let (sum, exact) = (&Nanos::from(one) + &other.into(), one + other);
            assert_eq!(sum.exact(), Some(exact));
            assert_eq!(Nanos::from(one).cmp(&other.into()), one.cmp(&other));
            let away = (exact / 1000 + (exact % 1000).signum()) * 1000;
            assert_eq!(sum.rounded(1000).exact(), Some(away));
            assert_eq!(sum.wrapped(1000), (away / 1000) as i64);
            if exact != 0 {
                let (digits, thousands) = sum.digits(100);
                let zeros = "000".repeat(thousands as usize);
                assert_eq!(digits + &zeros, exact.to_string());
            }
        }
    }

    #[test]
    fn terms_far_apart_lose_nothing() {
        let (huge, one) = (Nanos::from_digits(&[1], 2_000_000_000), Nanos::from(1));
        let less = &huge + &-&one;
        assert!(less < huge && less.exact().is_none());
        assert_eq!(&huge + &-&less, one);
    }
}
