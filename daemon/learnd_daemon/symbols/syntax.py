"""What node types mean, for all the grammars together.

Grammars seldom use one word for two things, so one list serves them all. A node type that is
missing here is read as plain code: its names are followed, but it declares and sets nothing.
"""

import re

from tree_sitter import Node

from learnd_daemon.symbols.nodes import children, words

WORD = re.compile(r"[^\W\d][\w$]*")

NAMES = words("""identifier type_identifier constant namespace_identifier package_identifier
    global_variable shorthand_property_identifier""")
OWN_NAMES = words("instance_variable class_variable")
STRINGS = words("""string_content string_fragment interpreted_string_literal_content simple_symbol
    raw_string_literal_content string_literal_content hash_key_symbol""")
UNPARSED = words("preproc_arg token_tree")
QUALIFIED = words("""scoped_identifier scoped_type_identifier qualified_identifier qualified_name
    scope_resolution nested_type_identifier nested_identifier method_reference qualified_type""")
# The fields that hold the object and the member.
MEMBERS = {
    "attribute": ("object", "attribute"),
    "member_expression": ("object", "property"),
    "selector_expression": ("operand", "field"),
    "field_expression": ("value", "field"),
    "field_access": ("object", "field"),
    "member_access_expression": ("expression", "name"),
    "member_binding_expression": ("expression", "name"),
    "method_invocation": ("object", "name"),
    "call": ("receiver", "method"),
}
INDEXES = words("""subscript subscript_expression index_expression array_access slice_expression
    element_access_expression element_reference""")
CALLS = words("call call_expression invocation_expression method_invocation")
ARGUMENT_LISTS = words("arguments argument_list")
PARAMETER_LISTS = words("""parameters formal_parameters parameter_list method_parameters
    lambda_parameters block_parameters closure_parameters""")
# Their children are statements.
BLOCKS = words("""block statement_block compound_statement body_statement constructor_body
    statement_list block_body then else do switch_body match_block switch_block""")
ASSIGNMENTS = words("""assignment augmented_assignment assignment_expression assignment_statement
    augmented_assignment_expression compound_assignment_expr operator_assignment""")
# The field that holds the new names.
DECLARATIONS = {
    **dict.fromkeys(words("init_declarator declaration for_range_loop"), "declarator"),
    **dict.fromkeys(words("let_declaration for_expression"), "pattern"),
    **dict.fromkeys(
        words("variable_declarator var_spec named_expression enhanced_for_statement"), "name"
    ),
    **dict.fromkeys(
        words("""short_var_declaration for_statement for_in_clause for_in_statement
            foreach_statement range_clause"""),
        "left",
    ),
    "as_pattern": "alias",
}
# A name in one of these is declared or assigned if the whole is.
PATTERNS = words("""pattern_list tuple_pattern list_pattern list_splat_pattern array_pattern
    dictionary_splat_pattern object_pattern rest_pattern as_pattern_target expression_list
    left_assignment_list mut_pattern reference_declarator""")
FUNCTION_VALUES = words("arrow_function function_expression generator_function func_literal")


def member_of(node: Node) -> Node | None:
    """The `total` of `cart.total`."""
    fields = MEMBERS.get(node.type)
    return node.child_by_field_name(fields[1]) if fields else None


def has_optional_braces(block: Node) -> bool:
    """In Rust a closure or a match arm is the same with braces around its one expression."""
    around = block.parent.type if block.type == "block" and block.parent else ""
    return around in ("closure_expression", "match_arm") and len(children(block)) == 1


def is_property(parameter: Node) -> bool:
    """In TypeScript a modifier makes a constructor's parameter a field."""
    return any(child.type in ("accessibility_modifier", "readonly") for child in parameter.children)
