//! Builds trees from the parser's events: anchors, merge keys, duplicate keys and limits.

use std::{collections::BTreeMap, ops::Range};

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput};

use super::{Content, Entry, Error, Node, scalar};

/// How deep lists and maps may nest, aliases expanded.
pub const MAX_DEPTH: usize = 100;
/// How many values the aliases of one text may copy. A string counts once more for every 64 bytes.
pub const MAX_ALIASED_VALUES: usize = 200_000;

pub(super) struct Stream {
    pub documents: Vec<Node>,
    pub duplicates: Vec<Duplicate>,
}

pub(super) struct Duplicate {
    pub key: String,
    pub span: Range<usize>,
    /// The offset of the earlier key.
    pub first: usize,
}

pub(super) fn read(text: &str) -> Result<Stream, Error> {
    let options = granit_parser::options! { emit_comments: false };
    let mut reader = Reader {
        text,
        parser: Parser::new_from_str_with_options(text, options),
        anchors: BTreeMap::new(),
        aliased: 0,
        duplicates: Vec::new(),
    };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => {
                return Ok(Stream {
                    documents,
                    duplicates: reader.duplicates,
                });
            }
            (event, span) if event.is_node() => {
                let document = reader.node(event, span, 0)?;
                if !matches!(document.content, Content::Null) {
                    documents.push(document);
                }
            }
            _ => {}
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    anchors: BTreeMap<usize, Anchor>,
    aliased: usize,
    duplicates: Vec<Duplicate>,
}

struct Anchor {
    node: Node,
    size: Size,
}

#[derive(Clone, Copy)]
struct Size {
    values: usize,
    depth: usize,
}

impl Size {
    fn of(node: &Node) -> Self {
        let mut size = Self {
            values: 1 + node.as_str().map_or(0, |text| text.len() / 64),
            depth: 0,
        };
        size.values += node
            .entries()
            .iter()
            .map(|entry| entry.key.len() / 64)
            .sum::<usize>();
        for child in node
            .items()
            .iter()
            .chain(node.entries().iter().map(|entry| &entry.value))
            .map(Self::of)
        {
            size = Self {
                values: size.values + child.values,
                depth: size.depth.max(child.depth + 1),
            };
        }
        size
    }
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), Error> {
        match self.parser.next() {
            Some(Ok((event, span))) => Ok((event, span.byte_range().unwrap_or_default())),
            Some(Err(error)) => Err(explain(self.text, &error)),
            None => Err(self.error(
                self.text.len()..self.text.len(),
                "unexpected end of the text",
            )),
        }
    }

    fn error(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        Error::new(self.text, span, message)
    }

    fn node(&mut self, event: Event<'a>, span: Range<usize>, depth: usize) -> Result<Node, Error> {
        if depth > MAX_DEPTH {
            return Err(too_deep(self.text, span));
        }
        let anchor = event.anchor_id();
        let node = match event {
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, span, depth),
            Event::Scalar {
                value, style, tag, ..
            } => {
                let tag = tag.as_ref().map(|tag| {
                    tag.suffix_in_namespace("tag:yaml.org,2002:")
                        .unwrap_or_default()
                });
                // The parser spells a value that was left out as `~`.
                let plain = matches!(style, ScalarStyle::Plain { .. });
                let text = if span.is_empty() && plain { "" } else { &value };
                let content = scalar::resolve(text, plain, tag.as_deref());
                Node {
                    content: content.map_err(|message| self.error(span.clone(), message))?,
                    span,
                }
            }
            Event::SequenceStart { .. } => self.list(span, depth)?,
            Event::MappingStart { .. } => self.map(span, depth)?,
            _ => return Err(self.error(span, "expected a value")),
        };
        if let Some(id) = anchor {
            let size = Size::of(&node);
            self.charge(size, &node.span)?;
            self.anchors.insert(
                id,
                Anchor {
                    node: node.clone(),
                    size,
                },
            );
        }
        Ok(node)
    }

    fn alias(&mut self, id: usize, span: Range<usize>, depth: usize) -> Result<Node, Error> {
        let Some(&Anchor { size, .. }) = self.anchors.get(&id) else {
            return Err(self.error(span, "an alias stands inside its own anchor"));
        };
        if depth + size.depth > MAX_DEPTH {
            return Err(too_deep(self.text, span));
        }
        self.charge(size, &span)?;
        Ok(self.anchors[&id].node.clone())
    }

    fn charge(&mut self, size: Size, span: &Range<usize>) -> Result<(), Error> {
        self.aliased += size.values;
        if self.aliased > MAX_ALIASED_VALUES {
            let message = format!(
                "excessive aliasing: aliases expand past the limit of {MAX_ALIASED_VALUES} values"
            );
            return Err(self.error(span.clone(), message));
        }
        Ok(())
    }

    fn list(&mut self, start: Range<usize>, depth: usize) -> Result<Node, Error> {
        let mut items = Vec::new();
        let mut last = start.end;
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, end) => {
                    return Ok(Node {
                        content: Content::List(items),
                        span: extent(&start, last, &end),
                    });
                }
                (event, span) => {
                    let item = self.node(event, span.clone(), depth + 1)?;
                    last = span.end.max(item.span.end);
                    items.push(item);
                }
            }
        }
    }

    fn map(&mut self, start: Range<usize>, depth: usize) -> Result<Node, Error> {
        let mut map = MapBuilder::default();
        let mut last = start.end;
        loop {
            let (event, key_span) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                return Ok(Node {
                    content: Content::Map(map.entries),
                    span: extent(&start, last, &key_span),
                });
            }
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = self.node(event, key_span.clone(), depth + 1)?;
            let key = self.key(key)?;
            let (event, span) = self.next()?;
            let mut value = self.node(event, span.clone(), depth + 1)?;
            if value.span.is_empty() {
                value.span = key_span.clone();
            }
            last = if span.is_empty() {
                value.span.end
            } else {
                span.end.max(value.span.end)
            };
            if is_merge {
                map.merge(value)
                    .ok_or_else(|| self.error(span, "`<<` takes a map or a list of maps"))?;
            } else {
                self.duplicates.extend(map.write(Entry {
                    key,
                    key_span,
                    value,
                }));
            }
        }
    }

    fn key(&self, key: Node) -> Result<String, Error> {
        match key.content {
            Content::String(text) => Ok(text),
            Content::Bool(value) => Ok(value.to_string()),
            Content::Number(value) => Ok(value.to_string()),
            Content::Map(_) if self.text[..key.span.start].ends_with('{') => Err(self
                .error(key.span, "`{{ … }}` is a template that was not rendered")
                .help("render the chart first, with `helm template`")),
            _ => Err(self.error(key.span, "a key must be a string")),
        }
    }
}

