package simulation

import (
	"errors"
	"fmt"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/dispatch"
	"github.com/torq-env/torq/grain"
)

// job is a run in the hands of an agent of its own, which keeps to the protocol of grain/agent.
type job struct {
	grain.Run
	link
	w           *world
	name, token string
	note        note
	// stopAt is when the run times out, and interruption why it is to stop before that.
	stopAt       time.Time
	interruption error
	worker       *actor
	renewer      *actor

	// state and result are on the agent's disk.
	state  *state
	result *grain.Result

	// changing is true while its tools may change resources.
	changing bool
	// announced is true once the server has taken its intent to apply, and reported once it has taken its result.
	announced, reported bool
	fated, dead, done   bool
}

func session(e *engine.Engine) *dispatch.Session { return e.Dispatch.LocalSession() }

// claim starts a job, if a run waits.
func (w *world) claim() (found bool) {
	request := w.unique(fmt.Sprintf("seed-%d-claim-", w.seed))
	lease, err := send(w, &link{}, never, message[grain.Lease]{"an agent asks for a run", func(e *engine.Engine) (grain.Lease, error) {
		lease, err := session(e).Poll(w.ctx, "", request, time.Minute)
		if lease.Token != "" {
			w.checkLease(lease)
		}
		return lease, err
	}})
	w.must(err == nil, "a claim was refused: %v", err)
	if lease.Token == "" {
		return false
	}
	j := &job{Run: lease.Run, w: w, token: lease.Token, note: noteOf(lease.Run), stopAt: w.now.Add(lease.Run.Spec.Timeout)}
	j.name = fmt.Sprintf("run %d (%s %s)", len(w.jobs)+1, j.Action, j.Grain)
	w.jobs = append(w.jobs, j)
	w.log("%s starts with: %s", j.name, j.note)
	j.start(j.execute)
	j.injectFault(w.agentFault / 2)
	return true
}

// injectFault may crash the agent, or cut it off, within the next seconds. A job has one such fault at most.
func (j *job) injectFault(percent int) {
	if w := j.w; !j.fated && w.chance(percent) {
		j.fated = true
		w.after(w.between(0, 6*time.Second), oneOf(w.dice, j.loseTouch, j.crash))
	}
}

func noteOf(run grain.Run) note { return note(run.Spec.Inputs["note"].Text()) }

func (j *job) start(work func() grain.Result) {
	j.renewer = j.w.after(0, j.keepLease)
	j.worker = j.w.after(0, func() {
		if j.result == nil {
			j.result = new(work())
		}
		j.deliver(*j.result)
		j.done, j.renewer.killed = true, true
	})
}

func (j *job) stopping() bool {
	if j.interruption == nil && !j.w.now.Before(j.stopAt) {
		j.interruption = errors.New("timed out")
	}
	return j.interruption != nil
}

// tell sends a message until it is answered, or until givesUp.
func (j *job) tell(givesUp func() bool, what string, call func(*dispatch.Session) error) error {
	_, err := send(j.w, &j.link, givesUp, plain(j.name+" "+what, func(e *engine.Engine) error { return call(session(e)) }))
	return err
}

func (j *job) fetch(what string, call func(*dispatch.Session) ([]byte, error)) ([]byte, error) {
	return send(j.w, &j.link, j.stopping, message[[]byte]{j.name + " fetches " + what, func(e *engine.Engine) ([]byte, error) { return call(session(e)) }})
}

func (j *job) keepLease() {
	w := j.w
	for {
		w.sleep(w.between(5*time.Second, 30*time.Second))
		orders, err := send(w, &j.link, never, message[grain.Orders]{j.name + " renews", func(e *engine.Engine) (grain.Orders, error) {
			return session(e).Renew(w.ctx, j.token)
		}})
		if err != nil {
			j.interruption = err
			return
		} else if orders.Cancel {
			w.reach(interruptedRun)
			j.interruption = errors.New("cancelled")
		}
	}
}

func (j *job) upload() (what string, call func(*dispatch.Session) error) {
	data := j.state.file()
	return fmt.Sprint("uploads ", j.state), func(s *dispatch.Session) error { return s.PutState(j.w.ctx, j.token, data) }
}

// ship sends the state as it is now, once, while the tool goes on.
func (j *job) ship() {
	if what, call := j.upload(); !j.w.now.Before(j.cutUntil) {
		deliverLate(j.w, plain(j.name+" "+what, func(e *engine.Engine) error { return call(session(e)) }), 3*time.Second)
	}
}

func (j *job) deliver(result grain.Result) {
	if j.state != nil {
		what, call := j.upload()
		if err := j.tell(never, what, call); err != nil {
			j.w.reach(lateState)
			if result.Outcome != grain.Failed && !errors.Is(err, grain.ErrLeaseGone) {
				result = failure(err)
			}
		}
	}
	_ = j.tell(never, fmt.Sprintf("reports %s %s", result.Outcome, result.Reason), func(s *dispatch.Session) error {
		err := s.Finish(j.w.ctx, j.token, result)
		j.reported = j.reported || err == nil
		return err
	})
}

func failure(err error) grain.Result { return grain.Result{Outcome: grain.Failed, Reason: err.Error()} }

func (w *world) absence() time.Duration {
	// These are within a lease, within a run's deadline, and past it.
	least := oneOf(w.dice, 10*time.Second, 90*time.Second, 25*time.Minute)
	return w.between(least, 3*least)
}

// loseTouch cuts the agent off, while its tools carry on.
func (j *job) loseTouch() {
	if !j.done {
		j.cutUntil = j.w.now.Add(j.w.absence())
		j.w.log("%s is cut off until %s", j.name, j.cutUntil.Format(time.TimeOnly))
	}
}

// crash ends the agent. Its tools are killed with it, or take a while to stop. It may never be back.
func (j *job) crash() {
	w := j.w
	if j.done {
		return
	}
	j.worker.killed, j.renewer.killed = true, true
	w.log("the agent of %s crashes", j.name)
	result := grain.Result{Outcome: grain.Interrupted}
	if j.changing && w.chance(30) {
		result = j.kill()
	} else if j.changing {
		w.sleep(w.between(0, 3*time.Minute))
	}
	j.changing, j.dead = false, true
	if w.chance(35) {
		w.reach(agentGone)
		w.log("the agent of %s is gone for good", j.name)
		j.done = true
		return
	}
	w.sleep(w.absence())
	w.log("the agent of %s is back", j.name)
	j.start(func() grain.Result { return result })
}
