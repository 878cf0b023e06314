#include "pmtop/model/formula.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/alloc.h"

enum operation {
	NUMBER,
	EVENT,
	SECONDS,
	CPU_SECONDS,
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE,
	MINIMUM,
	MAXIMUM,
	ARGMAX
};

/* Postfix: each step pops its operands and pushes one value. */
struct step {
	enum operation operation;
	size_t operands;
	size_t event;
	double number;
};

struct formula {
	struct step *steps;
	size_t count;
	struct mask events;
};

struct parser {
	const char *text, *at;
	int depth;
	struct formula *formula;
	formula_resolver *resolve;
	void *context;
	struct error *error;
};

static bool parse_sum(struct parser *parser);

static bool syntax_error(struct parser *parser, const char *what)
{
	parser->error->offset = (size_t)(parser->at - parser->text);
	return error_usage(parser->error, "%s", what);
}

static bool emit(struct parser *parser, struct step step)
{
	struct formula *formula = parser->formula;

	if (formula->count == FORMULA_STEPS_MAX)
		return syntax_error(parser, "the formula has over 2048 terms; shorten it");
	if (step.operation == EVENT)
		mask_add(&formula->events, step.event);
	APPEND(formula->steps, formula->count, step);
	return true;
}

static bool emit_binary(struct parser *parser, enum operation operation)
{
	return emit(parser, (struct step){ .operation = operation, .operands = 2 });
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

/* A hyphen belongs to a name when a letter follows it, as in cache-misses. */
static size_t name_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) ||
	       (text[length] && strchr("_.:", text[length])) ||
	       (text[length] == '-' && isalpha((unsigned char)text[length + 1])))
		length++;
	return length;
}

static bool emit_name(struct parser *parser, const char *name)
{
	struct formula_name meaning = { 0 };

	if (strcasecmp(name, "seconds") == 0)
		return emit(parser, (struct step){ .operation = SECONDS });
	if (strcasecmp(name, "cpu_seconds") == 0)
		return emit(parser, (struct step){ .operation = CPU_SECONDS });
	if (!parser->resolve(parser->context, name, &meaning, parser->error))
		return false;
	if (!meaning.formula)
		return emit(parser, (struct step){ .operation = EVENT, .event = meaning.event });
	for (size_t i = 0; i < meaning.formula->count; i++)
		if (!emit(parser, meaning.formula->steps[i]))
			return false;
	return true;
}

static bool parse_call(struct parser *parser, const char *name)
{
	struct step step = { 0 };

	if (strcasecmp(name, "min") == 0)
		step.operation = MINIMUM;
	else if (strcasecmp(name, "max") == 0)
		step.operation = MAXIMUM;
	else if (strcasecmp(name, "argmax") == 0)
		step.operation = ARGMAX;
	else
		return error_usage(parser->error, "no function '%s'; there are min, max and argmax",
				   name);
	do {
		if (!parse_sum(parser))
			return false;
		step.operands++;
	} while (take(parser, ','));
	return take(parser, ')') ? emit(parser, step) : syntax_error(parser, "expected ',' or ')'");
}

static bool parse_name(struct parser *parser)
{
	bool quoted = *parser->at == '"';
	const char *start = parser->at + quoted;
	size_t length = quoted ? strcspn(start, "\"") : name_length(start);

	if (quoted && (!length || !start[length]))
		return syntax_error(parser, "expected an event and a closing quote");
	parser->error->offset = (size_t)(parser->at - parser->text);
	parser->at = start + length + quoted;

	char *name = xstrndup(start, length);
	bool parsed =
		!quoted && take(parser, '(') ? parse_call(parser, name) : emit_name(parser, name);

	free(name);
	return parsed;
}

static bool parse_number(struct parser *parser)
{
	char *end;
	double number = strtod(parser->at, &end);

	if (end == parser->at || !isfinite(number))
		return syntax_error(parser, "expected a finite number");
	parser->at = end;
	return emit(parser, (struct step){ .operation = NUMBER, .number = number });
}

