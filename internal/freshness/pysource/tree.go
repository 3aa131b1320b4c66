package pysource

// A kind is a sort of syntax that the analysis tells apart. The grammar's other sorts are kOther.
type kind uint8

const (
	kOther kind = iota
	kSkip       // punctuation and comments, which are left out of the tree
	kName
	kNumber
	kConstant
	kString
	kStringStart
	kStringContent
	kAttribute
	kSubscript
	kCall
	kKeyword
	kSplat
	kDictSplat
	kSequence
	kCollection
	kPair
	kParens
	kBinary
	kBoolean
	kComparison
	kTernary
	kWalrus
	kLambda
	kComprehension
	kGenerator
	kForClause
	kAs
	kAwait
	kYield
	kType
	kTypeParameters
	kMemberType
	kParameters
	kDefault
	kTyped
	kDotted
	kKeywordPattern
	kClassPattern
	kAliased
	kWildcard

	// The rest are statements and their parts.
	kBlock
	kStatement
	kAssign
	kAugment
	kImport
	kImportFrom
	kFuture
	kDelete
	kReturn
	kRaise
	kJump
	kGlobal
	kNonlocal
	kTypeAlias
	kIf
	kElse
	kFor
	kWhile
	kTry
	kExcept
	kFinally
	kWith
	kMatch
	kCase
	kDef
	kClass
	kDecorated
)

// grammarKinds maps the names in tree-sitter's grammar to kinds.
func grammarKinds() map[string]kind {
	return map[string]kind{
		"comment": kSkip, "line_continuation": kSkip, "string_end": kSkip, "escape_sequence": kSkip,
		"identifier": kName, "integer": kNumber, "float": kNumber,
		"true": kConstant, "false": kConstant, "none": kConstant, "ellipsis": kConstant,
		"string": kString, "string_start": kStringStart, "string_content": kStringContent,
		"attribute": kAttribute, "subscript": kSubscript,
		"call": kCall, "keyword_argument": kKeyword,
		"list_splat": kSplat, "list_splat_pattern": kSplat, "splat_pattern": kSplat,
		"dictionary_splat": kDictSplat, "dictionary_splat_pattern": kDictSplat,
		"list": kSequence, "tuple": kSequence, "expression_list": kSequence,
		"pattern_list": kSequence, "tuple_pattern": kSequence, "list_pattern": kSequence,
		"set": kCollection, "dictionary": kCollection, "pair": kPair,
		"parenthesized_expression": kParens, "as_pattern_target": kParens, "with_item": kParens,
		"binary_operator": kBinary, "boolean_operator": kBoolean, "comparison_operator": kComparison,
		"conditional_expression": kTernary, "named_expression": kWalrus,
		"lambda": kLambda, "list_comprehension": kComprehension, "set_comprehension": kComprehension,
		"dictionary_comprehension": kComprehension, "generator_expression": kGenerator,
		"for_in_clause": kForClause, "as_pattern": kAs, "await": kAwait, "yield": kYield,
		"type": kType, "type_parameter": kTypeParameters, "member_type": kMemberType,
		"parameters": kParameters, "lambda_parameters": kParameters, "typed_parameter": kTyped,
		"default_parameter": kDefault, "typed_default_parameter": kDefault,
		"dotted_name": kDotted, "keyword_pattern": kKeywordPattern, "class_pattern": kClassPattern,
		"aliased_import": kAliased, "wildcard_import": kWildcard,
		"module": kBlock, "block": kBlock, "expression_statement": kStatement,
		"assignment": kAssign, "augmented_assignment": kAugment,
		"import_statement": kImport, "import_from_statement": kImportFrom, "future_import_statement": kFuture,
		"delete_statement": kDelete, "return_statement": kReturn, "raise_statement": kRaise,
		"break_statement": kJump, "continue_statement": kJump,
		"global_statement": kGlobal, "nonlocal_statement": kNonlocal, "type_alias_statement": kTypeAlias,
		"if_statement": kIf, "else_clause": kElse,
		"for_statement": kFor, "while_statement": kWhile, "try_statement": kTry,
		"except_clause": kExcept, "except_group_clause": kExcept, "finally_clause": kFinally,
		"with_statement": kWith, "match_statement": kMatch, "case_clause": kCase,
		"function_definition": kDef, "class_definition": kClass, "decorated_definition": kDecorated,
	}
}

// A node is a piece of syntax. A broken cell can lack any part, so kid and from never fail.
type node struct {
	kind  kind
	line  int32
	start int32 // in the text that was parsed
	text  string
	kids  []*node
}

var absent = node{kind: kSkip}

func (n *node) kid(i int) *node {
	if i < 0 || i >= len(n.kids) {
		return &absent
	}
	return n.kids[i]
}

func (n *node) last() *node { return n.kid(len(n.kids) - 1) }

func (n *node) from(i int) []*node { return n.kids[min(i, len(n.kids)):] }

// first returns the first child of a kind.
func (n *node) first(k kind) *node {
	for _, kid := range n.kids {
		if kid.kind == k {
			return kid
		}
	}
	return &absent
}

// bare returns n without its parentheses.
func (n *node) bare() *node {
	for n.kind == kParens && len(n.kids) == 1 {
		n = n.kids[0]
	}
	return n
}

// root returns the start of a chain of attributes and items: the a of a.b[i].c.
func (n *node) root() *node {
	for n = n.bare(); n.kind == kAttribute || n.kind == kSubscript; {
		n = n.kid(0).bare()
	}
	return n
}

// has reports whether n or anything in it passes the test.
func (n *node) has(test func(*node) bool) bool {
	if test(n) {
		return true
	}
	for _, kid := range n.kids {
		if kid.has(test) {
			return true
		}
	}
	return false
}
