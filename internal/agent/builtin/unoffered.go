package builtin

import (
	"context"

	acp "github.com/coder/acp-go-sdk"
)

// The SDK's interface has ACP's optional methods too. This agent offers none of these.

func (*agent) Authenticate(context.Context, acp.AuthenticateRequest) (r acp.AuthenticateResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodAuthenticate)
}

func (*agent) Logout(context.Context, acp.LogoutRequest) (r acp.LogoutResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodLogout)
}

func (*agent) CloseSession(context.Context, acp.CloseSessionRequest) (r acp.CloseSessionResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodSessionClose)
}

func (*agent) DeleteSession(context.Context, acp.DeleteSessionRequest) (r acp.DeleteSessionResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodSessionDelete)
}

func (*agent) ListSessions(context.Context, acp.ListSessionsRequest) (r acp.ListSessionsResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodSessionList)
}

func (*agent) ResumeSession(context.Context, acp.ResumeSessionRequest) (r acp.ResumeSessionResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodSessionResume)
}

func (*agent) SetSessionConfigOption(context.Context, acp.SetSessionConfigOptionRequest) (r acp.SetSessionConfigOptionResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodSessionSetConfigOption)
}

func (*agent) SetSessionMode(context.Context, acp.SetSessionModeRequest) (r acp.SetSessionModeResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodSessionSetMode)
}
