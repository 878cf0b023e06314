/* MARK(x) is an instruction with a symbol mark_x_N, so that a test knows the frames there. */
#define MARK_AS(name) __asm__ volatile("mark_" #name "_%=: nop" : : : "memory")
#define MARK(name) MARK_AS(name)
#define ALWAYS __attribute__((always_inline))
#define INLINE inline ALWAYS
#define REAL __attribute__((noinline))

static INLINE void leaf(void)
{
	MARK(leaf);
}