/// The span of a list or map. A flow collection ends at its bracket, a block one with its last
/// value.
fn extent(start: &Range<usize>, last: usize, end: &Range<usize>) -> Range<usize> {
    start.start..if end.is_empty() {
        last.max(start.start)
    } else {
        end.end
    }
}

#[derive(Default)]
struct MapBuilder {
    entries: Vec<Entry>,
    positions: BTreeMap<String, usize>,
    /// The keys that were written out rather than merged in, with their offsets.
    written: BTreeMap<String, usize>,
}

impl MapBuilder {
    fn write(&mut self, entry: Entry) -> Option<Duplicate> {
        let first = self.written.insert(entry.key.clone(), entry.key_span.start);
        let duplicate = first.map(|first| Duplicate {
            key: entry.key.clone(),
            span: entry.key_span.clone(),
            first,
        });
        self.set(entry);
        duplicate
    }

    /// Merges the value of a `<<` key. As in kubectl, it replaces the keys above it, and in a list
    /// of maps the first wins.
    fn merge(&mut self, value: Node) -> Option<()> {
        let sources = if let Content::List(items) = value.content {
            items
        } else {
            vec![value]
        };
        for source in sources.into_iter().rev() {
            let Content::Map(entries) = source.content else {
                return None;
            };
            entries.into_iter().for_each(|entry| self.set(entry));
        }
        Some(())
    }

    fn set(&mut self, entry: Entry) {
        let position = *self
            .positions
            .entry(entry.key.clone())
            .or_insert(self.entries.len());
        match self.entries.get_mut(position) {
            Some(slot) => *slot = entry,
            None => self.entries.push(entry),
        }
    }
}

fn too_deep(text: &str, span: Range<usize>) -> Error {
    Error::new(
        text,
        span,
        format!("nesting is deeper than the limit of {MAX_DEPTH} levels"),
    )
}

/// Explains a syntax error: the usual slips in a writer's words, and the rest in the parser's.
fn explain(text: &str, error: &ScanError) -> Error {
    let offset = text.floor_char_boundary(error.marker().byte_offset().unwrap_or_default());
    let span = offset..text.ceil_char_boundary(offset + 1);
    let line_start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[line_start..].lines().next().unwrap_or_default();
    let plain = Error::new(
        text,
        span.clone(),
        format!("invalid YAML: {}", error.kind()),
    );
    let tab = |span| {
        Error::new(text, span, "a tab is used for indentation")
            .help("YAML is indented with spaces only")
    };
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => too_deep(text, span),
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar
        | ErrorKind::TabAtBlockScalarStart => tab(indenting_tab(text, line_start).unwrap_or(span)),
        _ if line.trim_start_matches(' ').starts_with('\t') => {
            tab(indenting_tab(text, line_start).unwrap_or(span))
        }
        _ if text[..line_start + line.len()].contains(":\u{a0}") => {
            plain.help("a `:` here or above is followed by a no-break space; type a plain one")
        }
        _ if line.starts_with("```") => plain.help("remove the Markdown fence"),
        _ if text.lines().any(|line| line.trim_start().starts_with("//")) => {
            plain.help("a comment starts with `#`")
        }
        _ if line.contains("${") => {
            plain.help("inside `{ }` or `[ ]`, put a string with `${…}` in quotes")
        }
        _ if line.contains("{{") => {
            plain.help("if this is a Helm chart, render it first with `helm template`")
        }
        ErrorKind::MappingValueNotAllowed | ErrorKind::InvalidColonPlacement => {
            plain.help("check the indentation, and put a value that contains `: ` in quotes")
        }
        ErrorKind::InvalidTrailingSingleQuotedScalar
        | ErrorKind::InvalidTrailingDoubleQuotedScalar => {
            plain.help("a value that starts with a quote must be quoted as a whole")
        }
        _ => plain,
    }
}

/// The tab in the indentation of the line that starts at `from`, or of the next one.
fn indenting_tab(text: &str, mut from: usize) -> Option<Range<usize>> {
    text[from..].split_inclusive('\n').take(2).find_map(|line| {
        let tab = from + line.len() - line.trim_start_matches(' ').len();
        from += line.len();
        text[tab..].starts_with('\t').then_some(tab..tab + 1)
    })
}
