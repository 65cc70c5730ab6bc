package router

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"chiphours/internal/router/tenant"
)

// A tenant sees the id of a stored response only in sealed form, which no other tenant's key opens. So any router can
// tell whose it is, with no shared state. A signature would not do: another tenant could sign the same id for itself.

const (
	sealedPrefix = "resp_"
	// tagBytes of an id's MAC both prove it and start its key stream, so that an id is always sealed alike.
	tagBytes = 12
)

// seal hides an engine's id of a response.
func seal(id string, key tenant.Digest) string {
	tag := macOf(key, "tag", id)[:tagBytes]
	return sealedPrefix + base64.RawURLEncoding.EncodeToString(append(tag, mask(key, tag, []byte(id))...))
}

// unseal returns the engine's id, if one of the keys sealed it.
func unseal(sealed string, keys []tenant.Digest) (id string, ok bool) {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(sealed, sealedPrefix))
	if err != nil || len(data) <= tagBytes {
		return "", false
	}
	tag := data[:tagBytes]
	for _, key := range keys {
		id = string(mask(key, tag, data[tagBytes:]))
		if hmac.Equal(macOf(key, "tag", id)[:tagBytes], tag) {
			return id, true
		}
	}
	return "", false
}

func macOf(key tenant.Digest, purpose, text string) []byte {
	h := hmac.New(sha256.New, key[:])
	h.Write([]byte(purpose + " " + text))
	return h.Sum(nil)
}

// mask both encrypts and decrypts.
func mask(key tenant.Digest, tag, text []byte) []byte {
	block, _ := aes.NewCipher(macOf(key, "key", "")) // its size is one of AES's
	start := make([]byte, aes.BlockSize)
	copy(start, tag)
	masked := make([]byte, len(text))
	cipher.NewCTR(block, start).XORKeyStream(masked, text)
	return masked
}
