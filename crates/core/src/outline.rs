//! What a source text is made of, as far as judging a change needs to know. `coverline-syntax` makes these.

use std::sync::Arc;

pub use crate::line_set::LineSet;
use crate::path;

/// Gives a text's outline, or `None` if it does not parse.
pub type Outliner<'a> = &'a (dyn Fn(Language, &[u8], &Focus) -> Option<Arc<Outline>> + Sync);

/// How much of a text its outline must describe.
#[derive(Debug)]
pub enum Focus {
    Whole,
    /// Every region is described too. Other statements may be missing, with whatever is in them and between them.
    Part {
        /// The statements that hold these lines are wanted.
        statements: LineSet,
        /// Only the functions that hold these are.
        functions: LineSet,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    C,
    Cpp,
    CSharp,
    Go,
    Java,
    JavaScript,
    Kotlin,
    Php,
    Python,
    Ruby,
    Rust,
    TypeScript,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path::extension(path)? {
            "c" => Self::C,
            "cc" | "cpp" | "cxx" | "c++" | "h" | "hh" | "hpp" | "hxx" | "h++" | "inl" | "ipp" | "tpp" => Self::Cpp,
            "cs" => Self::CSharp,
            "go" => Self::Go,
            "java" => Self::Java,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "kt" => Self::Kotlin,
            "php" => Self::Php,
            "py" => Self::Python,
            "rb" => Self::Ruby,
            "rs" => Self::Rust,
            "ts" | "tsx" | "mts" | "cts" => Self::TypeScript,
            _ => return None,
        })
    }
}

/// Lines `first` to `last`, both included. Numbers start at 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub first: u32,
    pub last: u32,
}

impl Span {
    pub fn contains(self, line: u32) -> bool {
        (self.first..=self.last).contains(&line)
    }

    pub fn lines(self) -> std::ops::RangeInclusive<u32> {
        self.first..=self.last
    }
}

/// Every list is in the order of the text, with an outer item before those inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// For each line, whether it holds more than comments and brackets.
    pub code: Vec<bool>,
    pub statements: Vec<Statement>,
    /// The blocks that open with a bracket or a word of their own, such as `else`.
    pub blocks: Vec<Span>,
    pub functions: Vec<Function>,
    pub comments: Vec<Comment>,
    pub regions: Vec<Region>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// With the statements inside it.
    pub span: Span,
    /// The lines that hold its own code, which leaves out the statements inside it.
    pub lines: Vec<u32>,
    pub role: Role,
    /// Of its own code. Layout, comments, the kind of quotes and trailing commas do not change it. It is comparable
    /// only within one process.
    pub fingerprint: u64,
    /// The innermost function whose body holds it, as an index into [`Outline::functions`].
    pub function: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It does something when it runs.
    Action,
    /// It starts a part of another statement, as `elif`, `catch` and `case` do.
    Clause,
    /// It declares a function or a type.
    Signature,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// With the type or function that holds it, as in `Cart.total`. A closure has the name that it is assigned to.
    pub name: Option<String>,
    pub span: Span,
    /// The function that holds it, as an index into [`Outline::functions`].
    pub parent: Option<usize>,
    /// Its body is empty, or only says that it is not implemented.
    pub is_stub: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub span: Span,
    pub text: String,
}

/// Lines that the language itself sets apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub span: Span,
    pub kind: RegionKind,
    /// The line of the attribute or directive that says so.
    pub marked_at: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    /// Tests that live beside the code, as in Rust's `#[cfg(test)]`.
    Test,
    /// Code that only some platforms or configurations compile.
    Conditional,
    /// Code that leaves nothing to measure until something uses it at run time.
    Template,
    /// Code that an attribute hides from coverage tools.
    Excluded,
}

impl Outline {
    pub fn has_code(&self, line: u32) -> bool {
        line.checked_sub(1).and_then(|at| self.code.get(at as usize)).is_some_and(|has_code| *has_code)
    }

    /// The name of the innermost named function that holds `line`.
    pub fn function_at(&self, line: u32) -> Option<&str> {
        let last_begun = self.functions.partition_point(|function| function.span.first <= line).checked_sub(1);
        self.outwards_from(last_begun).filter(|function| function.span.contains(line)).find_map(|f| f.name.as_deref())
    }

    /// The name of the innermost named function whose body holds `statement`.
    pub fn function_of(&self, statement: &Statement) -> Option<&str> {
        self.outwards_from(statement.function).find_map(|function| function.name.as_deref())
    }

    /// A function, and then each that holds it.
    pub fn outwards_from(&self, function: Option<usize>) -> impl Iterator<Item = &Function> {
        let at = |index: Option<usize>| self.functions.get(index?);
        std::iter::successors(at(function), move |function| at(function.parent))
    }

    /// Roughly the bytes that it takes, for a cache.
    pub fn weight(&self) -> usize {
        let comments: usize = self.comments.iter().map(|comment| comment.text.len() + size_of::<Comment>()).sum();
        comments + 8 * self.code.len() + 96 * (self.statements.len() + self.functions.len())
    }
}
