// Spends CPU time on the runtime's own stack, in the vDSO and in C; or, with an argument, sleeps in C.
package main

/*
#include <unistd.h>

__attribute__((noinline)) static void spin_in_c(void)
{
	for (volatile long i = 0; i < 1000000; i++)
		continue;
}

__attribute__((noinline)) static void sleep_in_c(void)
{
	while (write(1, "ready\n", 6) > 0)
		pause();
}
*/
import "C"

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

//go:noinline
func asksForCaller() {
	for i := 0; i < 9000; i++ {
		runtime.Caller(0)
	}
}

//go:noinline
func asksForTime() {
	for i := 0; i < 30000; i++ {
		time.Now()
	}
}

//go:noinline
func callsC(sleeps bool) {
	if sleeps {
		C.sleep_in_c()
	}
	C.spin_in_c()
}

// The collector has these to follow.
var pointers = make([]*int, 200000)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano())
}

func main() {
	for i := range pointers {
		pointers[i] = new(int)
	}
	for cpuTime() < 1500*time.Millisecond {
		callsC(len(os.Args) > 1)
		asksForCaller()
		asksForTime()
		runtime.GC()
	}
}
