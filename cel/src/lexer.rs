//! Text to tokens.

use super::{SyntaxError, Val};

#[derive(Clone)]
pub(super) enum Token<'a> {
    Name(&'a str),
    /// An integer literal without its sign, which decides whether it fits.
    Integer(u64),
    Literal(Val),
    Symbol(&'static str),
    End,
}

/// A token and where it lies.
pub(super) type Spanned<'a> = (Token<'a>, std::ops::Range<usize>);

const SYMBOLS: [&str; 25] = [
    "==", "!=", "<=", ">=", "&&", "||", "<", ">", "(", ")", "[", "]", "{", "}", ".", ",", "?", ":",
    "+", "-", "*", "/", "%", "!", "in",
];

/// The tokens of a text, ending with [`Token::End`].
pub(super) fn tokens(source: &str) -> Result<Vec<Spanned<'_>>, SyntaxError> {
    let mut tokens = Vec::new();
    let mut rest = source;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', '\u{c}']);
        let offset = source.len() - rest.len();
        if rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, after)| after);
        } else if rest.is_empty() {
            tokens.push((Token::End, offset..offset));
            return Ok(tokens);
        } else {
            let (token, length) = token(rest).map_err(|message| SyntaxError { message, offset })?;
            tokens.push((token, offset..offset + length));
            rest = &rest[length..];
        }
    }
}

fn unrecognized(text: &str) -> String {
    format!("Syntax error: token recognition error at: '{text}'")
}

fn token(rest: &str) -> Result<(Token<'_>, usize), String> {
    if rest
        .strip_prefix('.')
        .unwrap_or(rest)
        .starts_with(|c: char| c.is_ascii_digit())
    {
        return number(rest);
    }
    let word = &rest[..rest
        .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .unwrap_or(rest.len())];
    let prefix = word.to_ascii_lowercase();
    if matches!(prefix.as_str(), "" | "r" | "b" | "br")
        && rest[word.len()..].starts_with(['\'', '"'])
    {
        let (bytes, length) = quoted(
            &rest[word.len()..],
            prefix.contains('r'),
            prefix.contains('b'),
        )?;
        let literal = if prefix.contains('b') {
            Val::Bytes(bytes.into())
        } else {
            Val::from(&*String::from_utf8_lossy(&bytes))
        };
        return Ok((Token::Literal(literal), word.len() + length));
    }
    let token = match word {
        "true" | "false" => Token::Literal(Val::Bool(word == "true")),
        "null" => Token::Literal(Val::Null),
        "" | "in" => {
            let symbol = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol));
            let shown = if rest.starts_with(['=', '&', '|']) {
                2
            } else {
                1
            };
            let symbol = symbol
                .ok_or_else(|| unrecognized(&rest.chars().take(shown).collect::<String>()))?;
            return Ok((Token::Symbol(symbol), symbol.len()));
        }
        _ => Token::Name(word),
    };
    Ok((token, word.len()))
}

fn number(rest: &str) -> Result<(Token<'static>, usize), String> {
    let digits_from = |start: usize, radix: u32| {
        start
            + rest[start..]
                .chars()
                .take_while(|c| c.is_digit(radix))
                .count()
    };
    let (start, radix) = if rest.starts_with("0x") && digits_from(2, 16) > 2 {
        (2, 16)
    } else {
        (0, 10)
    };
    let whole = digits_from(start, radix);
    let mut end = whole;
    if radix == 10 && rest[end..].starts_with('.') && digits_from(end + 1, 10) > end + 1 {
        end = digits_from(end + 1, 10);
    }
    if radix == 10 && rest[end..].starts_with(['e', 'E']) {
        let power = end + 1 + usize::from(rest[end + 1..].starts_with(['+', '-']));
        if digits_from(power, 10) > power {
            end = digits_from(power, 10);
        }
    }
    if end > whole {
        let double = rest[..end]
            .parse()
            .ok()
            .filter(|double: &f64| double.is_finite());
        return Ok((
            Token::Literal(Val::Double(double.ok_or("invalid double literal")?)),
            end,
        ));
    }
    let integer =
        u64::from_str_radix(&rest[start..end], radix).map_err(|_| "invalid int literal")?;
    Ok(if rest[end..].starts_with(['u', 'U']) {
        (Token::Literal(Val::Uint(integer)), end + 1)
    } else {
        (Token::Integer(integer), end)
    })
}

/// The content of the literal that starts `text`, and the literal's length.
fn quoted(text: &str, raw: bool, bytes: bool) -> Result<(Vec<u8>, usize), String> {
    let quote = ["\"\"\"", "'''"]
        .into_iter()
        .find(|quote| text.starts_with(quote))
        .unwrap_or(&text[..1]);
    let mut content = Vec::new();
    let mut at = quote.len();
    while !text[at..].starts_with(quote) {
        let next = text[at..]
            .chars()
            .next()
            .filter(|c| quote.len() == 3 || !matches!(c, '\n' | '\r'));
        let mut c = next.ok_or_else(|| unrecognized(&text[..at]))?;
        at += c.len_utf8();
        if c == '\\' && !raw {
            let shown = text.ceil_char_boundary(at + 1);
            let (code, length) = escape(&text[at..]).ok_or_else(|| unrecognized(&text[..shown]))?;
            at += length;
            if bytes && length < 5 {
                content.push(code as u8);
                continue;
            }
            c = char::from_u32(code).ok_or("invalid unicode code point")?;
        }
        content.extend(c.encode_utf8(&mut [0; 4]).bytes());
    }
    Ok((content, at + quote.len()))
}

/// The code of the escape after a backslash, and its length.
fn escape(text: &str) -> Option<(u32, usize)> {
    let digits = |range: std::ops::Range<usize>, radix| {
        let digits = text
            .get(range.clone())
            .filter(|digits| !digits.starts_with('+'))?;
        Some((u32::from_str_radix(digits, radix).ok()?, range.end))
    };
    match text.chars().next()? {
        c @ ('\\' | '\'' | '"' | '`' | '?') => Some((c.into(), 1)),
        'x' | 'X' => digits(1..3, 16),
        'u' => digits(1..5, 16),
        'U' => digits(1..9, 16),
        '0'..='3' => digits(0..3, 8),
        c => Some(("abtnvfr".find(c)? as u32 + 7, 1)),
    }
}
