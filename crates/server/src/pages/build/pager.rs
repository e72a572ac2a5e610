//! The links between the numbered pages of a list.

use askama::Template;

use crate::pages::links::Link;
use crate::paging::Paging;

#[derive(Template)]
#[template(path = "build/pager.html")]
pub struct Pager {
    pub paging: Paging,
    pub first: Link,
}

impl Pager {
    fn to(&self, page: usize) -> Link {
        self.first.clone().with_some("page", (page > 1).then_some(page))
    }

    fn previous(&self) -> Option<Link> {
        (self.paging.page > 1).then(|| self.to((self.paging.page - 1).min(self.paging.pages)))
    }

    fn next(&self) -> Option<Link> {
        (self.paging.page < self.paging.pages).then(|| self.to(self.paging.page + 1))
    }
}
