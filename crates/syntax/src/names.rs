//! The names of functions and types. The grammars agree on their fields closely enough to share these rules.

use tree_sitter::Node;

const MAX_CHARS: usize = 80;

/// Nodes that give a closure a name, each with the field that holds the name.
const BINDINGS: [(&str, &str); 9] = [
    ("variable_declarator", "name"),
    ("assignment_expression", "left"),
    ("pair", "key"),
    ("field_definition", "property"),
    ("public_field_definition", "name"),
    ("init_declarator", "declarator"),
    ("var_spec", "name"),
    ("short_var_declaration", "left"),
    ("assignment_statement", "left"),
];

/// A function that has no name of its own goes by its keyword, such as `init` or `get`.
pub fn of_function(function: Node, text: &str) -> Option<String> {
    let keyword = || function.children(&mut function.walk()).find(|child| !child.is_named());
    spell(function.child_by_field_name("name").or_else(|| declared_by(function)).or_else(keyword)?, text)
}

/// `ancestors` goes outwards from the closure's parent.
pub fn of_closure<'t>(closure: Node<'t>, ancestors: impl Iterator<Item = Node<'t>>, text: &str) -> Option<String> {
    let bound = || {
        let binding = ancestors.take(2).find(|node| node.kind() != "expression_list")?;
        let (_, field) = BINDINGS.iter().find(|(kind, _)| *kind == binding.kind())?;
        binding.child_by_field_name(field)
    };
    spell(closure.child_by_field_name("name").or_else(bound)?, text)
}

pub fn of_type(declaration: Node, text: &str) -> Option<String> {
    bare_type(declaration.child_by_field_name("name").or_else(|| declaration.child_by_field_name("type"))?, text)
}

/// The type of a Go method.
pub fn of_receiver(function: Node, text: &str) -> Option<String> {
    bare_type(function.child_by_field_name("receiver")?.named_child(0)?.child_by_field_name("type")?, text)
}

/// C and C++ wrap a function's name in the pointers and parameters of its type.
fn declared_by(function: Node) -> Option<Node> {
    fn inner<'t>(node: &Node<'t>) -> Option<Node<'t>> {
        let is_wrapper = node.kind().ends_with("_declarator");
        is_wrapper.then(|| node.child_by_field_name("declarator").or_else(|| node.named_child(0)))?
    }
    std::iter::successors(function.child_by_field_name("declarator"), inner).last()
}

fn bare_type(node: Node, text: &str) -> Option<String> {
    let name = spell(node, text)?;
    name.trim_start_matches(['*', '&']).split(['<', '[']).next().filter(|name| !name.is_empty()).map(str::to_owned)
}

fn spell(node: Node, text: &str) -> Option<String> {
    let name = text.get(node.byte_range())?.trim_matches(['"', '\'']);
    let name: String = name.chars().take(MAX_CHARS).collect();
    Some(name.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|name| !name.is_empty())
}
