package auth

import (
	"slices"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

func TestEachRoleHasItsRightsAndNoMore(t *testing.T) {
	for _, c := range []struct {
		who  Identity
		want []op.Right
	}{
		{Identity{}, nil},
		{Identity{Role: store.Viewer}, []op.Right{op.RightRead}},
		{Identity{Token: "t", Role: store.Viewer}, []op.Right{op.RightRead}},
		{Identity{Token: "t", Role: store.Editor}, []op.Right{op.RightRead, op.RightWrite}},
		{Identity{Token: "t", Role: store.Operator, CanExecute: true}, []op.Right{op.RightRead, op.RightWrite, op.RightExecute}},
		{Identity{Token: "t", Role: store.Admin}, []op.Right{op.RightRead, op.RightWrite, op.RightManage}},
	} {
		got := slices.DeleteFunc([]op.Right{"", op.RightRead, op.RightWrite, op.RightExecute, op.RightManage}, func(right op.Right) bool {
			return c.who.Allow(&op.Op{Spec: op.Spec{Name: "x", Right: right}}, nil) != nil
		})
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v has %q", c.who, got)
		}
	}
}

func TestPublicReadingLeavesOutWhatIsOnlyForAPerson(t *testing.T) {
	err := Identity{Role: store.Viewer}.Allow(&op.Op{Spec: op.Spec{Name: "x", Right: op.RightRead, PersonOnly: true}}, nil)
	if !fault.Is(err, Unauthenticated) {
		t.Error(err)
	}
}
