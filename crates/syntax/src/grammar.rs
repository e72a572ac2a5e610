//! The table that says what a grammar's kinds of node mean.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use coverline_core::outline::RegionKind;

/// Names of kinds of node, with spaces between them.
pub type Kinds = &'static str;

/// Besides what the table names, a kind that ends in `comment` is a comment, and one that ends in `_statement` is a
/// statement.
pub struct Grammar {
    pub parser: fn() -> tree_sitter::Language,
    /// Their children are statements.
    pub blocks: Kinds,
    /// They are statements wherever they are.
    pub statements: Kinds,
    pub clauses: Kinds,
    /// They belong to the statement that follows them.
    pub prefixes: Kinds,
    /// They belong to the statement or file that holds them.
    pub directives: Kinds,
    pub functions: Kinds,
    /// Functions that are expressions.
    pub closures: Kinds,
    /// They declare a type or a module, which lends its name to the functions in it.
    pub types: Kinds,
    /// Literals in which spaces matter.
    pub strings: Kinds,
    /// Their round brackets are a matter of style.
    pub groups: Kinds,
    /// How the statements of a stub begin.
    pub stubs: &'static [&'static str],
    pub marks: &'static [Mark],
    /// Goes between a type's name and its function's.
    pub separator: &'static str,
    /// A string that is a whole statement is documentation.
    pub has_docstrings: bool,
    pub has_if_directives: bool,
    /// Macros can make valid code look wrong, so a few errors are tolerated.
    pub has_macros: bool,
    /// The grammar wrongly refuses a `&` in the text and the attributes of JSX.
    pub refuses_ampersands: bool,
    /// Its brackets, comments and strings are like C's, so `skim` can tell where its statements end.
    pub can_be_skimmed: bool,
    /// Whether the text could crash the grammar's scanner.
    pub is_hazard: fn(&str) -> bool,
}

/// A node that makes a region of the statement that holds it, or of the file if none does. The first that fits counts.
pub struct Mark {
    pub kind: &'static str,
    /// How the node's text may begin. Spaces are ignored, and an empty list fits any text.
    pub starts: &'static [&'static str],
    pub region: RegionKind,
}

/// What the table says of one kind of node.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    pub comment: bool,
    pub block: bool,
    pub statement: bool,
    pub clause: bool,
    pub prefix: bool,
    pub directive: bool,
    pub function: bool,
    pub closure: bool,
    pub declares_type: bool,
    pub string: bool,
    pub group: bool,
    pub may_mark: bool,
}

impl Grammar {
    /// The defaults of a table.
    pub const fn of(parser: fn() -> tree_sitter::Language) -> Self {
        Self {
            parser,
            blocks: "",
            statements: "",
            clauses: "",
            prefixes: "",
            directives: "",
            functions: "",
            closures: "",
            types: "",
            strings: "",
            groups: "parenthesized_expression",
            stubs: &[],
            marks: &[],
            separator: ".",
            has_docstrings: false,
            has_if_directives: false,
            has_macros: false,
            refuses_ampersands: false,
            can_be_skimmed: false,
            is_hazard: |_| false,
        }
    }

    pub fn is_block(&self, kind: &str) -> bool {
        self.blocks.split_ascii_whitespace().any(|listed| listed == kind)
    }

    /// By the id of a kind. Working them out takes as long as parsing a small text, so it is done once.
    pub fn traits_of_kinds(&self) -> Arc<[Traits]> {
        static KNOWN: LazyLock<Mutex<HashMap<tree_sitter::Language, Arc<[Traits]>>>> = LazyLock::new(Mutex::default);
        let of_each_kind = |parser: &tree_sitter::Language| {
            let kinds = (0..=u16::MAX).take(parser.node_kind_count()).map(|id| parser.node_kind_for_id(id));
            kinds.map(|kind| self.traits(kind.unwrap_or_default())).collect()
        };
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry((self.parser)()).or_insert_with_key(of_each_kind).clone()
    }

    fn traits(&self, kind: &str) -> Traits {
        let is_in = |kinds: Kinds| kinds.split_ascii_whitespace().any(|listed| listed == kind);
        let block = self.is_block(kind);
        Traits {
            comment: kind.ends_with("comment"),
            block,
            statement: is_in(self.statements) || (kind.ends_with("_statement") && !block),
            clause: is_in(self.clauses),
            prefix: is_in(self.prefixes),
            directive: is_in(self.directives),
            function: is_in(self.functions),
            closure: is_in(self.closures),
            declares_type: is_in(self.types),
            string: is_in(self.strings),
            group: is_in(self.groups),
            may_mark: self.marks.iter().any(|mark| mark.kind == kind),
        }
    }

    pub fn region_marked_by(&self, kind: &str, text: &str) -> Option<RegionKind> {
        let fits = |mark: &&Mark| mark.kind == kind && (mark.starts.is_empty() || starts_with_any(text, mark.starts));
        self.marks.iter().find(fits).map(|mark| mark.region)
    }

    pub fn is_stub(&self, statement: &str) -> bool {
        starts_with_any(statement, self.stubs)
    }
}

/// Ignores spaces. A start that ends in `$` must be the whole text, and so must one with a `*`, which stands for anything.
fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    fn solid(text: &str) -> impl DoubleEndedIterator<Item = u8> {
        text.bytes().filter(|byte| !byte.is_ascii_whitespace())
    }
    starts.iter().any(|&start| {
        let (head, tail) = start.split_once('*').unwrap_or((start, ""));
        let (mut forwards, mut backwards) = (solid(text).chain([b'$']), solid(text).rev());
        solid(head).all(|byte| forwards.next() == Some(byte))
            && solid(tail).rev().all(|byte| backwards.next() == Some(byte))
    })
}
