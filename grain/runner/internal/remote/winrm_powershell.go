package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
)

const powerShell = "powershell.exe -NoProfile -NonInteractive -ExecutionPolicy Bypass "

// receiver takes orders from its input, one a line: a letter, and an operand in base64. So one
// process takes a whole folder, and no command line nears the limit of 8191 characters.
const receiver = `
begin {
	$ErrorActionPreference = 'Stop'; $ProgressPreference = 'SilentlyContinue'; $file = $null; $failure = $null
}
process { foreach ($line in $input) { if ($failure) { break }; try {
	$order = $line[0]; $bytes = [Convert]::FromBase64String($line.Substring(1))
	if ($order -eq 'B') { $file.Write($bytes, 0, $bytes.Length); continue }
	$path = [IO.Path]::GetFullPath([Text.Encoding]::UTF8.GetString($bytes))
	switch ($order) {
	'Q' { [Console]::Out.Write([IO.Directory]::Exists($path)) }
	'D' { [void][IO.Directory]::CreateDirectory($path) }
	'R' { [IO.File]::Delete($path) }
	'F' {
		$folder = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($path)).FullName
		$staged = [IO.Path]::Combine($folder, '.torq-' + [Guid]::NewGuid())
		$file = [IO.File]::Create($staged)
	}
	'E' {
		$file.Dispose()
		if ([IO.File]::Exists($path)) { [IO.File]::Replace($staged, $path, [NullString]::Value) } else { [IO.File]::Move($staged, $path) }
		$file = $null
	}}
} catch { $failure = "${path}: " + $_.Exception.GetBaseException().Message } } }
end {
	if ($file) { $file.Dispose(); [IO.File]::Delete($staged) }
	if ($failure) { [Console]::Error.Write($failure); exit 1 }
	[Console]::Out.Write('.')
}`

// The orders of receiver.
const (
	askFolder  = 'Q'
	makeFolder = 'D'
	removeFile = 'R'
	beginFile  = 'F'
	fileBytes  = 'B'
	endFile    = 'E'
)

const (
	// messageSize fits, in base64, into the smallest envelope that hosts allow by default.
	messageSize = 96 << 10
	lineSize    = 48 << 10
)

type orders struct{ *bufio.Writer }

// give's error is also that of all later orders.
func (o orders) give(order byte, operand []byte) error {
	_, err := o.Write(append(base64.StdEncoding.AppendEncode([]byte{order}, operand), "\r\n"...))
	return err
}

func (o orders) send(e entry) error {
	if e.mode.IsDir() {
		return o.give(makeFolder, []byte(e.path))
	}
	content, err := e.open()
	if err != nil {
		return err
	}
	defer content.Close()
	err = o.give(beginFile, []byte(e.path))
	for buffer := make([]byte, lineSize); err == nil; {
		var n int
		if n, err = content.Read(buffer); n > 0 {
			err = cmp.Or(o.give(fileBytes, buffer[:n]), err)
		}
	}
	if !errors.Is(err, io.EOF) || errors.Is(err, errLost) {
		return err
	}
	return o.give(endFile, []byte(e.path))
}

// order runs receiver, and returns its answers.
func (h *winrmHost) order(ctx context.Context, give func(orders) error) (string, error) {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(receiver)) {
		encoded = binary.LittleEndian.AppendUint16(encoded, unit)
	}
	var said, answers shortOutput
	err := h.execute(ctx, powerShell+"-EncodedCommand "+base64.StdEncoding.EncodeToString(encoded), func(input io.Writer) error {
		o := orders{bufio.NewWriterSize(input, messageSize)}
		if err := give(o); err != nil {
			return err
		}
		return o.Flush()
	}, &answers, &said)
	text, finished := strings.CutSuffix(strings.TrimSpace(string(answers)), ".")
	if err == nil && !finished {
		return "", fmt.Errorf("PowerShell stopped early on the host: %s", said)
	}
	return text, said.explain(err)
}

func (h *winrmHost) Upload(ctx context.Context, localPath, destination string) error {
	entries, err := listUpload(localPath, strings.ReplaceAll(destination, `\`, "/"), func(name string) (bool, error) {
		answer, err := h.order(ctx, func(o orders) error { return o.give(askFolder, []byte(name)) })
		return answer == "True", err
	})
	if err != nil {
		return err
	}
	return h.write(ctx, entries...)
}

func (h *winrmHost) write(ctx context.Context, entries ...entry) error {
	_, err := h.order(ctx, func(o orders) error {
		for _, e := range entries {
			if err := o.send(e); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

// Run keeps scripts in the user's profile by default, which others cannot read.
func (h *winrmHost) Run(ctx context.Context, script []byte, stdout, stderr io.Writer) error {
	file := scriptPath(cmp.Or(h.connection.ScriptPath, "torq_%RAND%"))
	if !strings.HasSuffix(strings.ToLower(file), ".ps1") {
		file += ".ps1"
	}
	// Without a byte order mark, Windows PowerShell reads a script in the system's code page.
	const utf8Mark, utf16Mark = "\xef\xbb\xbf", "\xff\xfe"
	if !bytes.HasPrefix(script, []byte(utf8Mark)) && !bytes.HasPrefix(script, []byte(utf16Mark)) {
		script = append([]byte(utf8Mark), script...)
	}
	defer h.tidy(ctx, func(ctx context.Context) {
		if _, err := h.order(ctx, func(o orders) error { return o.give(removeFile, []byte(file)) }); err != nil {
			fmt.Fprintf(stderr, "torq: the script %s may be left on the host: %v\n", file, err)
		}
	})
	if err := h.write(ctx, entry{path: file, open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(script)), nil }}); err != nil {
		return fmt.Errorf("upload the script: %w", err)
	}
	return h.execute(ctx, powerShell+`-File "`+file+`"`, func(io.Writer) error { return nil }, stdout, stderr)
}
