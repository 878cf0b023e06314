// shares MS [FILE] works for that much CPU time, and writes Go's own profile to the file. The work
// is split unevenly between inlined functions, and some that are little but prologue and epilogue.
package main

import (
	"os"
	"runtime/pprof"
	"strconv"
	"syscall"
)

var sum uint64

func mix(x uint64) uint64 {
	return (x ^ x>>31) * 0x9e3779b97f4a7c15 // the line of mix
}

func churn(x uint64, n int) uint64 {
again:
	x = mix(x)
	if n--; n > 0 {
		goto again
	}
	return x
}

func threeQuarters(x uint64, n int) uint64 { return churn(x, 3*n) }
func oneQuarter(x uint64, n int) uint64    { return churn(x, n) }

//go:noinline
func round(x uint64) uint64 {
	n := 5000 + int(x%10000) // out of step with any clock
	return oneQuarter(threeQuarters(x, n), n)
}

//go:noinline
func leaf(x uint64) uint64 { return x + 1 }

//go:noinline
func middle(x uint64) uint64 { return leaf(x) + 1 }

//go:noinline
func calls(x uint64) uint64 {
	for i := 0; i < 10000; i++ {
		x = middle(x)
	}
	return x
}

func cpuTime() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1e6
}

func main() {
	ms, _ := strconv.ParseInt(os.Args[1], 10, 64)
	if len(os.Args) > 2 {
		file, _ := os.Create(os.Args[2])
		pprof.StartCPUProfile(file)
		defer pprof.StopCPUProfile()
	}
	for cpuTime() < ms {
		for i := 0; i < 100; i++ {
			sum = calls(round(sum))
		}
	}
}
