//! Tokens to expressions, by precedence climbing.

use super::ast::{Access, Entry, Expr, Form, Kind, Macro};
use super::failure::NOWHERE;
use super::lexer::{self, Spanned, Token};
use super::{SyntaxError, Val, signatures};

const MAX_LENGTH: usize = 100_000;
/// How deep each rule of the grammar may be within itself, and how long a chain may be.
const MAX_RECURSION: usize = 250;
/// The binary operators, from the loosest binding to the tightest.
const BINARY: [&[&str]; 3] = [
    &["==", "!=", "<", "<=", ">", ">=", "in"],
    &["+", "-"],
    &["*", "/", "%"],
];
const RESERVED: [&str; 17] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "for",
    "function",
    "if",
    "import",
    "let",
    "loop",
    "package",
    "namespace",
    "return",
    "var",
    "void",
    "while",
];
const OPERAND: &str = "{'[', '{', '(', '.', '-', '!', 'true', 'false', 'null', NUM_FLOAT, NUM_INT, NUM_UINT, STRING, BYTES, IDENTIFIER}";

type Parsed<T = Expr> = Result<T, SyntaxError>;

pub(super) fn parse(source: &str) -> Parsed {
    if source.len() > MAX_LENGTH {
        return Err(error(
            0,
            &format!("expression is longer than {MAX_LENGTH} bytes"),
        ));
    }
    let mut parser = Parser {
        source,
        tokens: lexer::tokens(source)?,
        at: 0,
        nesting: [0; 3],
    };
    let opens = |(token, _): &&Spanned<'_>| matches!(token, Token::Symbol("(" | "[" | "{" | "?"));
    let levels = parser
        .tokens
        .iter()
        .filter(opens)
        .count()
        .min(MAX_RECURSION);
    let expr = with_stack_for(levels, || parser.expression())?;
    match parser.peek() {
        Token::End => Ok(expr),
        _ if parser.at + 2 == parser.tokens.len() => Err(error(
            parser.offset(),
            &format!(
                "Syntax error: extraneous input '{}' expecting <EOF>",
                parser.found()
            ),
        )),
        _ => Err(parser.unexpected("<EOF>")),
    }
}

fn error(offset: usize, message: &str) -> SyntaxError {
    SyntaxError {
        message: message.into(),
        offset,
    }
}

fn node(offset: usize, kind: Kind) -> Parsed {
    let is_link = match &kind {
        Kind::Select { .. } | Kind::Conditional(_) | Kind::Macro(_) => true,
        Kind::Call { name, member, .. } => {
            *member || name.starts_with(['_', '@']) || name.contains('.')
        }
        _ => false,
    };
    let children = kind.children();
    let deepest =
        |depth: fn(&Expr) -> usize| children.iter().map(|child| depth(child)).max().unwrap_or(0);
    let height = deepest(|child| child.height) + 1;
    let chain = deepest(|child| child.chain) + usize::from(is_link);
    if chain > MAX_RECURSION {
        return Err(error(NOWHERE, "max recursion depth exceeded"));
    }
    Ok(Expr {
        kind,
        offset,
        height,
        chain,
    })
}

/// Runs work that recurses this many levels deep, on a stack of its own if the caller's may be too
/// small.
pub(super) fn with_stack_for<T>(levels: usize, work: impl FnOnce() -> T) -> T {
    const SHALLOW: usize = 64;
    const BYTES_PER_LEVEL: usize = 64 << 10;
    if levels <= SHALLOW {
        work()
    } else {
        stacker::grow(levels * BYTES_PER_LEVEL, work)
    }
}

/// The rules of the grammar that can nest the deepest.
#[derive(Clone, Copy)]
enum Rule {
    Expression,
    Relation,
    Calculation,
}

fn operator(offset: usize, name: &str, arguments: Vec<Expr>) -> Parsed {
    node(
        offset,
        Kind::Call {
            name: name.into(),
            member: false,
            arguments,
        },
    )
}

