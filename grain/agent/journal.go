package agent

import (
	"encoding/json"
	"log/slog"
	"os"
	"strings"

	"github.com/torq-env/torq/grain"
)

const journalFile = "log.jsonl"

// journal is a run's log on disk, for the next agent to deliver. Each line is a piece of a chunk, so
// that agent numbers the chunks as this one did. The zero value keeps nothing, and no failure of a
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
