//! One pass over a syntax tree, with a stack of its own so that depth costs no recursion.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use coverline_core::outline::{Comment, Function, Outline, Region, RegionKind, Role, Span, Statement};
use tree_sitter::{Node, Tree};

use crate::fingerprint::Fingerprint;
use crate::grammar::{Grammar, Traits};
use crate::{lines, names};

/// Keeps the cost of following a function outwards small. Written code stays far below it.
const MAX_DEPTH: usize = 2_000;
/// In a language with macros, one line in this many may be beyond the grammar.
const LINES_PER_ERROR: u32 = 10;

pub fn outline(grammar: &Grammar, text: &str, tree: &Tree, deadline: Instant) -> Option<Outline> {
    let mut walk = Walk { grammar, text, open: Vec::new(), traits: grammar.traits_of_kinds(), found: Found::default() };
    let mut cursor = tree.walk();
    for visited in 0_u32.. {
        if walk.open.len() > MAX_DEPTH || (visited % 1024 == 0 && Instant::now() > deadline) {
            break;
        }
        if walk.enter(cursor.node(), cursor.field_name()) == Next::Children && cursor.goto_first_child() {
            continue;
        }
        walk.leave();
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return walk.finish();
            }
            walk.leave();
        }
    }
    None
}

#[derive(PartialEq)]
enum Next {
    Children,
    Sibling,
}

/// What a node is inside of. Statements and functions are indexes into the outline's lists.
#[derive(Clone, Copy, Default)]
struct Context {
    statement: Option<usize>,
    function: Option<usize>,
    /// The innermost named type or function, as an index into [`Found::scope_names`].
    scope: Option<usize>,
}

/// A node that has been entered and not yet left.
struct OpenNode<'t> {
    node: Node<'t>,
    traits: Traits,
    /// Its children's.
    context: Context,
    /// What ends with it, as indexes into the outline's lists.
    statement: Option<usize>,
    function: Option<usize>,
    block: Option<usize>,
    /// How many of its children have added to the fingerprint.
    parts: u32,
    /// A statement that a prefix among its children began, and that the next child goes on with.
    prefixed: Option<usize>,
}

#[derive(Default)]
struct Found {
    outline: Outline,
    /// One for each statement.
    fingerprints: Vec<Fingerprint>,
    scope_names: Vec<String>,
    /// The kind of each region, the line that marks it, and its statement.
    marks: Vec<(RegionKind, u32, Option<usize>)>,
    not_code: Vec<Range<usize>>,
    strings: Vec<Span>,
    error_lines: u32,
    last_token_line: u32,
    /// The line of the last token, if that was `else`.
    else_line: Option<u32>,
}

struct Walk<'t> {
    grammar: &'t Grammar,
    text: &'t str,
    open: Vec<OpenNode<'t>>,
    traits: Arc<[Traits]>,
    found: Found,
}

impl<'t> Walk<'t> {
    fn enter(&mut self, node: Node<'t>, field: Option<&str>) -> Next {
        let traits =
            self.traits.get(usize::from(node.kind_id())).filter(|_| node.is_named()).copied().unwrap_or_default();
        let context = self.open.last().map(|parent| parent.context).unwrap_or_default();
        let mut open =
            OpenNode { node, traits, context, statement: None, function: None, block: None, parts: 0, prefixed: None };
        if node.is_error() || node.is_missing() {
            self.found.error_lines += span(node).lines().count() as u32;
        }
        let next = if traits.comment || self.is_docstring(node) {
            self.add_comment(&open);
            Next::Sibling
        } else if traits.string {
            self.begin(&mut open, field);
            self.add_string(&mut open);
            Next::Sibling
        } else if node.is_extra() && !node.is_error() {
            Next::Sibling
        } else {
            self.begin(&mut open, field);
            if node.child_count() == 0 && !traits.block {
                self.add_token(&mut open);
            }
            Next::Children
        };
        if traits.may_mark {
            self.add_mark(&open);
        }
        self.open.push(open);
        next
    }

    fn leave(&mut self) {
        let Some(open) = self.open.pop() else { return };
        let Found { outline, fingerprints, last_token_line, .. } = &mut self.found;
        let end = |span: &mut Span| span.last = span.last.max(*last_token_line);
        open.statement.into_iter().for_each(|at| end(&mut outline.statements[at].span));
        open.function.into_iter().for_each(|at| end(&mut outline.functions[at].span));
        open.block.into_iter().for_each(|at| end(&mut outline.blocks[at]));
        if let (Some(at), 2..) = (open.context.statement, open.parts) {
            fingerprints[at].join(open.parts);
        }
        if let (Some(parent), None, 1..) = (self.open.last_mut(), open.statement, open.parts) {
            parent.parts += 1;
        }
    }

