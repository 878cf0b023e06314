/* It is compiled twice, once with -DSECOND, for a program of two units. */
#include "marks.h"

extern volatile int sum;
void first(void), second(void), across(void);

/* Its rare branch is moved away, which gives it several ranges. */
static INLINE void middle(void)
{
	sum++;
	leaf(); /* in middle */
	if (__builtin_expect(sum == 77, 0)) {
		MARK(rare);
		sum *= 3;
	}
	sum++;
}

#ifdef SECOND

volatile int sum;

REAL void second(void)
{
	sum--;
	middle(); /* in second */
	sum--;
}

void across(void)
{
	MARK(across);
}

#else

REAL void first(void)
{
	middle(); /* in first */
	MARK(own);
}

int main(void)
{
	first();
	second();
	across(); /* in main */
	return 0;
}

#endif
