package cli

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/op"
)

// command builds an operation's command from the fields of its input.
func (c *CLI) command(o *op.Op) *cobra.Command {
	input := o.NewInput()
	cmd := &cobra.Command{
		Use: o.Name[strings.LastIndexByte(o.Name, ' ')+1:], Short: o.Summary, GroupID: string(o.Topic),
		Long: strings.TrimSpace(o.Summary + ".\n\n" + o.Help), Example: "  " + strings.ReplaceAll(o.Examples, "\n", "\n  "),
	}
	var positional, filed []op.Field
	for _, f := range op.Fields(o.Input) {
		if f.Tag.Get("arg") != "" {
			positional, cmd.Use = append(positional, f), cmd.Use+" "+usage(f)
			continue
		}
		if f.Tag.Get("flag") != "-" {
			addFlag(cmd, f, input)
		}
		if name := f.Tag.Get("file"); name != "" {
			filed = append(filed, f)
			cmd.Flags().StringArray(name, nil, fmt.Sprintf("read --%s from this `FILE`, or from standard input if it is -", flagName(f)))
		}
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := c.setArguments(cmd, positional, input, args); err != nil {
			return err
		}
		for _, f := range filed {
			if err := c.setFromFile(cmd, f, input); err != nil {
				return err
			}
		}
		c.offerPrompt(cmd.Context(), input)
		return c.do(cmd.Context(), o, input)
	}
	return cmd
}

func isList(f op.Field) bool { return f.Type.Kind() == reflect.Slice && f.Tag.Get("file") == "" }

func usage(f op.Field) string {
	text := f.Tag.Get("arg")
	if isList(f) {
		text += "..."
	}
	if !f.Required {
		return "[" + text + "]"
	}
	return text
}

func flagName(f op.Field) string {
	return cmp.Or(f.Tag.Get("flag"), strings.ReplaceAll(f.Key, "_", "-"))
}

func addFlag(cmd *cobra.Command, f op.Field, input any) {
	name, help := flagName(f), f.Tag.Get("help")
	if f.Choices() != nil {
		help += "; one of " + strings.Join(f.Choices(), ", ")
	}
	if f.Type.Kind() == reflect.Bool {
		cmd.Flags().BoolVarP(f.In(input).Addr().Interface().(*bool), name, f.Tag.Get("short"), false, help)
		return
	}
	cmd.Flags().VarP(flagValue{f.In(input)}, name, f.Tag.Get("short"), help)
}

// A flagValue sets a field from text. For a list, each use adds an element.
type flagValue struct{ field reflect.Value }

func (flagValue) String() string { return "" }

func (v flagValue) Type() string {
	switch v.field.Interface().(type) {
	case op.Duration:
		return "TIME"
	case op.Path:
		return "FILE"
	case op.CellRef:
		return "CELL"
	case int, *int, *float64:
		return "N"
	}
	return "TEXT"
}

func (v flagValue) Set(text string) error {
	field := v.field
	if text == "" && field.Kind() != reflect.Pointer { // most likely a shell variable that is not set
		return errors.New("it can't be empty")
	}
	if field.Kind() == reflect.Pointer {
		if field.IsNil() {
			field.Set(reflect.New(field.Type().Elem()))
		}
		field = field.Elem()
	}
	if custom, ok := field.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return custom.UnmarshalText([]byte(text))
	}
	switch field.Kind() {
	case reflect.Slice:
		field.Set(reflect.Append(field, reflect.ValueOf(text).Convert(field.Type().Elem())))
	case reflect.Int:
		n, err := strconv.Atoi(text)
		if err != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
		field.SetInt(int64(n))
	case reflect.Float64:
		n, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return fmt.Errorf("%q is not a number", text)
		}
		field.SetFloat(n)
	default:
		field.SetString(text)
	}
	return nil
}

