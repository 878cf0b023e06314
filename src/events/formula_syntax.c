#include "events/formula_syntax.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

const struct formula_spelling formula_spellings[FORMULA_OPERATION_COUNT] = {
	[FORMULA_SECONDS] = { "seconds", 0 },
	[FORMULA_CPU_SECONDS] = { "cpu_seconds", 0 },
	[FORMULA_OR] = { "|", 1 },
	[FORMULA_XOR] = { "^", 2 },
	[FORMULA_AND] = { "&", 3 },
	[FORMULA_LESS] = { "<", 4 },
	[FORMULA_GREATER] = { ">", 4 },
	[FORMULA_AT_MOST] = { "<=", 4 },
	[FORMULA_AT_LEAST] = { ">=", 4 },
	[FORMULA_ADD] = { "+", 5 },
	[FORMULA_SUBTRACT] = { "-", 5 },
	[FORMULA_MULTIPLY] = { "*", 6 },
	[FORMULA_DIVIDE] = { "/", 6 },
	[FORMULA_MODULO] = { "%", 6 },
	[FORMULA_MIN] = { "min", 0 },
	[FORMULA_MAX] = { "max", 0 },
	[FORMULA_ARGMAX] = { "argmax", 0 },
};

/* Each parse function adds one operand to `parent`, which then owns it even after a failure. */
struct parser {
	const char *text, *at;
	bool vendor;
	int depth;
	size_t terms;
	struct error *error;
};

static bool parse_choice(struct parser *parser, struct formula_node *parent);

void formula_node_free(struct formula_node *node)
{
	if (!node)
		return;
	for (size_t i = 0; i < node->count; i++)
		formula_node_free(node->operands[i]);
	free(node->operands);
	free(node->name);
	free(node->argument);
	free(node);
}

static bool syntax_error(struct parser *parser, const char *what)
{
	parser->error->offset = (size_t)(parser->at - parser->text);
	return error_usage(parser->error, "%s", what);
}

static struct formula_node *add_node(struct parser *parser, struct formula_node *parent,
				     enum formula_operation operation)
{
	struct formula_node *node = xcalloc(1, sizeof(*node));

	node->operation = operation;
	node->offset = (size_t)(parser->at - parser->text);
	APPEND(parent->operands, parent->count, node);
	parser->terms++;
	return node;
}

/* Makes the last operand of `parent` the first of a new node in its place. */
static struct formula_node *wrap_last(struct parser *parser, struct formula_node *parent,
				      enum formula_operation operation)
{
	struct formula_node *first = parent->operands[--parent->count],
			    *node = add_node(parser, parent, operation);

	APPEND(node->operands, node->count, first);
	return node;
}

static char peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return *parser->at;
}

static bool take(struct parser *parser, char wanted)
{
	if (peek(parser) != wanted)
		return false;
	parser->at++;
	return true;
}

static bool is_name_character(char character)
{
	return isalnum((unsigned char)character) || (character && strchr("_.:@", character));
}

static bool take_word(struct parser *parser, const char *word)
{
	if (!peek(parser) || !text_starts(parser->at, word) ||
	    is_name_character(parser->at[strlen(word)]))
		return false;
	parser->at += strlen(word);
	return true;
}

/*
 * A backslash makes any character part of a name, and @ stands for a slash. A hyphen also belongs
 * to a name when a letter follows it, as in cache-misses.
 */
static char *take_name(struct parser *parser)
{
	char *name = NULL;
	size_t length = 0;

	for (const char *at = parser->at;; parser->at = ++at) {
		if (*at == '\\' && at[1])
			APPEND(name, length, *++at);
		else if (is_name_character(*at) ||
			 (*at == '-' && !parser->vendor && isalpha((unsigned char)at[1])))
			APPEND(name, length, (char)(*at == '@' ? '/' : *at));
		else
			break;
	}
	APPEND(name, length, '\0');
	return name;
}

/* Returns NULL if there is none. */
static char *take_quoted_or_name(struct parser *parser)
{
	if (peek(parser) != '"')
		return take_name(parser);

	size_t length = strcspn(parser->at + 1, "\"");
	const char *start = parser->at + 1;

	if (!length || !start[length]) {
		syntax_error(parser, "expected an event and a closing quote");
		return NULL;
	}
	parser->at += length + 2;
	return xstrndup(start, length);
}

static bool parse_call(struct parser *parser, struct formula_node *node)
{
	if (!strcasecmp(node->name, "has_event") || !strcasecmp(node->name, "source_count") ||
	    !strcasecmp(node->name, "strcmp_cpuid_str")) {
		node->operation = FORMULA_FACT;
		node->argument = take_quoted_or_name(parser);
		return node->argument && ((*node->argument && take(parser, ')')) ||
					  syntax_error(parser, "expected one name and ')'"));
	}
	for (enum formula_operation function = FORMULA_MIN; function <= FORMULA_ARGMAX; function++)
		if (!strcasecmp(node->name, formula_spellings[function].text))
			node->operation = function;
	/* perf makes it 0 for a divisor of 0, which would be a false number. */
	if (!strcasecmp(node->name, "d_ratio"))
		node->operation = FORMULA_DIVIDE;
	if (node->operation == FORMULA_NAME) {
		parser->error->offset = node->offset;
		return error_usage(parser->error,
				   "no function '%s'; there are min, max, argmax, d_ratio, "
				   "has_event, source_count and strcmp_cpuid_str",
				   node->name);
	}
	do {
		if (!parse_choice(parser, node))
			return false;
	} while (take(parser, ','));
	if (node->operation == FORMULA_DIVIDE && node->count != 2)
		return syntax_error(parser, "d_ratio takes two arguments");
	return take(parser, ')') || syntax_error(parser, "expected ',' or ')'");
}

