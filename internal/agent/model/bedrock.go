package model

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
)

// usesAccount reports whether requests are signed with the user's AWS account.
func (m *Model) usesAccount() bool { return m.settings.API == bedrockAPI && m.key == "" }

// checkAccount is needed as fantasy drops this error, and then calls Bedrock as if it were Anthropic, with Anthropic's key.
func (m *Model) checkAccount(ctx context.Context) error {
	if !m.usesAccount() {
		return nil
	}
	if _, err := config.LoadDefaultConfig(ctx); err != nil {
		return m.noAccount(err)
	}
	return nil
}

func (m *Model) noAccount(cause error) error {
	return fault.New(fault.BadSettings, "%s can't use your AWS account: %s", m.Name(), m.quote(cause.Error())).
		Next("sign in to AWS and check AWS_PROFILE, or give it a key: nbkeel secret set %s", m.settings.Key)
}

// vetForBedrock lets a request pass only with a signature, or the key that nbkeel has chosen. Its headers can't be set anew.
func (m *Model) vetForBedrock(header http.Header) error {
	secret.Learn("AWS_SESSION_TOKEN", header.Get("X-Amz-Security-Token"))
	header.Del("X-Api-Key")
	if said := header.Get("Authorization"); !strings.HasPrefix(said, "AWS4-") && (m.key == "" || said != "Bearer "+m.key) {
		return errors.New("the request would carry a key that the settings don't give this address")
	}
	return nil
}