    fn finish(self) -> Option<Outline> {
        let Found { mut outline, fingerprints, marks, not_code, strings, error_lines, .. } = self.found;
        outline.code = lines::with_code(self.text, &not_code);
        let length = outline.code.len() as u32;
        if error_lines > if self.grammar.has_macros { length / LINES_PER_ERROR } else { 0 } {
            return None;
        }
        for line in strings.into_iter().flat_map(Span::lines) {
            outline.code.get_mut(line as usize - 1).into_iter().for_each(|has_code| *has_code = true);
        }
        for (statement, fingerprint) in outline.statements.iter_mut().zip(fingerprints) {
            statement.fingerprint = fingerprint.finish();
        }
        let extent = |at: Option<usize>| at.map_or(Span { first: 1, last: length }, |at| outline.statements[at].span);
        let regions = marks.into_iter().map(|(kind, marked_at, at)| Region { span: extent(at), kind, marked_at });
        outline.regions = regions.collect();
        if self.grammar.has_if_directives {
            outline.regions.extend(lines::between_if_directives(self.text));
        }
        outline.regions.sort_by_key(|region| region.span.first);
        Some(outline)
    }

    /// Begins the statement, function, type and block that the node is, if it is any.
    fn begin(&mut self, open: &mut OpenNode<'t>, field: Option<&str>) {
        let (node, traits) = (open.node, open.traits);
        if !node.is_named() || node.is_extra() || traits.directive {
            return;
        }
        let name = if traits.function {
            names::of_function(node, self.text)
        } else if traits.closure {
            names::of_closure(node, self.open.iter().rev().map(|open| open.node), self.text)
        } else {
            traits.declares_type.then(|| names::of_type(node, self.text)).flatten()
        };
        // In C, `struct cart` is a declaration only where it has a body.
        let is_mention = node.kind().ends_with("_specifier") && node.child_by_field_name("body").is_none();
        if traits.function || (traits.closure && name.is_some()) || (traits.declares_type && !is_mention) {
            self.begin_statement(open, Role::Signature);
        } else if traits.clause {
            self.begin_statement(open, Role::Clause);
        } else if traits.statement || (!traits.block && self.is_place_of_statement(field)) {
            self.begin_statement(open, Role::Action);
        }
        if traits.function || traits.closure {
            self.begin_function(open, name.as_deref());
        }
        if let Some(name) = name {
            open.context.scope = Some(self.found.scope_names.len());
            self.found.scope_names.push(name);
        }
        if traits.block && !self.open.is_empty() && node.child(0).is_some_and(|first| !first.is_named()) {
            let first = self.found.else_line.unwrap_or(span(node).first);
            open.block = Some(self.found.outline.blocks.len());
            self.found.outline.blocks.push(Span { first, last: first });
        }
    }

    fn is_place_of_statement(&self, field: Option<&str>) -> bool {
        let Some(parent) = self.open.last() else { return false };
        let is_named_function = parent.function.is_some() && parent.statement.is_some();
        match field {
            None | Some("consequence" | "alternative" | "decorator" | "member") => parent.traits.block,
            Some("body") => parent.traits.block || is_named_function,
            Some(_) => false,
        }
    }

    fn begin_statement(&mut self, open: &mut OpenNode<'t>, role: Role) {
        let source = self.source(open.node);
        let Found { outline, fingerprints, .. } = &mut self.found;
        let at = self.open.last_mut().and_then(|parent| parent.prefixed.take()).unwrap_or_else(|| {
            let (first, function) = (span(open.node).first, open.context.function);
            let span = Span { first, last: first };
            outline.statements.push(Statement { span, lines: Vec::new(), role, fingerprint: 0, function });
            fingerprints.push(Fingerprint::default());
            outline.statements.len() - 1
        });
        outline.statements[at].role = role;
        (open.statement, open.context.statement) = (Some(at), Some(at));
        if let Some(parent) = self.open.last_mut().filter(|_| open.traits.prefix) {
            parent.prefixed = Some(at);
        } else if let Some(function) = open.context.function.filter(|_| !self.grammar.is_stub(source)) {
            outline.functions[function].is_stub = false;
        }
    }