static bool parse_operand(struct parser *parser)
{
	unsigned char next = (unsigned char)peek(parser);
	bool parsed;

	if (++parser->depth > FORMULA_DEPTH_MAX)
		return syntax_error(parser, "the formula is nested over 64 deep; flatten it");
	if (take(parser, '-'))
		parsed = emit(parser, (struct step){ .operation = NUMBER }) &&
			 parse_operand(parser) && emit_binary(parser, SUBTRACT);
	else if (take(parser, '('))
		parsed = parse_sum(parser) &&
			 (take(parser, ')') || syntax_error(parser, "expected ')'"));
	else if (isdigit(next) || next == '.')
		parsed = parse_number(parser);
	else if (isalpha(next) || next == '_' || next == '"')
		parsed = parse_name(parser);
	else
		parsed = syntax_error(parser, "expected an event, a number or '('");
	parser->depth--;
	return parsed;
}

static bool parse_product(struct parser *parser)
{
	bool parsed = parse_operand(parser);

	while (parsed && (peek(parser) == '*' || peek(parser) == '/')) {
		enum operation operation = *parser->at++ == '*' ? MULTIPLY : DIVIDE;

		parsed = parse_operand(parser) && emit_binary(parser, operation);
	}
	return parsed;
}

static bool parse_sum(struct parser *parser)
{
	bool parsed = parse_product(parser);

	while (parsed && (peek(parser) == '+' || peek(parser) == '-')) {
		enum operation operation = *parser->at++ == '+' ? ADD : SUBTRACT;

		parsed = parse_product(parser) && emit_binary(parser, operation);
	}
	return parsed;
}

struct formula *formula_new(const char *text, formula_resolver *resolve, void *context,
			    struct error *error)
{
	struct formula *formula = xcalloc(1, sizeof(*formula));
	struct parser parser = { text, text, 0, formula, resolve, context, error };

	if (parse_sum(&parser) &&
	    (!peek(&parser) || syntax_error(&parser, "expected +, -, * or /")))
		return formula;
	formula_free(formula);
	return NULL;
}

void formula_free(struct formula *formula)
{
	if (formula)
		free(formula->steps);
	free(formula);
}

struct mask formula_events(const struct formula *formula)
{
	return formula->events;
}

bool formula_only_grows(const struct formula *formula)
{
	for (size_t i = 0; i < formula->count; i++) {
		const struct step *step = &formula->steps[i];

		/* The step before a division is the last of its divisor. */
		if (step->operation == DIVIDE
			    ? step[-1].operation != NUMBER && step[-1].operation != SECONDS
		    : step->operands ? step->operation != ADD && step->operation != MULTIPLY
				     : step->number < 0)
			return false;
	}
	return true;
}

static double choose(const struct step *step, const double *operands)
{
	size_t best = 0;

	for (size_t i = 0; i < step->operands; i++) {
		if (isnan(operands[i]))
			return NAN;
		if (step->operation == MINIMUM ? operands[i] < operands[best]
					       : operands[i] > operands[best])
			best = i;
	}
	return step->operation == ARGMAX ? (double)best : operands[best];
}

static double apply(const struct step *step, const double *operands,
		    const struct formula_inputs *inputs)
{
	switch (step->operation) {
	case NUMBER:
		return step->number;
	case EVENT:
		return inputs->events[step->event];
	case SECONDS:
		return inputs->seconds;
	case CPU_SECONDS:
		return inputs->cpu_seconds;
	case ADD:
		return operands[0] + operands[1];
	case SUBTRACT:
		return operands[0] - operands[1];
	case MULTIPLY:
		return operands[0] * operands[1];
	case DIVIDE:
		return operands[1] == 0 ? NAN : operands[0] / operands[1];
	default:
		return choose(step, operands);
	}
}

double formula_evaluate(const struct formula *formula, const struct formula_inputs *inputs)
{
	static _Thread_local double stack[FORMULA_STEPS_MAX];
	size_t depth = 0;

	for (size_t i = 0; i < formula->count; i++) {
		depth -= formula->steps[i].operands;
		stack[depth] = apply(&formula->steps[i], &stack[depth], inputs);
		depth++;
	}
	/* Adding 0 turns -0.0 into 0.0. */
	return isfinite(stack[0]) ? stack[0] + 0.0 : NAN;
}
