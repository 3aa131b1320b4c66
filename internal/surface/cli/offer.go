package cli

import (
	"bufio"
	"context"
	"strings"

	"github.com/nbkeel/nbkeel/internal/op"
)

// chooses puts a result's offers to the person at the terminal, and returns their choice or "".
func (c *CLI) chooses(ctx context.Context, result op.Result) string {
	offering, ok := result.(op.Offer)
	if !ok || len(offering.Offers()) == 0 || !isTerminal(c.Stdin) || !isTerminal(c.Stdout) || !isTerminal(c.Stderr) {
		return ""
	}
	var labels []string
	for _, offer := range offering.Offers() {
		labels = append(labels, "["+offer[:1]+"]"+offer[1:])
	}
	typed := c.ask(ctx, strings.Join(labels, ", ")+", or Enter to decide later: ")
	for _, offer := range offering.Offers() {
		if typed == offer || typed == offer[:1] {
			return offer
		}
	}
	return ""
}

// ask returns the line that is typed, in lower case, or "" if ctx ends first.
func (c *CLI) ask(ctx context.Context, question string) string {
	write(c.Stderr, question)
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.Stdin).ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-typed:
		return answer
	case <-ctx.Done():
		return ""
	}
}
