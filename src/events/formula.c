#include "pmtop/events/formula.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "events/formula_syntax.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

/*
 * Postfix: each step pops its operands and pushes one value. That of an if has its condition first.
 */
struct step {
	enum formula_operation operation;
	size_t operands;
	size_t event; /* of a name */
	double number;
};

struct formula {
	struct step *steps;
	size_t count;
	struct mask events;
	bool uses_machine, uses_all_cpus;
};

struct compiler {
	struct formula *formula;
	const struct formula_scope *scope;
	struct error *error;
};

static formula_oracle *machine;

void formula_set_machine(formula_oracle *oracle)
{
	machine = oracle;
}

static double choose(const struct step *step, const double *operands)
{
	size_t best = 0;

	for (size_t i = 0; i < step->operands; i++) {
		if (isnan(operands[i]))
			return NAN;
		if (step->operation == FORMULA_MIN ? operands[i] < operands[best]
						   : operands[i] > operands[best])
			best = i;
	}
	return step->operation == FORMULA_ARGMAX ? (double)best : operands[best];
}

static double apply_operator(enum formula_operation operation, double a, double b)
{
	if (isnan(a) || isnan(b))
		return NAN;
	switch (operation) {
	case FORMULA_OR:
		return a != 0 || b != 0;
	case FORMULA_XOR:
		return (a != 0) != (b != 0);
	case FORMULA_AND:
		return a != 0 && b != 0;
	case FORMULA_LESS:
		return a < b;
	case FORMULA_GREATER:
		return a > b;
	case FORMULA_AT_MOST:
		return a <= b;
	case FORMULA_AT_LEAST:
		return a >= b;
	case FORMULA_ADD:
		return a + b;
	case FORMULA_SUBTRACT:
		return a - b;
	case FORMULA_MULTIPLY:
		return a * b;
	case FORMULA_DIVIDE:
		return b == 0 ? NAN : a / b;
	default:
		return fmod(trunc(a), trunc(b));
	}
}

