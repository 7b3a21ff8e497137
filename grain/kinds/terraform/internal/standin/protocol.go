// Package standin lets torq stand in for the terraform binary.
//
// Terragrunt and terraform-exec call a link to torq. That process, the stand-in, decides nothing: it
// tells the run what it was asked, over a private socket, and starts the real Terraform as the run
// orders. It is Terraform's parent, so it can interrupt Terraform alone, and once. It outlives the
// run's process: when the socket closes, it interrupts Terraform and waits for it to save its state.
package standin

// linkName is the base name of the link under which torq acts as the stand-in.
const linkName = "torq-stand-in"

// Files beside the link.
const (
	// socketLink points at the socket, whose own path must be short.
	socketLink = "stand-in.socket"
	// keyFile holds what a caller must show, since not every sandbox keeps other runs from the socket.
	keyFile = "stand-in.key"
	// busyFile is share-locked by every live stand-in.
	busyFile = "stand-in.busy"
	// runningFile exists from just before a guarded Terraform starts until it has exited by itself.
	runningFile = "stand-in.running"
	// printedFile exists once a guarded Terraform has printed a state that it could not write.
	printedFile = "stand-in.printed"
)

// hello opens a connection. Messages are gob, which keeps bytes that are not UTF-8.
type hello struct {
	Key     string
	Args    []string
	Dir     string
	Environ []string
}

// instruction is one of: start a program, interrupt it, or exit.
type instruction struct {
	Start     *Program
	Interrupt bool
	Exit      *exit
}

type exit struct {
	Failed         bool
	Stdout, Stderr string
}