func (c *CLI) setArguments(cmd *cobra.Command, fields []op.Field, input any, args []string) error {
	misuse := func(format string, what any) error {
		return fault.New(fault.Usage, format, what).Next("usage: %s", cmd.UseLine())
	}
	for _, f := range fields {
		if len(args) == 0 && f.Required {
			return misuse("%s is missing", f.Tag.Get("arg"))
		}
		n := min(len(args), 1)
		if isList(f) {
			n = len(args)
		}
		for _, arg := range args[:n] {
			if arg == "" {
				return misuse("%s is empty", f.Tag.Get("arg"))
			}
			set := flagValue{f.In(input)}.Set
			if f.Tag.Get("file") != "" {
				set = func(name string) error { return c.loadJSON(name, f, input) }
			}
			if err := set(arg); err != nil {
				return err
			}
		}
		args = args[n:]
	}
	if len(args) > 0 {
		return misuse("%q is one argument too many", args[0])
	}
	return nil
}

func (c *CLI) setFromFile(cmd *cobra.Command, f op.Field, input any) error {
	flag := cmd.Flags().Lookup(f.Tag.Get("file"))
	if !flag.Changed {
		return nil
	}
	names, _ := cmd.Flags().GetStringArray(flag.Name)
	if list, is := f.In(input).Addr().Interface().(*[]string); is {
		return c.prependFiles(list, names)
	}
	if !f.In(input).IsZero() {
		return fault.New(fault.Usage, "both --%s and --%s were given", f.Key, flag.Name).Next("give one")
	}
	text, err := c.readText(names[len(names)-1])
	if err != nil {
		return err
	}
	if err := (flagValue{f.In(input)}).Set(string(text)); err != nil {
		return fault.New(fault.Usage, "%s: %v", names[len(names)-1], err).Next("check that the file was written")
	}
	return nil
}

// prependFiles puts the files' texts before those that were given as such. JSON may stand in place of a name.
func (c *CLI) prependFiles(list *[]string, names []string) error {
	for i, name := range names {
		text, err := c.readText(name)
		if strings.HasPrefix(name, "{") && err != nil {
			text = []byte(name)
		} else if err != nil {
			return err
		}
		*list = slices.Insert(*list, i, string(text))
	}
	return nil
}

// joinParameters turns papermill's -p NAME VALUE into -p NAME=VALUE, as a flag takes one word.
func joinParameters(args []string) []string {
	for i := 1; i+2 < len(args) && args[i] != "--" && (args[0] == "run" || args[0] == "verify"); i++ {
		isFlag := strings.HasPrefix(args[i+2], "--") || len(args[i+2]) == 2 && args[i+2][0] == '-' && args[i+2][1] > '9'
		if slices.Contains([]string{"-p", "-r", "--parameter", "--raw"}, args[i]) && !strings.Contains(args[i+1], "=") && !isFlag {
			args = slices.Concat(args[:i+1], []string{args[i+1] + "=" + args[i+2]}, args[i+3:])
		}
	}
	return args
}

// loadJSON reads a list from a file, which holds it bare or under the field's name, or holds its only item.
func (c *CLI) loadJSON(name string, f op.Field, input any) error {
	text, err := c.readText(name)
	if err != nil {
		return err
	}
	if wrapped := rawjson.Decode(text).Get(f.Key); wrapped != nil {
		text = wrapped.Bytes()
	} else if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && json.Valid(text) {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	if err := op.Decode(text, f.In(input).Addr().Interface()); err != nil {
		failure := fault.From(err)
		failure.Message = name + ": " + failure.Message
		return failure
	}
	return nil
}

func (c *CLI) readText(name string) (text []byte, err error) {
	if name == "-" {
		text, err = io.ReadAll(c.Stdin)
	} else {
		text, err = os.ReadFile(name)
	}
	if err != nil {
		return nil, fault.New(fault.NotFound, "%v", err).Next("check the path, or give - for standard input")
	}
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) { // as Windows PowerShell writes
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(text)
	}
	if !utf8.Valid(text) {
		return nil, fault.New(fault.Usage, "%s is not UTF-8 text", name).Next("save it as UTF-8")
	}
	return bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")), nil
}