static double apply(const struct step *step, const double *operands,
		    const struct formula_inputs *inputs)
{
	switch (step->operation) {
	case FORMULA_NUMBER:
		return step->number;
	case FORMULA_NAME:
		return inputs->events[step->event];
	case FORMULA_SECONDS:
		return inputs->seconds;
	case FORMULA_CPU_SECONDS:
		return inputs->cpu_seconds;
	case FORMULA_IF:
		return isnan(operands[0]) ? NAN : operands[operands[0] != 0 ? 1 : 2];
	case FORMULA_MIN:
	case FORMULA_MAX:
	case FORMULA_ARGMAX:
		return choose(step, operands);
	default:
		return apply_operator(step->operation, operands[0], operands[1]);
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

static bool ends_in_numbers(const struct formula *formula, size_t count)
{
	for (size_t i = formula->count - count; i < formula->count; i++)
		if (formula->steps[i].operation != FORMULA_NUMBER)
			return false;
	return true;
}

static bool emit(struct compiler *self, struct step step)
{
	struct formula *formula = self->formula;

	if (formula->count == FORMULA_STEPS_MAX)
		return error_usage(
			self->error,
			"with the metrics that it names, the formula has over %d terms; shorten it",
			FORMULA_STEPS_MAX);
	if (step.operation == FORMULA_NAME)
		mask_add(&formula->events, step.event);
	APPEND(formula->steps, formula->count, step);
	return true;
}

static bool emit_number(struct compiler *self, double number)
{
	return emit(self, (struct step){ .operation = FORMULA_NUMBER, .number = number });
}

/* An operation on numbers alone is replaced by its result. */
static bool emit_operation(struct compiler *self, const struct formula_node *node)
{
	struct formula *formula = self->formula;
	size_t first = formula->count - node->count;
	bool constant = node->count && ends_in_numbers(formula, node->count);

	if (!emit(self, (struct step){ .operation = node->operation, .operands = node->count }))
		return false;
	if (!constant)
		return true;

	double value = formula_evaluate(
		&(struct formula){ .steps = formula->steps + first, .count = node->count + 1 },
		&(struct formula_inputs){ 0 });

	formula->count = first;
	return emit_number(self, value);
}

static bool compile_name(struct compiler *self, const struct formula_node *node)
{
	struct formula_name meaning = { 0 };

	if (!self->scope->resolve(self->scope->context, node->name, &meaning, self->error))
		return false;
	if (!meaning.formula)
		return emit(self,
			    (struct step){ .operation = FORMULA_NAME, .event = meaning.event });
	self->formula->uses_all_cpus |= meaning.formula->uses_all_cpus;
	for (size_t i = 0; i < meaning.formula->count; i++)
		if (!emit(self, meaning.formula->steps[i]))
			return false;
	return true;
}

static bool compile_fact(struct compiler *self, const struct formula_node *node)
{
	double value;

	if (!machine)
		return error_usage(self->error, "%s is not known in a replay; write its value",
				   node->name);
	self->formula->uses_machine = true;
	self->formula->uses_all_cpus |= strncasecmp(node->name, "#num_", strlen("#num_")) == 0;
	return machine(node->name, node->argument, &value, self->error) && emit_number(self, value);
}

static bool compile(struct compiler *self, const struct formula_node *node);

static bool compile_if(struct compiler *self, const struct formula_node *node)
{
	struct formula *formula = self->formula;
	bool used_all_cpus = formula->uses_all_cpus;

	if (!compile(self, node->operands[1]))
		return false;
	if (!ends_in_numbers(formula, 1))
		return compile(self, node->operands[0]) && compile(self, node->operands[2]) &&
		       emit_operation(self, node);

	double condition = formula->steps[--formula->count].number;

	formula->uses_all_cpus = used_all_cpus;
	return isnan(condition) ? emit_number(self, NAN)
				: compile(self, node->operands[condition != 0 ? 0 : 2]);
}

static bool compile(struct compiler *self, const struct formula_node *node)
{
	if (node->operation == FORMULA_IF)
		return compile_if(self, node);
	for (size_t i = 0; i < node->count; i++)
		if (!compile(self, node->operands[i]))
			return false;

	bool compiled = node->operation == FORMULA_NUMBER ? emit_number(self, node->number)
			: node->operation == FORMULA_NAME ? compile_name(self, node)
			: node->operation == FORMULA_FACT ? compile_fact(self, node)
							  : emit_operation(self, node);

	if (!compiled)
		self->error->offset = node->offset;
	return compiled;
}

struct formula *formula_new(const char *text, const struct formula_scope *scope,
			    struct error *error)
{
	struct formula_node *root = formula_parse(text, scope->vendor, error);
	struct formula *formula = xcalloc(1, sizeof(*formula));
	bool compiled = root && compile(&(struct compiler){ formula, scope, error }, root);

	formula_node_free(root);
	if (compiled)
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

bool formula_uses_machine(const struct formula *formula)
{
	return formula->uses_machine;
}

bool formula_uses_all_cpus(const struct formula *formula)
{
	return formula->uses_all_cpus;
}

bool formula_only_grows(const struct formula *formula)
{
	for (size_t i = 0; i < formula->count; i++) {
		const struct step *step = &formula->steps[i];
		/* The step before a division is the last of its divisor. */
		bool grows = step->operation == FORMULA_DIVIDE
				     ? step[-1].operation == FORMULA_NUMBER ||
					       step[-1].operation == FORMULA_SECONDS
			     : step->operands ? step->operation == FORMULA_ADD ||
							step->operation == FORMULA_MULTIPLY
					      : step->number >= 0;

		if (!grows)
			return false;
	}
	return true;
}

/* Part of a printed formula, and how tightly its outermost operation binds. */
struct printed {
	char *text;
	int precedence;
};

#define OPERAND_PRECEDENCE 7

static bool is_plain_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("_.:", *at))
			return false;
	return isalpha((unsigned char)*name) && !text_equal(name, "NaN");
}

static char *print_operand(const struct step *step, const char *const *names)
{
	if (step->operation == FORMULA_NAME)
		return xasprintf(is_plain_name(names[step->event]) ? "%s" : "\"%s\"",
				 names[step->event]);
	if (step->operation != FORMULA_NUMBER)
		return xstrdup(formula_spellings[step->operation].text);
	if (isnan(step->number))
		return xstrdup("NaN");

	AUTO_FREE char *brief = xasprintf("%.15g", step->number);

	return xasprintf(strtod(brief, NULL) == step->number ? "%.15g" : "%.17g", step->number);
}

static void print_part(FILE *file, const char *before, const struct printed *part, int precedence)
{
	fprintf(file, part->precedence < precedence ? "%s(%s)" : "%s%s", before, part->text);
}

static struct printed print_operation(const struct step *step, const struct printed *operands)
{
	const struct formula_spelling *spelling = &formula_spellings[step->operation];
	struct printed result = { .precedence = spelling->precedence };
	size_t length;
	FILE *file = xmemstream(&result.text, &length);

	if (step->operation == FORMULA_IF) {
		print_part(file, "", &operands[1], 1);
		print_part(file, " if ", &operands[0], 1);
		print_part(file, " else ", &operands[2], 0);
	} else if (spelling->precedence) {
		print_part(file, "", &operands[0], spelling->precedence);
		fprintf(file, " %s", spelling->text);
		print_part(file, " ", &operands[1], spelling->precedence + 1);
	} else {
		fputs(spelling->text, file);
		for (size_t i = 0; i < step->operands; i++)
			print_part(file, i ? ", " : "(", &operands[i], 0);
		fputc(')', file);
		result.precedence = OPERAND_PRECEDENCE;
	}
	fclose(file);
	return result;
}

char *formula_print(const struct formula *formula, const char *const *names)
{
	AUTO_FREE struct printed *stack = xcalloc(formula->count, sizeof(*stack));
	size_t depth = 0;

	for (const struct step *step = formula->steps; step < formula->steps + formula->count;
	     step++) {
		depth -= step->operands;

		struct printed result = step->operands
						? print_operation(step, &stack[depth])
						: (struct printed){ print_operand(step, names),
								    OPERAND_PRECEDENCE };

		for (size_t i = 0; i < step->operands; i++)
			free(stack[depth + i].text);
		stack[depth++] = result;
	}
	return stack[0].text;
}