struct Parser<'a> {
    source: &'a str,
    tokens: Vec<Spanned<'a>>,
    at: usize,
    /// How deep the parser is in each [`Rule`].
    nesting: [usize; 3],
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.at].0
    }

    fn offset(&self) -> usize {
        self.tokens[self.at].1.start
    }

    fn take(&mut self, symbol: &str) -> bool {
        let found = matches!(self.peek(), Token::Symbol(next) if *next == symbol);
        self.at += usize::from(found);
        found
    }

    fn found(&self) -> &str {
        if matches!(self.peek(), Token::End) {
            "<EOF>"
        } else {
            &self.source[self.tokens[self.at].1.clone()]
        }
    }

    fn unexpected(&self, wanted: &str) -> SyntaxError {
        error(
            self.offset(),
            &format!(
                "Syntax error: mismatched input '{}' expecting {wanted}",
                self.found()
            ),
        )
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.take(symbol) {
            return Ok(());
        }
        Err(error(
            self.offset(),
            &format!("Syntax error: missing '{symbol}' at '{}'", self.found()),
        ))
    }

    fn enter(&mut self, rule: Rule) -> Parsed<()> {
        self.nesting[rule as usize] += 1;
        if self.nesting[rule as usize] > MAX_RECURSION {
            let why = format!("expression recursion limit exceeded: {MAX_RECURSION}");
            return Err(error(NOWHERE, &why));
        }
        Ok(())
    }

    fn leave(&mut self, rule: Rule) {
        self.nesting[rule as usize] -= 1;
    }

    fn expression(&mut self) -> Parsed {
        self.enter(Rule::Expression)?;
        let mut expr = self.logic(true)?;
        let offset = self.offset();
        if self.take("?") {
            let then = self.logic(true)?;
            self.expect(":")?;
            expr = node(
                offset,
                Kind::Conditional(Box::new([expr, then, self.expression()?])),
            )?;
        }
        self.leave(Rule::Expression);
        Ok(expr)
    }

    fn logic(&mut self, decisive: bool) -> Parsed {
        let mut terms = Vec::new();
        let mut offset = None;
        loop {
            terms.push(if decisive {
                self.logic(false)?
            } else {
                self.binary(0)?
            });
            let offset = *offset.get_or_insert(self.offset());
            if !self.take(if decisive { "||" } else { "&&" }) {
                return if terms.len() == 1 {
                    Ok(terms.remove(0))
                } else {
                    node(offset, Kind::Logic { decisive, terms })
                };
            }
        }
    }

    fn binary(&mut self, loosest: usize) -> Parsed {
        let rules: &[Rule] = match loosest {
            0 => &[Rule::Relation, Rule::Calculation],
            1 => &[Rule::Relation],
            _ => &[Rule::Calculation],
        };
        rules.iter().try_for_each(|&rule| self.enter(rule))?;
        let mut left = self.unary()?;
        while let Token::Symbol(symbol) = *self.peek()
            && let Some(level) =
                (loosest..BINARY.len()).find(|&level| BINARY[level].contains(&symbol))
        {
            let offset = self.offset();
            self.at += 1;
            let name = if symbol == "in" {
                "@in".into()
            } else {
                format!("_{symbol}_")
            };
            left = operator(offset, &name, vec![left, self.binary(level + 1)?])?;
        }
        rules.iter().for_each(|&rule| self.leave(rule));
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        let offset = self.offset();
        let symbol = if matches!(self.peek(), Token::Symbol("!")) {
            "!"
        } else {
            "-"
        };
        let mut odd = std::iter::from_fn(|| self.take(symbol).then_some(())).count() % 2 == 1;
        let operand = match *self.peek() {
            Token::Integer(magnitude) if odd && symbol == "-" => {
                self.at += 1;
                odd = false;
                integer(offset, -i128::from(magnitude))?
            }
            _ => self.primary()?,
        };
        let operand = self.members(operand)?;
        if odd {
            operator(offset, &format!("{symbol}_"), vec![operand])
        } else {
            Ok(operand)
        }
    }

    fn members(&mut self, mut operand: Expr) -> Parsed {
        loop {
            let offset = self.offset();
            operand = if self.take("[") {
                let name = if self.take("?") { "_[?_]" } else { "_[_]" };
                let index = self.expression()?;
                self.expect("]")?;
                operator(offset, name, vec![operand, index])?
            } else if self.take(".") {
                self.member(offset, operand)?
            } else {
                return Ok(operand);
            };
        }
    }

    fn member(&mut self, offset: usize, operand: Expr) -> Parsed {
        let access = if self.take("?") {
            Access::Optional
        } else {
            Access::Plain
        };
        let Token::Name(name) = *self.peek() else {
            let input = &self.source[offset..self.tokens[self.at].1.end];
            return Err(error(
                self.offset(),
                &format!("Syntax error: no viable alternative at input '{input}'"),
            ));
        };
        self.at += 1;
        // The names of these two types have dots in them.
        if matches!(name, "Duration" | "Timestamp") && is_protobuf_package(&operand) {
            return node(
                operand.offset,
                Kind::Ident(format!("google.protobuf.{name}")),
            );
        }
        let open = self.offset();
        if access == Access::Plain && self.take("(") {
            return member_call(open, operand, name, self.arguments()?);
        }
        node(
            offset,
            Kind::Select {
                operand: Box::new(operand),
                field: name.into(),
                access,
            },
        )
    }

    fn arguments(&mut self) -> Parsed<Vec<Expr>> {
        let mut arguments = Vec::new();
        if self.take(")") {
            return Ok(arguments);
        }
        loop {
            arguments.push(self.expression()?);
            if !self.take(",") {
                return self.expect(")").map(|()| arguments);
            }
        }
    }

    fn primary(&mut self) -> Parsed {
        // A leading dot names the root of all scopes, which is the only one.
        if matches!(self.tokens.get(self.at + 1), Some((Token::Name(_), _))) {
            self.take(".");
        }
        let token = self.peek().clone();
        let offset = self.offset();
        if !matches!(
            token,
            Token::Name(_) | Token::Integer(_) | Token::Literal(_) | Token::Symbol("(" | "[" | "{")
        ) {
            return Err(self.unexpected(OPERAND));
        }
        self.at += 1;
        match token {
            Token::Name(name) if RESERVED.contains(&name) => {
                Err(error(offset, &format!("reserved identifier: {name}")))
            }
            Token::Name(name) => {
                let open = self.offset();
                if self.take("(") {
                    call(open, name, self.arguments()?)
                } else {
                    node(offset, Kind::Ident(name.into()))
                }
            }
            Token::Integer(magnitude) => integer(offset, magnitude.into()),
            Token::Literal(value) => node(offset, Kind::Literal(value)),
            Token::Symbol("[") => node(offset, Kind::List(self.entries("]")?)),
            Token::Symbol("{") => node(offset, Kind::Map(self.entries("}")?)),
            _ => {
                let inner = self.expression()?;
                self.expect(")").map(|()| inner)
            }
        }
    }

    fn entries(&mut self, close: &str) -> Parsed<Vec<Entry>> {
        let mut entries = Vec::new();
        while !self.take(close) {
            let optional = self.take("?");
            let mut key = None;
            let mut value = self.expression()?;
            if close == "}" {
                self.expect(":")?;
                key = Some(std::mem::replace(&mut value, self.expression()?));
            }
            entries.push(Entry {
                key,
                value,
                optional,
            });
            if !self.take(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(entries)
    }
}

fn is_protobuf_package(expr: &Expr) -> bool {
    matches!(&expr.kind, Kind::Select { operand, field, .. }
        if field == "protobuf" && matches!(&operand.kind, Kind::Ident(name) if name == "google"))
}

fn integer(offset: usize, value: i128) -> Parsed {
    node(
        offset,
        Kind::Literal(Val::Int(
            value
                .try_into()
                .map_err(|_| error(offset, "invalid int literal"))?,
        )),
    )
}

fn call(offset: usize, name: &str, mut arguments: Vec<Expr>) -> Parsed {
    if name != "has" || arguments.len() != 1 {
        return operator(offset, name, arguments);
    }
    let argument = arguments.remove(0);
    match argument.kind {
        Kind::Select {
            operand,
            field,
            access: Access::Plain,
        } => node(
            offset,
            Kind::Select {
                operand,
                field,
                access: Access::Test,
            },
        ),
        _ => Err(error(argument.offset, "invalid argument to has() macro")),
    }
}

fn member_call(offset: usize, receiver: Expr, name: &str, mut arguments: Vec<Expr>) -> Parsed {
    if let Kind::Ident(namespace) = &receiver.kind {
        let qualified = format!("{namespace}.{name}");
        if qualified == "cel.bind" && arguments.len() == 3 {
            return expand(offset, Form::Bind, arguments.remove(1), 1, arguments);
        }
        if signatures::is_defined(&qualified) {
            return operator(offset, &qualified, arguments);
        }
    }
    let (form, variables) = match (name, arguments.len()) {
        ("all", count @ (2 | 3)) => (Form::All, count - 1),
        ("exists", count @ (2 | 3)) => (Form::Exists, count - 1),
        ("exists_one" | "existsOne", count @ (2 | 3)) => (Form::ExistsOne, count - 1),
        ("filter", 2) => (Form::Filter, 1),
        ("map", 2 | 3) => (Form::Map, 1),
        ("transformList", 3 | 4) => (Form::Map, 2),
        ("transformMap", 3 | 4) => (Form::TransformMap, 2),
        ("transformMapEntry", 3 | 4) => (Form::TransformMapEntry, 2),
        ("sortBy", 2) => (Form::SortBy, 1),
        ("optMap", 2) => (Form::OptMap, 1),
        ("optFlatMap", 2) => (Form::OptFlatMap, 1),
        _ => {
            arguments.insert(0, receiver);
            return node(
                offset,
                Kind::Call {
                    name: name.into(),
                    member: true,
                    arguments,
                },
            );
        }
    };
    expand(offset, form, receiver, variables, arguments)
}

/// Makes a macro of a call whose `arguments` are `count` variables, perhaps a filter, and the body.
fn expand(
    offset: usize,
    form: Form,
    range: Expr,
    count: usize,
    mut arguments: Vec<Expr>,
) -> Parsed {
    let name = |argument: Expr| match argument.kind {
        Kind::Ident(name) => Ok(name),
        _ => Err(error(argument.offset, "argument must be a simple name")),
    };
    let variables = arguments.drain(..count).map(name).collect::<Parsed<_>>()?;
    let body = arguments.remove(arguments.len() - 1);
    node(
        offset,
        Kind::Macro(Box::new(Macro {
            form,
            range,
            variables,
            filter: arguments.pop(),
            body,
        })),
    )
}
