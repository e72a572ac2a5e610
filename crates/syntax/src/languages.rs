//! One table for each grammar.

use coverline_core::outline::Language;
use coverline_core::outline::RegionKind::{Conditional, Excluded, Template, Test};

use crate::grammar::{Grammar, Mark};
use crate::hazards;

/// The grammars to try, in order. An extension does not say whether a header is C's, or a script has JSX or types.
pub fn grammars(language: Language) -> &'static [Grammar] {
    match language {
        Language::C => &[C],
        Language::Cpp => &[CPP, C],
        Language::CSharp => &[C_SHARP],
        Language::Go => &[GO],
        Language::Java => &[JAVA],
        Language::JavaScript => &[JAVASCRIPT, TSX],
        Language::Kotlin => &[KOTLIN],
        Language::Php => &[PHP],
        Language::Python => &[PYTHON],
        Language::Ruby => &[RUBY],
        Language::Rust => &[RUST],
        Language::TypeScript => &[TYPESCRIPT, TSX],
    }
}

const C: Grammar = Grammar {
    blocks: "translation_unit compound_statement declaration_list field_declaration_list else_clause case_statement
             preproc_if preproc_ifdef preproc_else preproc_elif preproc_elifdef",
    clauses: "case_statement catch_clause",
    functions: "function_definition",
    closures: "lambda_expression",
    types: "class_specifier struct_specifier union_specifier enum_specifier type_definition alias_declaration",
    strings: "string_literal raw_string_literal",
    separator: "::",
    has_if_directives: true,
    has_macros: true,
    can_be_skimmed: true,
    ..Grammar::of(|| tree_sitter_c::LANGUAGE.into())
};

const CPP: Grammar = Grammar {
    parser: || tree_sitter_cpp::LANGUAGE.into(),
    statements: "for_range_loop",
    marks: &[
        Mark { kind: "template_parameter_list", starts: &[], region: Template },
        Mark { kind: "type_qualifier", starts: &["constexpr", "consteval"], region: Template },
    ],
    ..C
};

const C_SHARP: Grammar = Grammar {
    blocks: "compilation_unit file_scoped_namespace_declaration global_statement declaration_list block switch_body
             switch_section arrow_expression_clause",
    statements: "switch_expression_arm",
    clauses: "switch_section constant_pattern catch_clause finally_clause",
    functions: "method_declaration constructor_declaration destructor_declaration operator_declaration
                conversion_operator_declaration property_declaration indexer_declaration accessor_declaration
                local_function_statement",
    closures: "lambda_expression anonymous_method_expression",
    types: "class_declaration struct_declaration record_declaration interface_declaration enum_declaration",
    strings: "string_literal verbatim_string_literal raw_string_literal interpolated_string_expression",
    stubs: &["throw new NotImplementedException", "throw new NotSupportedException"],
    marks: &[Mark {
        kind: "attribute",
        starts: &[
            "ExcludeFromCodeCoverage",
            "ExcludeFromCoverage",
            "System.Diagnostics.CodeAnalysis.ExcludeFromCodeCoverage",
            "GeneratedCode",
        ],
        region: Excluded,
    }],
    has_if_directives: true,
    can_be_skimmed: true,
    ..Grammar::of(|| tree_sitter_c_sharp::LANGUAGE.into())
};

