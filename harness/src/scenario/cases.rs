//! `cases`: one file as several scenarios, which differ in the values of some variables.
//!
//! A case's values are put into the YAML tree before it is read, so each case is checked like a
//! scenario that spells them out.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::Value;
use understudy_cel::{Failure as CelFailure, Program, Val};
use understudy_yaml::{self as yaml, Content, Entry, Node};

use super::{
    Parsed, Problem, Problems, ScenarioCase,
    files::File,
    item::{Item, is_identifier},
    template::{closing_brace, to_text},
};
use crate::model::Location;

/// The name of a case's variables in CEL.
pub(crate) const CASE: &str = "case";

/// The id of one case of a file.
pub(super) fn id(path: &Path, case: &str) -> PathBuf {
    let mut id = path.as_os_str().to_owned();
    id.push(format!("#{case}"));
    id.into()
}

/// The file and the case that an id names. A file whose own name has a `#` is left whole.
pub(crate) fn split_id(id: &Path) -> (&Path, Option<&str>) {
    match id.to_str().and_then(|text| text.rsplit_once('#')) {
        Some((file, case)) if !id.exists() && Path::new(file).is_file() => {
            (Path::new(file), Some(case))
        }
        _ => (id, None),
    }
}

/// The ids of the scenarios in a file: one for each case, or else its path. A faulty file gives its
/// path, and loading that says what is wrong.
pub(crate) fn ids_in(path: &Path) -> Vec<PathBuf> {
    let may_have_cases = path.is_file()
        && yaml::read_text(path, yaml::MAX_FILE_BYTES).is_ok_and(|text| text.contains("cases"));
    let file = may_have_cases.then(|| File::scenario(path, &Location::file(path)).ok());
    let file = file.flatten();
    match file.as_ref().map(read) {
        Some(Ok(cases)) if !cases.is_empty() => {
            cases.iter().map(|case| id(path, &case.key)).collect()
        }
        _ => vec![path.into()],
    }
}

/// The entries of a file's `cases`; none if it lacks the key.
fn read(file: &File) -> Parsed<Vec<Entry>> {
    let Some(root) = file.items().next() else {
        return Ok(Vec::new());
    };
    let Some(entry) = root.node.entry("cases") else {
        return Ok(Vec::new());
    };
    let mut node = entry.value.clone();
    restore_keys(&mut node, &file.start, 2);
    let cases = root.child(&node);
    if cases.node.entries().is_empty() {
        return Err(Problem::new(&root.key_at(entry), "there is no case here")
            .help("write `cases: {NAME: {VARIABLE: VALUE}}`"));
    }
    for (entry, variables) in cases.entries()? {
        let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
        if !(1..=100).contains(&entry.key.len()) || !entry.key.chars().all(is_plain) {
            return Err(
                Problem::new(&cases.key_at(entry), "a case's name becomes a file name")
                    .help("use up to 100 letters, digits, `-`, `_` and `.`"),
            );
        }
        let mut named = variables
            .entries()
            .map_err(|_| variables.expected("a map of variables"))?;
        if let Some((entry, _)) = named.find(|(entry, _)| !is_identifier(&entry.key)) {
            return Err(Problem::new(
                &variables.key_at(entry),
                format!("CEL cannot read `case.{}`", entry.key),
            )
            .help("a variable's name is letters, digits and `_`"));
        }
    }
    Ok(node.entries().to_vec())
}

/// Spells the keys of the first levels as they were written. YAML reads `n` and `off` as false, and
/// `1.10` as 1.1.
fn restore_keys(node: &mut Node, file: &Location, levels: usize) {
    let (Content::Map(entries), 1..) = (&mut node.content, levels) else {
        return;
    };
    for entry in entries {
        let at = file.with_range(entry.key_span.clone());
        if at.text().starts_with(char::is_alphanumeric) {
            entry.key = at.text().into();
        }
        restore_keys(&mut entry.value, file, levels - 1);
    }
}

/// A file of a scenario that has no cases. Refuses a `${case.VARIABLE}` that would stay plain text.
pub(super) fn without_a_case(file: Arc<File>) -> Parsed<Arc<File>> {
    if !file.start.file_text().contains("${case.") {
        return Ok(file);
    }
    let none = Filler {
        case: None,
        file: &file.start,
        is_template: false,
    };
    // In steps and reactions, `case` can be a remembered name, and the CEL is checked later.
    filled(&file, |key, value| {
        if is_template(key) {
            Ok(())
        } else {
            none.section(value)
        }
    })
}

