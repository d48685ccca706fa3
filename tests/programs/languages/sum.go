// Goroutines that signals preempt, a recovered fault and a child.
package main

import (
	"fmt"
	"os/exec"
	"runtime"
)

//go:noinline
func addUp(rounds int) (sum float64) {
	for i := 0; i < rounds; i++ {
		sum += 0.5
	}
	return
}

func main() {
	sums := make(chan float64)
	for i := 0; i < 4; i++ {
		go func() { sums <- addUp(10000000) }()
	}
	for i := 0; i < 4; i++ {
		runtime.GC()
		fmt.Println(<-sums)
	}
	output, _ := exec.Command("echo", "child").Output()
	fmt.Print(string(output))
	defer func() { fmt.Println(recover()) }()
	var nowhere *int
	*nowhere = 1
}
