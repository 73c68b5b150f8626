package pace

import "runtime"

// Aside runs work that blocks in C, such as a commit, without holding requests up. With
// one processor, Go would take up to 20 ms to notice and lend it to another thread,
// so there are two meanwhile. From then on Go no longer follows changes to the CPU limit.
func Aside(work func()) {
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.GOMAXPROCS(2)
		defer runtime.GOMAXPROCS(1)
	}
	work()
}
