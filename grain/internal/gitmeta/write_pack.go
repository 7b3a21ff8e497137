package gitmeta

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/hash"
)

// addPackFiles stores the objects uncompressed, because every run waits for it. go-git's encoder would compress each,
// and then read them all back for the index.
func addPackFiles(files map[string][]byte, objects map[plumbing.Hash]gitObject) error {
	const version = 2
	pack := bytes.NewBuffer(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("PACK"), version), uint32(len(objects))))
	stored, err := zlib.NewWriterLevel(pack, zlib.NoCompression)
	if err != nil {
		return err
	}
	var offsets idxfile.Writer
	for name, o := range objects {
		start, size := pack.Len(), uint64(len(o.Content))
		header := []byte{byte(o.Type)<<4 | byte(size&0xf)}
		if size >>= 4; size > 0 {
			header[0] |= 0x80
			header = binary.AppendUvarint(header, size)
		}
		pack.Write(header)
		stored.Reset(pack)
		_, _ = stored.Write(o.Content) // Close repeats any error
		if err := stored.Close(); err != nil {
			return err
		}
		offsets.Add(name, uint64(start), crc32.ChecksumIEEE(pack.Bytes()[start:]))
	}
	sum := hash.New(hash.CryptoType)
	sum.Write(pack.Bytes())
	checksum := plumbing.Hash(sum.Sum(nil))
	if err := offsets.OnFooter(checksum); err != nil {
		return err
	}
	listed, err := offsets.Index()
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	_, err = idxfile.NewEncoder(&encoded).Encode(listed)
	name := "objects/pack/pack-" + checksum.String()
	files[name+".pack"], files[name+".idx"] = append(pack.Bytes(), checksum[:]...), encoded.Bytes()
	return err
}