fn is_template(key: &str) -> bool {
    matches!(key, "steps" | "reactions")
}

/// A copy of a file in which `fill` has changed the value of each top-level key that the loader reads.
fn filled(file: &File, fill: impl Fn(&str, &mut Node) -> Parsed<()>) -> Parsed<Arc<File>> {
    let mut nodes: Vec<_> = file.items().map(|item| item.node.clone()).collect();
    for node in &mut nodes {
        let Content::Map(entries) = &mut node.content else {
            continue;
        };
        let is_read = |entry: &&mut Entry| entry.key != "cases" && !entry.key.starts_with("x-");
        for entry in entries.iter_mut().filter(is_read) {
            fill(&entry.key, &mut entry.value)?;
        }
    }
    Ok(Arc::new(file.with_documents(nodes)))
}

/// The case that is being loaded.
pub(super) struct Chosen {
    entry: Entry,
    file: Location,
    /// The variables of all cases of the file.
    names: BTreeSet<String>,
    scope: BTreeMap<String, Val>,
    /// The texts so far that may be CEL about the case.
    mentions: RefCell<Vec<String>>,
}

impl Chosen {
    /// The case of this name. A file with cases needs one, and no other file has any.
    pub fn in_file(file: &File, name: Option<&str>) -> Parsed<Option<Self>> {
        let cases = read(file)?;
        let known = || cases.iter().map(|case| case.key.as_str());
        let entry = match (name, cases.first()) {
            (None, None) => return Ok(None),
            (None, Some(first)) => {
                let example = id(file.start.path(), &first.key);
                return Err(Problem::new(&file.start, "this file has `cases`")
                    .help(format!("name one, as in {}", example.display())));
            }
            (Some(name), _) => cases.iter().find(|case| case.key == name).ok_or_else(|| {
                Problem::unknown(&file.start, "case", name, known()).help("the file has no `cases`")
            })?,
        };
        let variables = cases.iter().flat_map(|case| case.value.entries());
        Ok(Some(Self {
            entry: entry.clone(),
            file: file.start.clone(),
            names: variables.map(|variable| variable.key.clone()).collect(),
            scope: [(CASE.to_owned(), Val::from(&entry.value.to_json()))].into(),
            mentions: RefCell::default(),
        }))
    }

    /// A file of the scenario, with the value of each `${…}` that reads nothing but the case.
    pub fn fill(&self, file: &File) -> Parsed<Arc<File>> {
        filled(file, |key, value| {
            let filler = Filler {
                case: Some(self),
                file: &file.start,
                is_template: is_template(key),
            };
            filler.section(value)
        })
    }

    /// The case, once all files are filled. Refuses a variable that none of them reads, since the
    /// case would not test what it states.
    pub fn finish(&self) -> Parsed<ScenarioCase> {
        let mentions = self.mentions.borrow();
        let is_read = |name: &str| {
            mentions.iter().any(|text| {
                let uses = text
                    .match_indices(CASE)
                    .map(|(at, _)| &text[at + CASE.len()..]);
                let mut fields = uses.map(|rest| rest.trim_start().strip_prefix('.'));
                let is_word = |c: char| c.is_alphanumeric() || c == '_';
                let is_it = |field: &str| {
                    field.trim_start_matches('?').split(|c| !is_word(c)).next() == Some(name)
                };
                text.contains("${case}")
                    || ['\'', '"']
                        .iter()
                        .any(|quote| text.contains(&format!("{quote}{name}{quote}")))
                    || fields.any(|field| field.is_some_and(is_it))
            })
        };
        let variables = Item {
            node: &self.entry.value,
            file: &self.file,
        };
        if let Some((unread, _)) = variables.entries()?.find(|(entry, _)| !is_read(&entry.key)) {
            let name = &unread.key;
            return Err(
                Problem::new(&variables.key_at(unread), format!("nothing reads `{name}`"))
                    .help(format!("write `${{case.{name}}}` where its value belongs")),
            );
        }
        Ok(ScenarioCase {
            name: self.entry.key.clone(),
            values: variables.json(),
            names: self.names.clone(),
        })
    }

    /// Names the case in each problem that lies at one of its values. The others are the same for
    /// every case, and so are reported once.
    pub fn blame(&self, mut problems: Problems) -> Problems {
        for problem in &mut problems.0 {
            if problem.at.text().contains("case.") {
                problem.message += &format!(" (in the case `{}`)", self.entry.key);
            }
        }
        problems
    }
}

