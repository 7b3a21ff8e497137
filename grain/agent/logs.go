package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
)

const (
	// A log keeps its first logHead and its last logTail bytes.
	logHead = 60 << 20
	logTail = 4 << 20
	// Small writes are joined into chunks of up to chunkSize. One call carries about batchSize.
	chunkSize = 64 << 10
	batchSize = 1 << 20
)

// logBuffer holds a run's log until the server has it. Adding never waits for the server, which
// would stall the tool that writes.
type logBuffer struct {
	mu sync.Mutex
	// pending is to be shipped. The first `numbered` of its chunks have been sent once, and so may not change.
	pending  []grain.LogChunk
	numbered int
	nextSeq  int
	written  int
	// journal gets every chunk before the server does.
	journal journal
	// tail is the end of a log that has passed logHead.
	tail              []grain.LogChunk
	tailSize, dropped int
}

func (b *logBuffer) add(stream grain.Stream, text string) {
	text = strings.ToValidUTF8(text, "\uFFFD")
	b.mu.Lock()
	defer b.mu.Unlock()
	b.written += len(text)
	if b.written <= logHead {
		b.queue(stream, text)
		return
	}
	b.tail, b.tailSize = appendText(b.tail, 0, stream, text), b.tailSize+len(text)
	for b.tailSize > logTail && len(b.tail) > 1 {
		size := len(b.tail[0].Text)
		b.tail, b.tailSize, b.dropped = b.tail[1:], b.tailSize-size, b.dropped+size
	}
}

func (b *logBuffer) queue(stream grain.Stream, text string) {
	b.pending = appendText(b.pending, b.numbered, stream, text)
	b.journal.add(grain.LogChunk{Seq: b.nextSeq + len(b.pending) - 1, Stream: stream, Text: text})
}

// resume takes over a dead agent's chunks, any of which the server may have already.
func (b *logBuffer) resume(chunks []grain.LogChunk) { b.pending, b.numbered = chunks, len(chunks) }

// appendText joins text to the last chunk if it can, leaving the first frozen chunks alone.
func appendText(chunks []grain.LogChunk, frozen int, stream grain.Stream, text string) []grain.LogChunk {
	if last := len(chunks) - 1; last >= frozen && chunks[last].Stream == stream && len(chunks[last].Text)+len(text) <= chunkSize {
		chunks[last].Text += text
		return chunks
	}
	return append(chunks, grain.LogChunk{Stream: stream, Text: text})
}

// close queues the tail of a log that has passed logHead.
func (b *logBuffer) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.dropped > 0 {
		b.queue(grain.Note, fmt.Sprintf("%d bytes are left out here: a run's log keeps %d MiB\n", b.dropped, (logHead+logTail)>>20))
	}
	for _, chunk := range b.tail {
		b.queue(chunk.Stream, chunk.Text)
	}
	b.tail, b.dropped = nil, 0
}

// size returns the number of bytes still to be shipped.
func (b *logBuffer) size() (size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, chunk := range b.pending {
		size += len(chunk.Text)
	}
	return size
}

// batch returns the next chunks to ship. They stay until they are acknowledged.
func (b *logBuffer) batch() []grain.LogChunk {
	b.mu.Lock()
	defer b.mu.Unlock()
	count := 0
	for size := 0; count < len(b.pending) && size < batchSize; count++ {
		b.pending[count].Seq = b.nextSeq + count
		size += len(b.pending[count].Text)
	}
	b.numbered = max(b.numbered, count)
	return b.pending[:count:count]
}

func (b *logBuffer) acknowledge(count int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending, b.numbered, b.nextSeq = b.pending[count:], b.numbered-count, b.nextSeq+count
}

func (j *job) shipLog(ctx context.Context) error {
	for {
		chunks := j.logs.batch()
		if len(chunks) == 0 {
			return nil
		}
		if err := protocol.AppendLog.Send(ctx, once{j}, chunks); err != nil {
			return err
		}
		j.logs.acknowledge(len(chunks))
	}
}

const journalFile = "log.jsonl"

// journal is a copy of a run's log on disk, which the next agent delivers if this one dies. Each line is a piece of a
// numbered chunk, so that the next agent uses the same numbers. The zero value keeps nothing, and no failure of a
// journal stops a run.
type journal struct {
	file *os.File
	log  *slog.Logger
}

func createJournal(dir string, log *slog.Logger) journal {
	j := journal{log: log}
	var err error
	if j.file, err = (&folder{dir: dir}).open(journalFile, os.O_CREATE|os.O_WRONLY|os.O_TRUNC); err != nil {
		j.giveUp(err)
	}
	return j
}

func (j *journal) add(piece grain.LogChunk) {
	if j.file == nil {
		return
	}
	if err := json.NewEncoder(j.file).Encode(piece); err != nil {
		j.giveUp(err)
	}
}

func (j *journal) giveUp(err error) {
	j.log.Warn("cannot keep a run's log on disk; it is shipped from memory", "error", err)
	j.close()
}

func (j *journal) close() {
	_ = j.file.Close()
	j.file = nil
}

// readJournal returns the chunks before the first line that is cut short or damaged.
func readJournal(dir string) (chunks []grain.LogChunk) {
	file, err := (&folder{dir: dir}).open(journalFile, os.O_RDONLY)
	if err != nil {
		return nil
	}
	defer file.Close()
	var text strings.Builder
	for lines := json.NewDecoder(file); ; {
		var piece grain.LogChunk
		if lines.Decode(&piece) != nil {
			return chunks
		} else if piece.Seq == len(chunks) {
			chunks = append(chunks, piece)
			text.Reset()
		} else if piece.Seq < 0 || piece.Seq != len(chunks)-1 {
			return chunks
		}
		text.WriteString(piece.Text)
		chunks[piece.Seq].Text = text.String()
	}
}
