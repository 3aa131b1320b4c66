package notary

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// Signature returns what nbformat computes for a notebook of format 4: a keyed hash of all its keys and
// values in order, as Python prints them, less the entries that nbformat drops when it reads a file.
func (n *Notary) Signature(text []byte) string {
	return n.sum(func(w rawjson.Sink) {
		root := membersOf(rawjson.Check(bytes.TrimPrefix(text, []byte("\ufeff"))))
		writeMembers(w, root, func(name string, value []byte) {
			switch name {
			case "metadata":
				writeObject(w, value, "signature", "orig_nbformat", "orig_nbformat_minor")
			case "cells":
				for _, cell := range rawjson.Skim(value) {
					writeCell(w, cell)
				}
			default:
				writeValue(w, value)
			}
		})
	})
}

// Digest returns a keyed hash of any JSON value, however it is laid out.
func (n *Notary) Digest(value []byte) string {
	return n.sum(func(w rawjson.Sink) { writeValue(w, value) })
}

func (n *Notary) sum(write func(rawjson.Sink)) string {
	mac := hmac.New(sha256.New, n.secret)
	buffered := bufio.NewWriter(mac)
	write(buffered)
	_ = buffered.Flush()
	return hex.EncodeToString(mac.Sum(nil))
}

func writeCell(w rawjson.Sink, cell []byte) {
	writeMembers(w, membersOf(cell), func(name string, value []byte) {
		if name == "metadata" {
			writeObject(w, value, "trusted")
		} else {
			writeValue(w, value)
		}
	})
}

func membersOf(object []byte) map[string][]byte {
	members := map[string][]byte{}
	for name, value := range rawjson.Skim(object) {
		members[string(name)] = value
	}
	return members
}

func writeMembers(w rawjson.Sink, members map[string][]byte, write func(name string, value []byte)) {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		_, _ = io.WriteString(w, name)
		write(name, members[name])
	}
}

func writeObject(w rawjson.Sink, object []byte, without ...string) {
	members := membersOf(object)
	for _, name := range without {
		delete(members, name)
	}
	writeMembers(w, members, func(_ string, value []byte) { writeValue(w, value) })
}

func writeValue(w rawjson.Sink, value []byte) {
	switch value[0] {
	case '{':
		writeObject(w, value)
	case '[':
		for _, element := range rawjson.Skim(value) {
			writeValue(w, element)
		}
	case '"':
		rawjson.WriteText(w, value)
	default:
		_, _ = io.WriteString(w, pythonText(string(value)))
	}
}

// pythonText is what Python's str gives for the value of a JSON literal or number.
func pythonText(literal string) string {
	switch literal {
	case "true":
		return "True"
	case "false":
		return "False"
	case "null":
		return "None"
	case "NaN":
		return "nan"
	case "-0":
		return "0"
	}
	if !strings.ContainsAny(literal, ".eEI") {
		return literal
	}
	number, _ := strconv.ParseFloat(literal, 64)
	switch size := math.Abs(number); {
	case math.IsInf(number, 1):
		return "inf"
	case math.IsInf(number, -1):
		return "-inf"
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(number, 'e', -1, 64)
	}
	text := strconv.FormatFloat(number, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
