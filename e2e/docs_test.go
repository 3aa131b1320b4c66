//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// manual returns the text of each page, by its path from the repository's root.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{}
	paths, err := filepath.Glob(filepath.Join(repo, "docs", "*.md"))
	check(t, err)
	for _, path := range append(paths, filepath.Join(repo, "README.md")) {
		text, err := os.ReadFile(path)
		check(t, err)
		pages[strings.TrimPrefix(path, repo+"/")] = string(text)
	}
	return pages
}

func fenced(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// shell runs a line of the manual, with this nbkeel and the tests' Python on PATH.
func (p *project) shell(line string) *process {
	cmd := p.program("sh", "-c", "exec 2>&1\n"+line)
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(binary)+":"+filepath.Dir(python)+":"+os.Getenv("PATH"))
	return p.launch(cmd)
}

func TestDocsReferenceIsCurrent(t *testing.T) {
	if newProject(t).run(0, "reference").output() != manual(t)["docs/reference.md"] {
		t.Error("docs/reference.md is out of date: run make docs")
	}
}

// A page's console blocks are played in order, in a copy of the demo's folder that also has the page's
// first flow as prices.anb. In what they print, … stands for any text, and a run's ID for the real one.
func TestDocsSessionsPrintWhatTheyShow(t *testing.T) {
	t.Parallel()
	for name, page := range manual(t) {
		if blocks := fenced(page, "console"); len(blocks) > 0 {
			t.Run(filepath.Base(name), func(t *testing.T) {
				p := newProject(t)
				p.setenv("GIT_CONFIG_GLOBAL=" + os.DevNull)
				check(t, os.CopyFS(p.dir, os.DirFS(filepath.Join(repo, "internal", "surface", "cli", "demo"))))
				if flows := fenced(page, "yaml"); len(flows) > 0 {
					p.write("prices.anb", flows[0])
				}
				play(p, strings.Join(blocks, ""))
			})
		}
	}
}

func play(p *project, session string) {
	runID, seconds := regexp.MustCompile(`run_[a-z2-7]{12}`), regexp.MustCompile(`\b\d+(\.\d+)? m?s\b`)
	actual := map[string]string{}
	for _, step := range strings.Split("\n"+session, "\n$ ")[1:] {
		line, shown, _ := strings.Cut(step, "\n")
		r := p.shell(runID.ReplaceAllStringFunc(line, func(id string) string { return actual[id] }))
		r.status()
		got := strings.TrimSpace(r.output())
		if ids, made := runID.FindAllString(shown, 1), runID.FindString(got); len(ids) > 0 && actual[ids[0]] == "" {
			actual[ids[0]] = made
		}
		shown = runID.ReplaceAllStringFunc(strings.TrimSpace(shown), func(id string) string { return actual[id] })
		pattern := regexp.QuoteMeta(seconds.ReplaceAllString(shown, "…"))
		pattern = strings.NewReplacer("\n…\n", "\n(?s:.*)", "…", "(?s:.*)").Replace(pattern)
		if !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
			p.t.Errorf("$ %s\nprinted:\n%s\nthe page shows:\n%s", line, got, shown)
		}
	}
}

// Commands that can't be played, as they need a model, a server or a person, must at least exist with their flags.
func TestDocsAndHelpNameRealCommandsAndFlags(t *testing.T) {
	p, pages := newProject(t), manual(t)
	help := map[string]string{}
	var lines []string
	for _, match := range regexp.MustCompile("(?m)^### ([a-z -]+)\n\n`nbkeel ").FindAllStringSubmatch(pages["docs/reference.md"], -1) {
		help[match[1]] = p.run(0, append(strings.Fields(match[1]), "--help")...).output()
		lines = append(lines, regexp.MustCompile(`(?m)^  nbkeel .*`).FindAllString(help[match[1]], -1)...)
	}
	for _, page := range pages {
		lines = append(lines, strings.Split(strings.Join(fenced(page, "sh"), ""), "\n")...)
		lines = append(lines, regexp.MustCompile("`nbkeel [a-z][^`]*`").FindAllString(page, -1)...)
	}
	command, quoted := regexp.MustCompile("(?:^|[ `(])nbkeel ([a-z][^#|`)>]*)"), regexp.MustCompile(`'[^']*'|"[^"]*"| -- .*`)
	for _, line := range lines {
		match := command.FindStringSubmatch(quoted.ReplaceAllString(strings.Split(line, " # ")[0], "X"))
		if match == nil {
			continue
		}
		words := append(strings.Fields(match[1]), "")
		text, known := help[words[0]+" "+words[1]]
		if !known {
			text, known = help[words[0]]
		}
		group := words[1] == "" || words[1] == strings.ToUpper(words[1])
		if !known && words[0] != "completion" && (!group || !strings.Contains(pages["docs/reference.md"], "### "+words[0]+" ")) {
			t.Errorf("there is no such command: %s", line)
		}
		for _, word := range words {
			flag, _, _ := strings.Cut(word, "=")
			if known && len(flag) > 1 && flag[0] == '-' && !regexp.MustCompile(" "+regexp.QuoteMeta(flag)+`[ ,]`).MatchString(text) {
				t.Errorf("there is no flag %s: %s", flag, line)
			}
		}
	}
}

func TestDocsSettingsLoad(t *testing.T) {
	p := newProject(t)
	p.notebook("n.ipynb", "1")
	for name, page := range manual(t) {
		for _, settings := range fenced(page, "toml") {
			p.write("nbkeel.toml", settings)
			if r := p.start("read", "n.ipynb"); r.status() != 0 {
				t.Errorf("%s: %s", name, r.output())
			}
		}
	}
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	anchors := func(page string) (all []string) {
		for _, match := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
			all = append(all, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
		}
		return all
	}
	for name, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^:)#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			target := name
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(name), link[1])
			}
			if _, err := os.Stat(filepath.Join(repo, target)); err != nil || link[2] != "" && !slices.Contains(anchors(pages[target]), link[2]) {
				t.Errorf("%s: %s leads nowhere", name, link[0])
			}
		}
		if name != "README.md" && !strings.Contains(pages["README.md"], "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}
