// Work that is split unevenly between functions, most of which are inlined. With a file's name
// after the count of rounds, it writes Go's own profile there.
package main

import (
	"os"
	"runtime/pprof"
	"strconv"
)

var sum uint64

func mix(x uint64) uint64 {
	return (x ^ x>>31) * 0x9e3779b97f4a7c15 // the line of mix
}

func churn(x uint64, n int) uint64 {
again:
	x = mix(x) // the line of churn
	if n--; n > 0 {
		goto again
	}
	return x
}

func threeQuarters(x uint64) uint64 { return churn(x, 30011) }
func oneQuarter(x uint64) uint64    { return churn(x, 10007) }

//go:noinline
func round(x uint64) uint64 {
	return oneQuarter(threeQuarters(x)) // the line of round
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	if len(os.Args) > 2 {
		file, _ := os.Create(os.Args[2])
		pprof.StartCPUProfile(file)
		defer pprof.StopCPUProfile()
	}
	for i := 0; i < rounds; i++ {
		sum = round(sum + 1)
	}
}
