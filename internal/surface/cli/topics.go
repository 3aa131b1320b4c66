package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// topics are the headings of the help and of the reference. A command that none names is under the last.
var topics = [...]struct{ title, commands string }{
	{"Getting started", "demo setup doctor ui mcp completion"},
	{"Reading", "read status search vars health open"},
	{"Editing", "new edit insert delete move convert clear apply upgrade"},
	{"Running", "run eval wait kernel daemon"},
	{"Going back", "undo redo mark restore recover history"},
	{"Checking and comparing", "check verify diff merge"},
	{"Overseeing agents", "chat approvals review log recall trust secret"},
	{"Flows and servers", "flow serve token login logout worker cluster store"},
	{"For other programs", ""},
}

// addByTopic adds commands to the root, in the order in which the topics name them.
func addByTopic(root *cobra.Command, commands []*cobra.Command) {
	for _, topic := range topics {
		root.AddGroup(&cobra.Group{ID: topic.title, Title: topic.title + ":"})
		for name := range strings.FieldsSeq(topic.commands) {
			if i := slices.IndexFunc(commands, func(cmd *cobra.Command) bool { return cmd.Name() == name }); i >= 0 {
				commands[i].GroupID = topic.title
				root.AddCommand(commands[i])
			}
		}
	}
	for _, cmd := range commands {
		if cmd.GroupID == "" {
			cmd.GroupID = topics[len(topics)-1].title
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommandGroupID(topics[0].title)
	root.SetCompletionCommandGroupID(topics[0].title)
}