/// Puts a case's values into one top-level key of a file.
struct Filler<'a> {
    case: Option<&'a Chosen>,
    file: &'a Location,
    /// Whether the other `${CEL}` here are evaluated later, and the escapes undone then.
    is_template: bool,
}

impl Filler<'_> {
    /// Fills a key's value. In a list, a variable that holds a list stands for its items.
    fn section(&self, node: &mut Node) -> Parsed<()> {
        let Content::List(items) = &mut node.content else {
            return self.node(node);
        };
        for mut item in std::mem::take(items) {
            let was_text = item.as_str().is_some();
            self.node(&mut item)?;
            match item.content {
                Content::List(inner) if was_text => items.extend(inner),
                _ => items.push(item),
            }
        }
        Ok(())
    }

    fn node(&self, node: &mut Node) -> Parsed<()> {
        match &mut node.content {
            Content::String(text) if text.contains(CASE) => {
                let value = self.text(text, &self.file.with_range(node.span.clone()))?;
                let original = self.original(text).cloned();
                *node = original.unwrap_or_else(|| Node::from_json(&value, &node.span));
            }
            Content::List(items) => items.iter_mut().try_for_each(|item| self.node(item))?,
            Content::Map(entries) => {
                for entry in entries {
                    if entry.key.contains(CASE) {
                        let at = self.file.with_range(entry.key_span.clone());
                        entry.key = to_text(self.text(&entry.key, &at)?);
                    }
                    self.node(&mut entry.value)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The map or list that `${case.VARIABLE}` stands for, if it is written in this file. With it,
    /// reports point into the case.
    fn original(&self, text: &str) -> Option<&Node> {
        let name = text.strip_prefix("${case.")?.strip_suffix('}')?;
        let case = self.case?;
        let node = case.entry.value.get(name)?;
        let has_parts = matches!(node.content, Content::Map(_) | Content::List(_));
        (has_parts && self.file.path() == case.file.path()).then_some(node)
    }

    fn text(&self, text: &str, at: &Location) -> Parsed<Value> {
        if let Some(case) = self.case {
            case.mentions.borrow_mut().push(text.to_owned());
        }
        let mut filled = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            filled.push_str(before);
            rest = after;
            let source = closing_brace(after).map_or(after, |end| &after[..end]);
            let program = Program::compile(source)
                .ok()
                .filter(|program| source.len() < after.len() && reads_only_the_case(program));
            let at = at.narrow(&format!("${{{source}}}"));
            match (program, before.ends_with('$')) {
                (Some(_), true) if !self.is_template => filled.push('{'),
                (Some(program), false) => {
                    let value = self.evaluate(&program, &at)?;
                    if source.len() + "${}".len() == text.len() {
                        return Ok(value);
                    }
                    filled.push_str(&to_text(value));
                    rest = &after[source.len() + 1..];
                }
                (None, false)
                    if !self.is_template
                        && ["case.", "cases."]
                            .iter()
                            .any(|start| source.trim_start().starts_with(start)) =>
                {
                    return Err(
                        Problem::new(&at, "this cannot be evaluated as the file is read")
                            .help("outside steps, `${…}` is CEL that reads nothing but `case`"),
                    );
                }
                _ => filled.push_str("${"),
            }
        }
        Ok(Value::String(filled + rest))
    }

    fn evaluate(&self, program: &Program, at: &Location) -> Parsed<Value> {
        let Some(case) = self.case else {
            return Err(Problem::new(at, "the scenario has no `cases`")
                .help("add them, or write `$${` for the plain text `${`"));
        };
        match program.eval(&case.scope) {
            Ok(value) => Ok(value.to_json()),
            Err(CelFailure::MissingKey(name)) => {
                let variables = case.entry.value.entries().iter();
                let known = variables.map(|variable| variable.key.as_str());
                Err(Problem::unknown(at, "variable", &name, known))
            }
            Err(why) => Err(Problem::new(
                at,
                format!("this CEL cannot be evaluated: {why}"),
            )),
        }
    }
}

fn reads_only_the_case(program: &Program) -> bool {
    let variables = program.variables();
    !variables.is_empty()
        && variables.iter().all(|name| name == CASE)
        && program.undefined_functions().is_empty()
}