    fn begin_function(&mut self, open: &mut OpenNode<'t>, name: Option<&str>) {
        let Found { outline, scope_names, .. } = &mut self.found;
        let receiver = names::of_receiver(open.node, self.text);
        let owner = receiver.as_ref().or(open.context.scope.map(|at| &scope_names[at]));
        let name = name.map(|name| match owner {
            Some(owner) => format!("{owner}{}{name}", self.grammar.separator),
            None => name.to_owned(),
        });
        let first = span(open.node).first;
        let span = Span { first, last: first };
        outline.functions.push(Function { name, span, parent: open.context.function, is_stub: true });
        open.function = Some(outline.functions.len() - 1);
        open.context.function = open.function;
    }

    fn add_token(&mut self, open: &mut OpenNode<'t>) {
        let token = self.source(open.node);
        let first = span(open.node).first;
        let rows = (first..).zip(token.lines()).filter(|(_, row)| !row.trim().is_empty()).map(|(number, _)| number);
        let Some(last) = rows.clone().last() else { return };
        let is_keyword = !open.node.is_named();
        self.found.last_token_line = last;
        self.found.else_line = (is_keyword && token == "else").then_some(last);
        let closes_block = is_keyword && token == "end";
        if closes_block {
            self.found.not_code.push(open.node.byte_range());
        }
        let Some(at) = open.context.statement else { return };
        if !closes_block && !token.bytes().all(lines::is_bracket) {
            self.add_lines(at, rows);
        }
        let parent = self.open.last().map(|parent| parent.traits).unwrap_or_default();
        let is_layout = is_keyword && (parent.block || token == "else" || (parent.group && matches!(token, "(" | ")")));
        if !is_layout && self.found.fingerprints[at].add_token(token) {
            open.parts = 1;
        }
    }

    fn add_string(&mut self, open: &mut OpenNode<'t>) {
        let (node, span) = (open.node, span(open.node));
        self.found.error_lines += u32::from(node.has_error());
        self.found.strings.push(span);
        (self.found.last_token_line, self.found.else_line) = (span.last, None);
        // The body of a heredoc comes after the statement that it belongs to.
        let latest = self.found.outline.statements.len().checked_sub(1);
        let Some(at) = (if node.is_extra() { latest } else { open.context.statement }) else { return };
        let is_text = |part: Node| ["string", "escape", "content"].iter().any(|word| part.kind().contains(word));
        let interpolates = !node.named_children(&mut node.walk()).all(is_text);
        let literal = self.source(node);
        self.found.fingerprints[at].add_string(literal, interpolates);
        self.add_lines(at, span.lines());
        open.parts = u32::from(!node.is_extra());
    }

    fn add_lines(&mut self, statement: usize, lines: impl Iterator<Item = u32>) {
        let statement = &mut self.found.outline.statements[statement];
        for line in lines {
            if statement.lines.last() < Some(&line) {
                statement.lines.push(line);
                statement.span.last = statement.span.last.max(line);
            }
        }
    }

    fn add_comment(&mut self, open: &OpenNode<'t>) {
        self.found.not_code.push(open.node.byte_range());
        if open.traits.comment {
            let text = self.source(open.node).trim_end().to_owned();
            self.found.outline.comments.push(Comment { span: span(open.node), text });
        }
    }

    fn add_mark(&mut self, open: &OpenNode<'t>) {
        // An attribute of a field or an argument says nothing of the statement around it.
        let is_on_a_part = self.open.last().is_some_and(|parent| parent.traits.prefix && parent.statement.is_none());
        let kind = self.grammar.region_marked_by(open.node.kind(), self.source(open.node)).filter(|_| !is_on_a_part);
        self.found.marks.extend(kind.map(|kind| (kind, span(open.node).first, open.context.statement)));
    }

    fn is_docstring(&self, node: Node) -> bool {
        self.grammar.has_docstrings
            && node.kind() == "expression_statement"
            && node.child_count() == 1
            && node.child(0).is_some_and(|only| only.kind() == "string" && !only.has_error())
    }

    fn source(&self, node: Node) -> &'t str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }
}

/// A node that ends with a line break ends on the line of that break.
fn span(node: Node) -> Span {
    let (start, end) = (node.start_position(), node.end_position());
    let first = start.row as u32 + 1;
    Span { first, last: first.max(end.row as u32 + u32::from(end.column > 0)) }
}