static bool parse_name(struct parser *parser, struct formula_node *parent)
{
	struct formula_node *node = add_node(parser, parent, FORMULA_NAME);
	bool quoted = *parser->at == '"';

	node->name = take_quoted_or_name(parser);
	if (!node->name || (!quoted && take(parser, '(')))
		return node->name && parse_call(parser, node);
	if (!quoted && text_equal(node->name, "NaN")) {
		node->operation = FORMULA_NUMBER;
		node->number = NAN;
	}
	for (enum formula_operation time = FORMULA_SECONDS; time <= FORMULA_CPU_SECONDS; time++)
		if (!strcasecmp(node->name, formula_spellings[time].text))
			node->operation = time;
	return true;
}

static bool parse_constant(struct parser *parser, struct formula_node *parent)
{
	struct formula_node *node = add_node(parser, parent, FORMULA_FACT);
	const char *start = parser->at++;

	while (isalnum((unsigned char)*parser->at) || *parser->at == '_')
		parser->at++;
	node->name = xstrndup(start, (size_t)(parser->at - start));
	return true;
}

static bool parse_number(struct parser *parser, struct formula_node *parent)
{
	char *end;
	double number = strtod(parser->at, &end);

	if (end == parser->at || !isfinite(number))
		return syntax_error(parser, "expected a finite number");
	add_node(parser, parent, FORMULA_NUMBER)->number = number;
	parser->at = end;
	return true;
}

static bool go_deeper(struct parser *parser)
{
	if (parser->terms >= FORMULA_TERMS_MAX)
		return syntax_error(parser, "the formula has over 8192 terms; shorten it");
	return ++parser->depth <= FORMULA_DEPTH_MAX ||
	       syntax_error(parser, "the formula is nested over 64 deep; flatten it");
}

static bool parse_operand(struct parser *parser, struct formula_node *parent)
{
	unsigned char next = (unsigned char)peek(parser);
	bool parsed;

	if (!go_deeper(parser))
		return false;
	if (take(parser, '-')) {
		add_node(parser, parent, FORMULA_NUMBER);
		parsed = parse_operand(parser, wrap_last(parser, parent, FORMULA_SUBTRACT));
	} else if (take(parser, '(')) {
		parsed = parse_choice(parser, parent) &&
			 (take(parser, ')') || syntax_error(parser, "expected ')'"));
	} else if (isdigit(next) || next == '.') {
		parsed = parse_number(parser, parent);
	} else if (isalpha(next) || next == '_' || next == '"') {
		parsed = parse_name(parser, parent);
	} else {
		parsed = next == '#' ? parse_constant(parser, parent)
				     : syntax_error(parser, "expected an event, a number or '('");
	}
	parser->depth--;
	return parsed;
}

/* Takes an operator that binds at least that tightly. Returns FORMULA_NUMBER if there is none. */
static enum formula_operation take_operator(struct parser *parser, int precedence)
{
	for (enum formula_operation operation = FORMULA_OR; operation <= FORMULA_MODULO;
	     operation++) {
		const struct formula_spelling *spelling = &formula_spellings[operation];

		if (spelling->precedence < precedence || !take(parser, *spelling->text))
			continue;
		if ((operation == FORMULA_LESS || operation == FORMULA_GREATER) &&
		    take(parser, '='))
			return operation == FORMULA_LESS ? FORMULA_AT_MOST : FORMULA_AT_LEAST;
		return operation;
	}
	return FORMULA_NUMBER;
}

static bool parse_operators(struct parser *parser, struct formula_node *parent, int precedence)
{
	bool parsed = parse_operand(parser, parent);

	for (enum formula_operation operation;
	     parsed && (operation = take_operator(parser, precedence));)
		parsed = parse_operators(parser, wrap_last(parser, parent, operation),
					 formula_spellings[operation].precedence + 1);
	return parsed;
}

static bool parse_choice(struct parser *parser, struct formula_node *parent)
{
	if (!parse_operators(parser, parent, 1))
		return false;
	if (!take_word(parser, "if"))
		return true;

	struct formula_node *node = wrap_last(parser, parent, FORMULA_IF);
	bool parsed = go_deeper(parser) && parse_operators(parser, node, 1) &&
		      (take_word(parser, "else") || syntax_error(parser, "expected 'else'")) &&
		      parse_choice(parser, node);

	parser->depth--;
	return parsed;
}

struct formula_node *formula_parse(const char *text, bool vendor, struct error *error)
{
	struct parser parser = { .text = text, .at = text, .vendor = vendor, .error = error };
	struct formula_node *holder = xcalloc(1, sizeof(*holder));
	bool parsed = parse_choice(&parser, holder) &&
		      (!peek(&parser) || syntax_error(&parser, "expected +, -, * or /"));
	struct formula_node *root = parsed ? holder->operands[--holder->count] : NULL;

	formula_node_free(holder);
	return root;
}
