/* Parses perf's metric language into a tree. Its names have no meaning yet. */
#ifndef PMTOP_EVENTS_FORMULA_SYNTAX_H
#define PMTOP_EVENTS_FORMULA_SYNTAX_H

#include "pmtop/base/error.h"

#define FORMULA_DEPTH_MAX 64
#define FORMULA_TERMS_MAX 8192 /* as it is written */

enum formula_operation {
	FORMULA_NUMBER,
	FORMULA_NAME, /* an event or a metric */
	FORMULA_FACT, /* a #constant, or a question about the machine such as has_event() */
	FORMULA_SECONDS,
	FORMULA_CPU_SECONDS,
	FORMULA_IF, /* its operands are in the order of writing: A if C else B */
	FORMULA_OR,
	FORMULA_XOR,
	FORMULA_AND,
	FORMULA_LESS,
	FORMULA_GREATER,
	FORMULA_AT_MOST,
	FORMULA_AT_LEAST,
	FORMULA_ADD,
	FORMULA_SUBTRACT,
	FORMULA_MULTIPLY,
	FORMULA_DIVIDE,
	FORMULA_MODULO,
	FORMULA_MIN,
	FORMULA_MAX,
	FORMULA_ARGMAX,
	FORMULA_OPERATION_COUNT
};

/* How an operation is written, and for an operator how tightly it binds. */
struct formula_spelling {
	const char *text;
	int precedence; /* 0 for the others */
};
extern const struct formula_spelling formula_spellings[FORMULA_OPERATION_COUNT];

struct formula_node {
	enum formula_operation operation;
	double number;
	char *name, *argument; /* the second only of a question */
	size_t offset;	       /* of a name, in the text */
	struct formula_node **operands;
	size_t count;
};

/*
 * In a vendor's formula a minus is never part of a name. On an error, returns NULL and sets
 * error->offset to where it is in the text.
 */
struct formula_node *formula_parse(const char *text, bool vendor, struct error *error);
void formula_node_free(struct formula_node *node);

#endif
