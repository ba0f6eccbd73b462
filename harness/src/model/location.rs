//! Places in the user's files.

use std::{
    fmt,
    ops::{Deref, Range},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

/// A file's name and its decoded text.
#[derive(Debug)]
struct Source {
    path: PathBuf,
    text: String,
    /// For a scenario, the files that it includes, once all of them have been read.
    included: OnceLock<Vec<Location>>,
}

/// A range of a file. It keeps the text, so a report shows what ran even if the file has changed
/// since.
#[derive(Clone)]
pub struct Location {
    source: Arc<Source>,
    range: Range<usize>,
    /// The line and the column, for a place that is known only from a report.
    reported: Option<(u32, u32)>,
}

impl Default for Location {
    fn default() -> Self {
        Self::file("")
    }
}

impl Location {
    fn new(source: Arc<Source>, range: Range<usize>) -> Self {
        let end = source.text.ceil_char_boundary(range.end);
        let start = source.text.floor_char_boundary(range.start.min(end));
        Self {
            source,
            range: start..end,
            reported: None,
        }
    }

    /// The start of a file.
    pub(crate) fn start_of(path: impl Into<PathBuf>, text: String) -> Self {
        let source = Source {
            path: path.into(),
            text,
            included: OnceLock::new(),
        };
        Self::new(Arc::new(source), 0..0)
    }

    /// The start of a file whose text is not at hand.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::start_of(path, String::new())
    }

    /// A place in a file whose text is not at hand.
    pub(crate) fn reported(path: &Path, line: u32, column: u32) -> Self {
        Self {
            reported: Some((line, column)),
            ..Self::file(path)
        }
    }

    /// The file, as the user named it.
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// The first line, counted from 1.
    pub fn line(&self) -> usize {
        if let Some((line, _)) = self.reported {
            return line as usize;
        }
        self.before().bytes().filter(|&byte| byte == b'\n').count() + 1
    }

    /// The first column in characters, counted from 1.
    pub fn column(&self) -> usize {
        if let Some((_, column)) = self.reported {
            return column as usize;
        }
        self.before()
            .chars()
            .rev()
            .take_while(|&c| c != '\n')
            .count()
            + 1
    }

    /// The text in this range.
    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// The text of the whole file.
    pub fn file_text(&self) -> &str {
        &self.source.text
    }

    /// The files that this scenario includes, unless the loader failed before it had read them all.
    pub(crate) fn included(&self) -> Option<&[Self]> {
        self.source.included.get().map(Vec::as_slice)
    }

    pub(crate) fn set_included(&self, files: Vec<Self>) {
        self.source.included.get_or_init(|| files);
    }

    /// The range in bytes of [`file_text`](Self::file_text).
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// Another range of the same file.
    pub(crate) fn with_range(&self, range: Range<usize>) -> Self {
        Self::new(self.source.clone(), range)
    }

    /// Where `part` stands in this range, or else the whole range.
    pub(crate) fn narrow(&self, part: &str) -> Self {
        match self.text().find(part) {
            Some(offset) => {
                self.with_range(self.range.start + offset..self.range.start + offset + part.len())
            }
            None => self.clone(),
        }
    }

    fn before(&self) -> &str {
        &self.source.text[..self.range.start]
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}:{}",
            self.path().display(),
            self.line(),
            self.column()
        )
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Location {
    fn eq(&self, other: &Self) -> bool {
        self.range == other.range && self.reported == other.reported && self.path() == other.path()
    }
}

impl Eq for Location {}

/// A value and where it was written.
#[derive(Clone, Debug)]
pub struct Located<T> {
    /// What was written.
    pub value: T,
    /// Where the value was written.
    pub at: Location,
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