const GO: Grammar = Grammar {
    blocks: "source_file block statement_list",
    clauses: "expression_case type_case communication_case default_case",
    functions: "function_declaration method_declaration",
    closures: "func_literal",
    types: "type_declaration",
    strings: "interpreted_string_literal raw_string_literal",
    stubs: &[r#"panic("not implemented"#, r#"panic("unimplemented"#],
    marks: &[Mark { kind: "comment", starts: &["//go:build", "// +build"], region: Conditional }],
    can_be_skimmed: true,
    ..Grammar::of(|| tree_sitter_go::LANGUAGE.into())
};

const JAVA: Grammar = Grammar {
    blocks: "program block class_body interface_body enum_body_declarations constructor_body switch_block
             switch_block_statement_group",
    clauses: "switch_label switch_rule catch_clause finally_clause",
    functions: "method_declaration constructor_declaration compact_constructor_declaration static_initializer",
    closures: "lambda_expression",
    types: "class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration",
    strings: "string_literal",
    groups: "parenthesized_expression inferred_parameters",
    stubs: &["throw new UnsupportedOperationException", "throw new AssertionError"],
    marks: &[
        Mark { kind: "marker_annotation", starts: JACOCO_EXCLUSIONS, region: Excluded },
        Mark { kind: "annotation", starts: JACOCO_EXCLUSIONS, region: Excluded },
    ],
    can_be_skimmed: true,
    ..Grammar::of(|| tree_sitter_java::LANGUAGE.into())
};

/// JaCoCo skips whatever has an annotation with `Generated` in its name. These are the usual ones.
const JACOCO_EXCLUSIONS: &[&str] = &["@Generated", "@lombok.Generated", "@ExcludeFromJacoco", "@ExcludeFromCoverage"];

const JAVASCRIPT: Grammar = Grammar {
    blocks: "program statement_block class_body switch_body switch_case switch_default else_clause",
    clauses: "switch_case switch_default catch_clause finally_clause",
    prefixes: "decorator",
    functions: "function_declaration generator_function_declaration method_definition class_static_block",
    closures: "arrow_function function_expression generator_function",
    types: "class_declaration abstract_class_declaration interface_declaration type_alias_declaration",
    strings: "string template_string regex",
    groups: "parenthesized_expression formal_parameters parenthesized_type",
    stubs: &[r#"throw new Error("Not implemented"#, "throw new Error('Not implemented"],
    refuses_ampersands: true,
    ..Grammar::of(|| tree_sitter_javascript::LANGUAGE.into())
};

const TYPESCRIPT: Grammar = Grammar { parser: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), ..JAVASCRIPT };

const TSX: Grammar = Grammar { parser: || tree_sitter_typescript::LANGUAGE_TSX.into(), ..JAVASCRIPT };

const KOTLIN: Grammar = Grammar {
    blocks: "source_file block class_body enum_class_body function_body lambda_literal",
    statements: "when_entry",
    clauses: "catch_block finally_block lambda_parameters",
    functions: "function_declaration secondary_constructor anonymous_initializer getter setter",
    closures: "anonymous_function",
    types: "class_declaration object_declaration type_alias",
    strings: "string_literal multiline_string_literal",
    stubs: &["TODO(", "throw NotImplementedError", "throw UnsupportedOperationException"],
    marks: &[Mark { kind: "annotation", starts: JACOCO_EXCLUSIONS, region: Excluded }],
    ..Grammar::of(|| tree_sitter_kotlin_ng::LANGUAGE.into())
};

const PHP: Grammar = Grammar {
    blocks: "program compound_statement colon_block declaration_list enum_declaration_list switch_block else_clause",
    statements: "match_conditional_expression match_default_expression",
    clauses: "else_if_clause case_statement default_statement catch_clause finally_clause",
    functions: "function_definition method_declaration",
    closures: "anonymous_function arrow_function",
    types: "class_declaration interface_declaration trait_declaration enum_declaration",
    strings: "string encapsed_string heredoc nowdoc",
    separator: "::",
    ..Grammar::of(|| tree_sitter_php::LANGUAGE_PHP.into())
};

const PYTHON: Grammar = Grammar {
    blocks: "module block else_clause",
    statements: "decorator",
    clauses: "elif_clause except_clause finally_clause case_clause global_statement nonlocal_statement",
    functions: "function_definition",
    types: "class_definition type_alias_statement",
    strings: "string",
    groups: "parenthesized_expression tuple tuple_pattern import_from_statement with_clause",
    stubs: &["pass$", "...$", "raise NotImplementedError"],
    marks: &[Mark {
        kind: "if_statement",
        starts: &["if TYPE_CHECKING", "if typing.TYPE_CHECKING", "if t.TYPE_CHECKING", "if sys.platform", "if os.name"],
        region: Conditional,
    }],
    has_docstrings: true,
    is_hazard: hazards::has_too_many_indents,
    ..Grammar::of(|| tree_sitter_python::LANGUAGE.into())
};

const RUBY: Grammar = Grammar {
    blocks: "program body_statement block_body then else do begin ensure",
    statements: "begin",
    clauses: "elsif when in_clause rescue",
    functions: "method singleton_method",
    types: "class module",
    strings: "string heredoc_body regex subshell delimited_symbol",
    groups: "parenthesized_statements argument_list method_parameters",
    stubs: &["raise NotImplementedError"],
    is_hazard: hazards::has_too_many_heredocs,
    ..Grammar::of(|| tree_sitter_ruby::LANGUAGE.into())
};

const RUST: Grammar = Grammar {
    blocks: "source_file block declaration_list match_block else_clause",
    clauses: "use_declaration",
    prefixes: "attribute_item",
    directives: "inner_attribute_item",
    functions: "function_item",
    types: "impl_item trait_item struct_item enum_item union_item type_item",
    strings: "string_literal raw_string_literal",
    stubs: &["todo!", "unimplemented!"],
    marks: &[
        Mark {
            kind: "attribute",
            starts: &["cfg(test)", "cfg(all(test,", "cfg(all(*,test))", "test$", "tokio::test", "rstest", "bench$"],
            region: Test,
        },
        Mark {
            kind: "attribute",
            starts: &["coverage(off)", "cfg_attr(coverage", "cfg(not(tarpaulin_include))", "cfg(not(coverage"],
            region: Excluded,
        },
        Mark { kind: "attribute", starts: &["cfg("], region: Conditional },
        Mark { kind: "type_parameter", starts: &[], region: Template },
    ],
    separator: "::",
    can_be_skimmed: true,
    ..Grammar::of(|| tree_sitter_rust::LANGUAGE.into())
};

#[cfg(test)]
mod tests {
    use super::*;

    /// A grammar's upgrade can rename a kind, which would silently turn a rule off.
    #[test]
    fn every_kind_in_a_table_is_in_its_grammar() {
        for table in [CPP, C_SHARP, GO, JAVA, TYPESCRIPT, KOTLIN, PHP, PYTHON, RUBY, RUST] {
            let parser = (table.parser)();
            let Grammar { blocks, statements, clauses, prefixes, functions, closures, types, strings, groups, .. } =
                table;
            let listed = [blocks, statements, clauses, prefixes, functions, closures, types, strings, groups];
            let kinds = listed
                .into_iter()
                .chain([table.directives])
                .flat_map(str::split_whitespace)
                .chain(table.marks.iter().map(|m| m.kind));
            let unknown: Vec<_> = kinds.filter(|kind| parser.id_for_node_kind(kind, true) == 0).collect();
            assert!(unknown.is_empty(), "{unknown:?} in the table with {blocks}");
        }
    }
}
