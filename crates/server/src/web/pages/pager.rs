//! The links between the pages of a list.

use std::fmt::Display;

use askama::Template;

use crate::app::links::Link;
use crate::app::paging::Paging;

#[derive(Template)]
#[template(path = "pager.html")]
pub struct Pager {
    /// `None` for a list that is not counted, which can only go back to its start.
    paging: Option<Paging>,
    back: Option<Link>,
    next: Option<Link>,
}

impl Pager {
    pub fn numbered(first: Link, paging: Paging) -> Self {
        let to = |page: usize| first.clone().with_some("page", (page > 1).then_some(page));
        Self {
            back: (paging.page > 1).then(|| to((paging.page - 1).min(paging.pages))),
            next: (paging.page < paging.pages).then(|| to(paging.page + 1)),
            paging: Some(paging),
        }
    }

    /// `key` is the parameter that says where a page begins.
    pub fn new(first: Link, is_first: bool, key: &str, next: Option<impl Display>) -> Self {
        let next = next.map(|next| first.clone().with(key, next));
        Self::between((!is_first).then_some(first), next)
    }

    pub fn between(first: Option<Link>, next: Option<Link>) -> Self {
        Self { paging: None, back: first, next }
    }

    fn is_past_the_end(&self) -> bool {
        self.paging.is_some_and(|paging| paging.page > paging.pages)
    }

    pub fn has_next(&self) -> bool {
        self.next.is_some()
    }
}
