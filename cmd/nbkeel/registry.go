package main

import (
	"slices"

	"github.com/nbkeel/nbkeel/internal/command/approvals"
	"github.com/nbkeel/nbkeel/internal/command/caches"
	"github.com/nbkeel/nbkeel/internal/command/chats"
	"github.com/nbkeel/nbkeel/internal/command/daemon"
	"github.com/nbkeel/nbkeel/internal/command/doctor"
	"github.com/nbkeel/nbkeel/internal/command/edit"
	"github.com/nbkeel/nbkeel/internal/command/export"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/command/lint"
	"github.com/nbkeel/nbkeel/internal/command/read"
	"github.com/nbkeel/nbkeel/internal/command/recall"
	"github.com/nbkeel/nbkeel/internal/command/remote"
	"github.com/nbkeel/nbkeel/internal/command/review"
	"github.com/nbkeel/nbkeel/internal/command/secrets"
	"github.com/nbkeel/nbkeel/internal/command/setup"
	"github.com/nbkeel/nbkeel/internal/command/tokens"
	"github.com/nbkeel/nbkeel/internal/command/verify"
	"github.com/nbkeel/nbkeel/internal/command/versions"
	"github.com/nbkeel/nbkeel/internal/command/view"
	"github.com/nbkeel/nbkeel/internal/op"
)

// registry joins the operations of all the packages under internal/command, in the order in which the help lists them.
func registry(server *daemon.Server, flowService *flows.Service, chatService *chats.Service) op.Registry {
	return slices.Concat(
		setup.Ops(),
		[]*op.Op{doctor.Op(server.Version)},
		read.Ops(),
		[]*op.Op{export.Op()},
		server.Pool.Ops(),
		server.Ops(),
		caches.Ops(),
		edit.Ops(),
		[]*op.Op{lint.Op(), verify.Op(&server.Pool.RunCache, flowService)},
		view.Ops(server.Pool),
		versions.Ops(),
		chatService.Ops(),
		approvals.Ops(),
		review.Ops(server.Dispatcher),
		[]*op.Op{recall.Op()},
		secrets.Ops(),
		flowService.Ops(),
		tokens.Ops(flowService),
		remote.Ops(),
	)
}
