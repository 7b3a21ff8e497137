package hosttest

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/rc4" //nolint:staticcheck // NTLM is made of it
	"crypto/x509"
	"encoding/base64"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/md4" //nolint:staticcheck // NTLM is made of it
)

func clientCertificate(t T) (certificate, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return certificateText(der), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}

type ntlmKey struct{}

// ntlmSession is the NTLMv2 login of one connection, and the sealing of its messages, as in MS-NLMP.
type ntlmSession struct {
	challenge, signingKey []byte
	in, out               *rc4.Cipher
	sent                  uint32
}

var little = binary.LittleEndian

func (n *ntlmSession) negotiate(reply http.ResponseWriter, token string) {
	message, _ := base64.StdEncoding.DecodeString(token)
	if len(message) < 64 || message[8] == 1 {
		// Unicode, signing, sealing, NTLM, extended security, target information and 128 bits.
		const flags = 0x1 | 0x10 | 0x20 | 0x200 | 0x80000 | 0x800000 | 0x20000000
		n.challenge = []byte(rand.Text()[:8])
		challenge := slices.Concat([]byte("NTLMSSP\x00\x02\x00\x00\x00\x00\x00\x00\x00\x30\x00\x00\x00"), little.AppendUint32(nil, flags),
			n.challenge, make([]byte, 8), []byte{4, 0, 4, 0, 48, 0, 0, 0}, make([]byte, 4))
		reply.Header().Set("WWW-Authenticate", "Negotiate "+base64.StdEncoding.EncodeToString(challenge))
		reply.WriteHeader(http.StatusUnauthorized)
		return
	}
	field := func(at int) []byte { return message[little.Uint32(message[at+4:]):][:little.Uint16(message[at:])] }
	hash := md4.New()
	hash.Write(wide(WinRMPassword))
	key, response := sign(hash.Sum(nil), wide(strings.ToUpper(WinRMUser)), field(28)), field(20)
	if !hmac.Equal(response[:16], sign(key, n.challenge, response[16:])) {
		reply.WriteHeader(http.StatusUnauthorized)
		return
	}
	derive := func(purpose string) []byte {
		sum := md5.Sum(append(sign(key, response[:16]), "session key to "+purpose+" key magic constant\x00"...))
		return sum[:]
	}
	n.in, _ = rc4.NewCipher(derive("client-to-server sealing"))
	n.out, _ = rc4.NewCipher(derive("server-to-client sealing"))
	n.signingKey = derive("server-to-client signing")
}

const (
	boundary   = "--Encrypted Boundary"
	sealedType = "application/HTTP-SPNEGO-session-encrypted"
	sealedPart = "\tContent-Type: application/octet-stream\r\n"
)

func (n *ntlmSession) unseal(body []byte) (message []byte) {
	const signature = 4 + 16
	for part := range bytes.SplitSeq(body, []byte(boundary)) {
		if sealed, found := bytes.CutPrefix(part, []byte("\r\n"+sealedPart)); found {
			message = append(message, sealed[signature:]...)
		}
	}
	n.in.XORKeyStream(message, message)
	return message
}

func (n *ntlmSession) seal(reply http.ResponseWriter, status int, text string) {
	message, number := []byte(text), little.AppendUint32(nil, n.sent)
	n.sent++
	signature := slices.Concat([]byte{16, 0, 0, 0, 1, 0, 0, 0}, sign(n.signingKey, number, message)[:8], number)
	n.out.XORKeyStream(message, message)
	reply.Header().Set("Content-Type", `multipart/encrypted;protocol="`+sealedType+`";boundary="Encrypted Boundary"`)
	reply.WriteHeader(status)
	fmt.Fprintf(reply, "%[1]s\r\n\tContent-Type: %[2]s\r\n\tOriginalContent: type=application/soap+xml;charset=UTF-8;Length=%[3]d\r\n%[1]s\r\n%[4]s%[5]s%[6]s%[1]s--\r\n",
		boundary, sealedType, len(message), sealedPart, signature, message)
}

func sign(key []byte, parts ...[]byte) []byte {
	mac := hmac.New(md5.New, key)
	mac.Write(slices.Concat(parts...))
	return mac.Sum(nil)
}

func wide(ascii string) (encoded []byte) {
	for _, b := range []byte(ascii) {
		encoded = append(encoded, b, 0)
	}
	return encoded
}
