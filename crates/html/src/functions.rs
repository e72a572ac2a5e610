//! A table of functions.

use askama::Template;
use coverline_core::Count;
use coverline_core::compare::FileChange;
use coverline_core::explain::plural;
use coverline_core::listing::SortOrder;
use coverline_formats::symbols::FunctionGroup;

use crate::sorting::{Heading, Sorting};

const MAX_LISTED_SYMBOLS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Name,
    Place,
    Hits,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Names {
    Demangled,
    Raw,
}

pub struct FunctionRow<'a> {
    pub group: &'a FunctionGroup,
    /// It ran in the base, and no longer does.
    pub lost: bool,
    /// The address of its file's source.
    pub source: String,
    /// In a table of several files: its file's path, and the address of that file's functions.
    pub file: Option<(&'a str, String)>,
}

impl FunctionRow<'_> {
    fn line_link(&self) -> String {
        if self.group.line > 0 { format!("{}#L{}", self.source, self.group.line) } else { self.source.clone() }
    }

    fn symbol(&self) -> &str {
        self.group.instances.first().map_or(&self.group.name, |first| &first.symbol)
    }
}

/// Whether a function ran in the base, and now none of its symbols does.
pub fn is_lost(group: &FunctionGroup, change: Option<&FileChange>) -> bool {
    let is_its = |(symbol, line): &(String, u32)| match &group.instances[..] {
        [only] => (&only.symbol, group.line) == (symbol, *line),
        several => several.iter().any(|instance| instance.symbol == *symbol),
    };
    group.hits == 0 && change.is_some_and(|change| change.uncovered_functions.iter().any(is_its))
}

/// The sentence above the table.
pub fn summary(functions: usize, symbols: Count) -> String {
    let (functions, symbols) = (functions as u64, symbols.total);
    let counted = plural(functions, "function");
    match symbols {
        0 => format!("{counted}, found in the source. The report has none, so no total counts them."),
        _ if symbols == functions => format!("{counted}."),
        _ => format!("{counted}, compiled to {}. The totals count symbols.", plural(symbols, "symbol")),
    }
}

#[derive(Template)]
#[template(path = "functions.html")]
pub struct FunctionTable<'a> {
    rows: Vec<FunctionRow<'a>>,
    names: Names,
    headings: [Heading; 3],
    /// The site's script then also switches between names and symbols.
    sorts_in_place: bool,
}

impl<'a> FunctionTable<'a> {
    pub fn new(rows: Vec<FunctionRow<'a>>, names: Names, sorting: &Sorting<Column>) -> Self {
        let heading = |column, label, class| sorting.heading(column, label, class, SortOrder::Asc);
        let place = match rows.iter().any(|row| row.file.is_some()) {
            true => heading(Column::Place, "File", "place wide-only"),
            false => heading(Column::Place, "Line", "number"),
        };
        let headings = [heading(Column::Name, "Function", "grow"), place, heading(Column::Hits, "Hits", "number")];
        Self { rows, names, headings, sorts_in_place: sorting.link.is_none() }
    }

    /// The label of what the entry's name leaves out, if it leaves out anything.
    fn more(&self, row: &FunctionRow) -> Option<String> {
        match &row.group.instances[..] {
            [only] => (self.names == Names::Demangled && only.name != row.group.name).then(|| "Full name".to_owned()),
            all => {
                let Count { covered, total } = Count::of(all.iter().map(|instance| instance.hits));
                Some(format!("{covered} of {total} symbols hit"))
            }
        }
    }
}
