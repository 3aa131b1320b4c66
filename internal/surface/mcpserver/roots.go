package mcpserver

import (
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

const rootsRequest = "roots"

// rootIn returns the first folder on this machine among the roots that came with a call, or "".
//
//nolint:staticcheck // roots are deprecated, and still the only way in which VS Code tells a server of its folder
func rootIn(call *mcp.CallToolRequest) string {
	listed, _ := call.Params.InputResponses[rootsRequest].(*mcp.ListRootsResult)
	if listed == nil {
		return ""
	}
	for _, root := range listed.Roots {
		address, err := url.Parse(root.URI)
		if err != nil || address.Scheme != "file" || address.Host != "" {
			continue
		}
		if runtime.GOOS == "windows" {
			address.Path = strings.TrimPrefix(address.Path, "/")
		}
		if info, err := os.Stat(address.Path); err == nil && info.IsDir() && filepath.IsAbs(address.Path) {
			return filepath.Clean(address.Path)
		}
	}
	return ""
}

//nolint:staticcheck // as above
func askForRoot(call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if capabilities := call.ClientCapabilities(); capabilities == nil || capabilities.RootsV2 == nil || call.Params.InputResponses[rootsRequest] != nil {
		return nil, fault.New(fault.NotFound, "the host has no folder open, so the tools have none to work in").
			Next("ask the user to open the project's folder, or to run nbkeel setup there without --global")
	}
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{rootsRequest: &mcp.ListRootsParams{}}}, nil
}
