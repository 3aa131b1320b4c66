package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/notebook"
)

// SettingsFile is the name of a workspace's settings.
const SettingsFile = "nbkeel.toml"

const settingsVersion = 1

// Settings are the content of nbkeel.toml. docs/settings.md describes each.
type Settings struct {
	Version     int         `toml:"version"`
	Python      string      `toml:"python"`
	Stamps      bool        `toml:"stamps"`
	Track       bool        `toml:"track"`
	DataChecks  bool        `toml:"data_checks"`
	Kernel      Kernel      `toml:"kernel"`
	Checkpoints Checkpoints `toml:"checkpoints"`
	Cache       Cache       `toml:"cache"`
	Verify      Verify      `toml:"verify"`
	Check       Check       `toml:"check"`
	Limits      Limits      `toml:"limits"`
	AgentSettings

	// StampsChosen is true if the file sets Stamps, which is otherwise left to each notebook's circumstances.
	StampsChosen bool `toml:"-"`
}

// Kernel holds the settings for kernels.
type Kernel struct {
	StartSeconds float64 `toml:"start_seconds"`
	IdleHours    float64 `toml:"idle_hours"`
	Cwd          string  `toml:"cwd"`
	EnvFile      string  `toml:"env_file"`
}

// Checkpoints bounds the paused copies of each kernel, and the earlier values that it keeps.
type Checkpoints struct {
	Count     int  `toml:"count"`
	MemoryMiB int  `toml:"memory_mib"`
	Values    bool `toml:"values"`
}

// Cache bounds the store of values on disk.
type Cache struct {
	DiskMiB    int     `toml:"disk_mib"`
	MinSeconds float64 `toml:"min_seconds"`
}

// Verify holds the settings for comparing outputs.
type Verify struct {
	RelativeTolerance float64  `toml:"relative_tolerance"`
	AbsoluteTolerance float64  `toml:"absolute_tolerance"`
	PixelTolerance    float64  `toml:"pixel_tolerance"`
	Ignore            []string `toml:"ignore"`
}

// Check holds the settings for linting.
type Check struct {
	Ignore []string `toml:"ignore"`
}

// Limits bound the size of what nbkeel takes and gives.
type Limits struct {
	NotebookMiB    int     `toml:"notebook_mib"`
	Cells          int     `toml:"cells"`
	JSONDepth      int     `toml:"json_depth"`
	OutputMiB      int     `toml:"output_mib"`
	SpoolMiB       int     `toml:"spool_mib"`
	ResultTokens   int     `toml:"result_tokens"`
	CallSeconds    float64 `toml:"call_seconds"`
	PersonaSeconds float64 `toml:"persona_seconds"`
	ScriptSeconds  float64 `toml:"script_seconds"`
	ScriptMiB      int     `toml:"script_mib"`
	ServiceSeconds float64 `toml:"service_seconds"`
	FlowCells      int     `toml:"flow_cells"`
	LoopTurns      int     `toml:"loop_turns"`
	Delegation     int     `toml:"delegation"`
	RequestMiB     int     `toml:"request_mib"`
}

// Defaults returns the settings of a workspace with no settings file.
func Defaults() Settings {
	parse := notebook.DefaultLimits()
	return Settings{
		Version:     settingsVersion,
		Stamps:      true,
		Track:       true,
		DataChecks:  true,
		Kernel:      Kernel{StartSeconds: 60, IdleHours: 24},
		Checkpoints: Checkpoints{Count: 8, MemoryMiB: 4096, Values: true},
		Cache:       Cache{DiskMiB: 10240, MinSeconds: 1},
		Verify:      Verify{RelativeTolerance: 1e-6, AbsoluteTolerance: 1e-12},
		Limits: Limits{
			NotebookMiB: 1024, Cells: parse.Cells, JSONDepth: parse.Depth,
			OutputMiB: 32, SpoolMiB: 256, ResultTokens: 8000, CallSeconds: 45, PersonaSeconds: 600,
			ScriptSeconds: 300, ScriptMiB: 2048, ServiceSeconds: 60,
			FlowCells: 10_000, LoopTurns: 10_000, Delegation: 8, RequestMiB: 16,
		},
	}
}

func readSettings(path string) (Settings, error) {
	settings := Defaults()
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return settings, nil
	}
	if err == nil {
		err = settings.decode(text)
	}
	if err != nil {
		return Defaults(), explainSettings(path, err)
	}
	return settings, nil
}

func explainSettings(path string, err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.BadSettings, "%s: %v", path, err).Next("correct the file; docs/settings.md lists every setting")
}

func (s *Settings) decode(text []byte) error {
	if err := decodeTOML(text, s, &s.Version); err != nil {
		return err
	}
	var chosen struct{ Stamps *bool }
	_ = toml.Unmarshal(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")), &chosen)
	s.StampsChosen = chosen.Stamps != nil
	return s.check()
}

func decodeTOML(text []byte, into any, version *int) error {
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return errors.New("it is in UTF-16, and TOML must be saved as UTF-8")
	}
	text = bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(into)
	if *version > settingsVersion {
		return fmt.Errorf("it has version %d, which needs a newer nbkeel", *version)
	}
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: there is no setting %s", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := syntax.Position()
		return fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(syntax.Error(), "toml: "))
	}
	return err
}

func (s *Settings) check() error {
	l, v := s.Limits, s.Verify
	switch {
	case min(l.NotebookMiB, l.Cells, l.JSONDepth, l.OutputMiB, l.SpoolMiB, l.ScriptMiB, l.FlowCells, l.LoopTurns, l.Delegation, l.RequestMiB) < 1 ||
		!(min(l.CallSeconds, l.PersonaSeconds, l.ScriptSeconds, l.ServiceSeconds, s.Kernel.StartSeconds) > 0):
		return errors.New("every limit must be above 0")
	case min(s.Checkpoints.Count, s.Checkpoints.MemoryMiB, s.Cache.DiskMiB) < 0:
		return errors.New("the bounds on checkpoints and the cache can't be below 0")
	case l.ResultTokens < 500:
		return errors.New("limits.result_tokens must be at least 500")
	case !(min(v.RelativeTolerance, v.AbsoluteTolerance, v.PixelTolerance, s.Kernel.IdleHours, s.Cache.MinSeconds) >= 0):
		return errors.New("tolerances, kernel.idle_hours and cache.min_seconds can't be below 0")
	}
	return checkRules(s.Rules)
}
