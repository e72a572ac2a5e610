//! The headings by which a table is sorted.

use askama::Template;
use coverline_core::listing::SortOrder;

/// The order that a table's rows are in.
pub struct Sorting<'a, Column> {
    pub by: Column,
    pub order: SortOrder,
    /// Where a column's heading leads. Without it, the site's script sorts the rows in place.
    pub link: Option<&'a dyn Fn(Column) -> String>,
}

#[derive(Template)]
#[template(path = "heading.html")]
pub(crate) struct Heading {
    label: &'static str,
    class: &'static str,
    href: Option<String>,
    order: Option<&'static str>,
    /// The order that a first click gives.
    usual_order: &'static str,
}

impl<Column: Copy + PartialEq> Sorting<'_, Column> {
    pub(crate) fn heading(
        &self,
        column: Column,
        label: &'static str,
        class: &'static str,
        usual: SortOrder,
    ) -> Heading {
        let word = |order| match order {
            SortOrder::Asc => "ascending",
            SortOrder::Desc => "descending",
        };
        Heading {
            label,
            class,
            href: self.link.map(|link| link(column)),
            order: (column == self.by).then(|| word(self.order)),
            usual_order: word(usual),
        }
    }
}
