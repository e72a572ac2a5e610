//! Numbered pages of a list whose length is known.

use std::num::NonZeroUsize;

use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct Paging {
    /// From 1. A page past the last is empty.
    pub page: usize,
    pub pages: usize,
    /// The number of items on all pages.
    pub total: usize,
}

/// Keeps the items of one page.
pub fn page_of<T>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    page: Option<NonZeroUsize>,
    size: usize,
) -> (Vec<T>, Paging) {
    let items = items.into_iter();
    let (page, total) = (page.map_or(1, usize::from), items.len());
    let shown = items.skip((page - 1).saturating_mul(size)).take(size).collect();
    (shown, Paging { page, pages: total.div_ceil(size).max(1), total })
}
